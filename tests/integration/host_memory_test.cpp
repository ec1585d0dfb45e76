// Tests pinned, mapped and registered host memory, and the guards through which the host accesses it.
#include "support/fixtures.hpp"

#include <algorithm>
#include <numeric>

namespace custody::testing {
namespace {

/// Provides a host buffer with a pending copy of 8 fives from `data`.
struct pending_download_fixture : context_fixture {
    pending_download_fixture() {
        stall_stream(stream, 200ms);
        require_value(stream.fill(data, 5));
        require_value(stream.copy(data, pinned_data));
    }

    host_buffer<int> pinned_data = require_value(context.allocate_host<int>(8));
    buffer<int> data = require_value(stream.allocate<int>(8));
};

}  // namespace

TEST_CASE_METHOD(context_fixture, "host_buffer::read waits for a kernel that writes mapped memory",
                 "[host_memory][kernel][sync]") {
    auto values = require_value(context.allocate_host<float>(2, {.write_combined = GENERATE(false, true)}));
    require_value(stream.fill(values, 3));
    stall_stream(stream);
    require_value(stream.launch(scale, {1, 2}, values.mapped(), 2.0F, values.size()));
    const auto guard = require_value(values.read());
    CHECK(guard[1] == 6);
}

TEST_CASE_METHOD(context_fixture,
                 "stream::launch fails with errc::busy while a guard holds its mapped operand",
                 "[host_memory][kernel]") {
    auto values = require_value(context.allocate_host<float>(2, {.write_combined = GENERATE(false, true)}));
    const auto guard = require_value(values.read());
    CHECK(require_error(stream.launch(scale, {1, 2}, values.mapped(), 2.0F, values.size())) == errc::busy);
}

TEST_CASE_METHOD(pending_download_fixture, "host_buffer::read waits for queued writes, up to its timeout",
                 "[host_memory][sync]") {
    CHECK(require_error(pinned_data.read(0s)) == errc::timed_out);
    const auto read_guard = require_value(pinned_data.read());
    CHECK(read_guard[7] == 5);
}

TEST_CASE_METHOD(pending_download_fixture,
                 "a read guard allows other reads and makes writes fail with errc::busy",
                 "[host_memory][sync]") {
    const auto read_guard = require_value(pinned_data.read());
    CHECK(require_value(pinned_data.read(0s))[0] == 5);
    require_value(stream.copy(pinned_data, data));
    CHECK(require_error(stream.copy(data, pinned_data)) == errc::busy);
    CHECK(require_error(pinned_data.write()) == errc::busy);
}

TEST_CASE_METHOD(pending_download_fixture,
                 "a write guard makes only overlapping accesses fail with errc::busy",
                 "[host_memory][sync]") {
    require_value(stream.copy(pinned_data, data));
    const auto write_guard = require_value(require_value(pinned_data.slice(0, 4)).write());
    CHECK(require_error(stream.copy(pinned_data, data)) == errc::busy);
    require_value(stream.copy(require_value(data.slice(0, 4)), require_value(pinned_data.slice(4, 4))));
}

TEST_CASE_METHOD(context_fixture, "stream::copy between host buffers is stream-ordered and does not block",
                 "[host_memory][copy][sync]") {
    auto first_buffer = require_value(context.allocate_host<int>(3));
    auto second_buffer = require_value(context.allocate_host<int>(3));
    const auto source = require_value(stream.upload(std::vector{1, 2, 3}));
    stream_blocker blocker{stream};
    require_value(stream.copy(source, first_buffer));
    require_value(make_stream().copy(first_buffer, second_buffer));
    CHECK(require_error(second_buffer.read(0s)) == errc::timed_out);
    blocker.unblock();
    CHECK(require_value(stream.download(second_buffer)) == std::vector{1, 2, 3});
}

TEST_CASE_METHOD(context_fixture,
                 "host_buffer::read does not wait for work queued after the copy that it depends on",
                 "[host_memory][sync][event]") {
    const std::size_t count = GENERATE(1U, 100'000U);
    auto pinned_data = require_value(context.allocate_host<int>(count));
    const auto source = require_value(stream.upload(std::vector(count, 7)));
    const std::size_t initial_record_count = simulator ? simulator->calls_made(call::event_record) : 0;
    for (int i = 0; i < 64; ++i) require_value(stream.copy(source, pinned_data));
    stall_stream(stream, 200ms);
    CHECK(require_value(pinned_data.read())[0] == 7);
    CHECK(require_value(stream.query()) == progress::pending);
    // Small copies share completion events, whereas each large copy records its own.
    if (simulator)
        CHECK(simulator->calls_made(call::event_record) - initial_record_count == (count == 1 ? 2 : 64));
}

TEST_CASE_METHOD(context_fixture,
                 "stream::copy has finished with an untracked range on return, even if it is pinned",
                 "[host_memory][copy]") {
    auto pinned_data = require_value(context.allocate_host<int>(1 << 16));
    auto data = require_value(stream.allocate<int>(pinned_data.size()));
    const auto guard = require_value(pinned_data.write());
    std::iota(guard.begin(), guard.end(), 0);
    stall_stream(stream);
    require_value(stream.copy(guard, data));
    std::ranges::fill(guard, -1);
    stall_stream(stream);
    require_value(stream.copy(data, guard));
    CHECK(guard[12345] == 12345);
}

TEST_CASE_METHOD(context_fixture,
                 "a host_buffer destroyed during a copy is not reused until the copy completes",
                 "[host_memory][lifetime]") {
    auto data = require_value(stream.allocate<int>(1 << 16));
    {
        auto pinned_data = require_value(context.allocate_host_uninitialized<int>(data.size()));
        std::ranges::fill(require_value(pinned_data.write()), 3);
        stall_stream(stream);
        require_value(stream.copy(pinned_data, data));
    }
    const auto zeros = require_value(context.allocate_host<int>(data.size()));
    CHECK(require_value(stream.download(data)) == std::vector(data.size(), 3));
}

TEST_CASE_METHOD(context_fixture, "context::pin registers a container's elements in place", "[host_memory]") {
    std::vector<int> values{1, 2, 3};
    const int* const elements = values.data();
    auto pinned_values = require_value(context.pin(std::move(values)));
    CHECK(&require_value(pinned_values.read())[0] == elements);
    CHECK(require_value(query_pointer(cuda, elements))->space == memory_space::host);
}

TEST_CASE_METHOD(context_fixture, "pinned::unpin fails with errc::busy while a view exists",
                 "[host_memory][lifetime]") {
    std::vector<int> values{1, 2, 3};
    auto pinned_values = require_value(context.pin(std::move(values)));
    {
        const auto view = pinned_values.view();
        CHECK(require_error(pinned_values.unpin()) == errc::busy);
    }
    CHECK(require_value(pinned_values.unpin()) == std::vector{1, 2, 3});
}

TEST_CASE_METHOD(context_fixture,
                 "pinned::unpin waits for queued work and returns a container that can be pinned again",
                 "[host_memory][lifetime]") {
    std::vector<int> values{1, 2, 3};
    auto pinned_values = require_value(context.pin(std::move(values)));
    stall_stream(stream);
    auto doubled = require_value(stream.allocate<int>(3));
    require_value(stream.launch(add, {1, 3}, pinned_values.mapped(), pinned_values.mapped(), doubled,
                                pinned_values.size()));
    require_value(stream.copy(doubled, pinned_values));
    // Pinning again succeeds only if `unpin` has already unregistered the memory.
    auto repinned_values = require_value(context.pin(require_value(pinned_values.unpin())));
    CHECK(require_error(pinned_values.unpin()) == errc::closed);
    CHECK(require_value(repinned_values.unpin()) == std::vector{2, 4, 6});
}

TEST_CASE_METHOD(context_fixture, "context::pin accepts an empty container", "[host_memory]") {
    CHECK(require_value(require_value(context.pin(std::string{})).unpin()).empty());
}

TEST_CASE_METHOD(context_fixture, "a destroyed pinned container stays alive until its queued work completes",
                 "[host_memory][lifetime]") {
    stall_stream(stream);
    const auto device_copy = require_value(stream.upload(require_value(context.pin(std::vector(1000, 7)))));
    // This vector would reuse the container's memory if that had been freed.
    const std::vector same_size_allocation(1000, 8);
    CHECK(require_value(stream.download(device_copy)) == std::vector(1000, 7));
}

TEST_CASE_METHOD(context_fixture, "context::pin leaves the container unchanged if it fails",
                 "[host_memory][error]") {
    const auto out_of_memory_context = require_value(context::primary(
        cuda.with(call::mem_host_register, [](auto...) { return CUDA_ERROR_OUT_OF_MEMORY; })));
    const auto remapping_context = require_value(context::primary(
        cuda.with(call::mem_host_get_device_pointer, [](CUdeviceptr* device_address, auto...) {
            *device_address = 0x1000;
            return CUDA_SUCCESS;
        })));
    std::vector<int> values{1, 2, 3};
    // NOLINTBEGIN(bugprone-use-after-move)
    CHECK(require_error(out_of_memory_context.pin(std::move(values))) == errc::out_of_memory);
    CHECK(require_error(remapping_context.pin(std::move(values))) == errc::unsupported);
    CHECK(values == std::vector{1, 2, 3});
    // NOLINTEND(bugprone-use-after-move)
    CHECK(!require_value(query_pointer(cuda, values.data())));
}

}  // namespace custody::testing
