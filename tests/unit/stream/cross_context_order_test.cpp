// Ordering, lifetimes and callback failures across contexts.
#include "unit/two_device_fixture.hpp"

#include <bit>
#include <stdexcept>

namespace custody::testing {
namespace {

/// Queues a copy on each of two devices that reads the other device's memory. `local_stream` and `local_data`
/// hold the only references to the context of device 0.
struct mutual_copy_fixture : driver_fixture {
    mutual_copy_fixture() : driver_fixture({.devices = 2}) {
        require_value(remote_stream.copy(local_data, remote_destination));
        require_value(local_stream.copy(remote_source, local_data));
    }

    void check_remote_stream_is_usable() {
        require_value(remote_stream.fill(remote_source, 5));
        CHECK(require_value(remote_stream.download(remote_destination)) == std::vector{1, 2});
    }

    stream local_stream = require_value(require_value(context::primary(cuda, 0)).make_stream());
    stream remote_stream = require_value(require_value(context::primary(cuda, 1)).make_stream());
    buffer<int> local_data = require_value(local_stream.upload(std::vector{1, 2}));
    buffer<int> remote_destination = require_value(remote_stream.allocate<int>(2));
    buffer<int> remote_source = require_value(remote_stream.upload(std::vector{3, 4}));
};

constexpr auto throw_remote_failure = [](auto...) { throw std::runtime_error{"remote failure"}; };

}  // namespace

TEST_CASE_METHOD(two_device_fixture, "stream::wait orders work after another device's event or stream",
                 "[stream][event][peer]") {
    auto pinned_memory = require_value(context.allocate_host<int>(1));
    const auto recorded_event = require_value(context.make_event());
    // The write and the read are untracked, so only the wait orders them.
    int* const value = std::bit_cast<int*>(pinned_memory.unsafe_handle());
    require_value(check(cuda.unsafe_table()(call::memset_d32_async, pinned_memory.unsafe_handle(), 5, 1,
                                            stream.unsafe_handle())));
    require_value(stream.record(recorded_event));
    require_value(GENERATE(true, false) ? remote_stream.wait(recorded_event) : remote_stream.wait(stream));
    require_value(remote_stream.synchronize());
    CHECK(*value == 5);
}

TEST_CASE_METHOD(two_device_fixture,
                 "a destroyed module stays loaded while another device copies its variable",
                 "[module][lifetime][peer]") {
    const auto remote_copy = require_value(remote_stream.upload(
        require_value(compile_and_load("__device__ int word = 7;").variable<int>("word"))));
    require_value(context.synchronize());
    CHECK(require_value(remote_stream.download(remote_copy)) == std::vector{7});
}

TEST_CASE_METHOD(mutual_copy_fixture,
                 "a context can be destroyed while a peer has pending work on its memory",
                 "[context][peer]") {
    local_data = {};
    local_stream = {};
    check_remote_stream_is_usable();
}

TEST_CASE_METHOD(mutual_copy_fixture, "a context can be lost while a peer has pending work on its memory",
                 "[context][peer]") {
    simulator->reset_primary_context(0);
    CHECK(require_error(remote_stream.copy(local_data, remote_destination)) == errc::context_lost);
    check_remote_stream_is_usable();
}

TEST_CASE_METHOD(two_device_fixture,
                 "host_buffer::read returns the failure of another context's callback that wrote it",
                 "[callback][peer]") {
    auto pinned_memory = require_value(context.allocate_host<int>(1));
    require_value(remote_stream.call(uses{writes(pinned_memory)}, throw_remote_failure));
    CHECK(require_error(pinned_memory.read()).detail() == "remote failure");
    require_value(remote_stream.synchronize());
}

TEST_CASE_METHOD(two_device_fixture, "stream::wait propagates the failure of another context's callback",
                 "[callback][peer]") {
    const auto third_context_stream = require_value(require_value(context::create(cuda)).make_stream());
    const auto unrelated_stream = make_stream();
    require_value(remote_stream.call(throw_remote_failure));
    require_value(stream.wait(remote_stream));
    require_value(stream.wait(third_context_stream));
    synchronize_raw_handle(remote_stream);
    require_value(unrelated_stream.synchronize());
    CHECK(require_error(stream.synchronize()).detail() == "remote failure");
    require_value(remote_stream.synchronize());
}

TEST_CASE_METHOD(two_device_fixture,
                 "context::synchronize returns a callback's failure that has crossed two contexts",
                 "[callback][peer]") {
    auto pinned_memory = require_value(remote_context.allocate_host<float>(2));
    const auto third_context_stream = require_value(require_value(context::create(cuda)).make_stream());
    require_value(remote_stream.call(uses{writes(pinned_memory)}, throw_remote_failure));
    require_value(stream.copy(pinned_memory, data));
    const auto third_context_copy = require_value(third_context_stream.upload(data));
    synchronize_raw_handle(remote_stream);
    CHECK(require_value(context::create(cuda)).synchronize());
    CHECK(require_error(third_context_stream.context().synchronize()).detail() == "remote failure");
}

}  // namespace custody::testing
