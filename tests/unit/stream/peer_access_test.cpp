// Which objects of another device an operation accepts, before and after a grant.
#include "stream/operand_validation.hpp"
#include "unit/two_device_fixture.hpp"

#include <bit>

namespace custody::testing {
namespace {

/// Grants device 1 access to the default pool of device 0.
struct granted_access_fixture : two_device_fixture {
    granted_access_fixture() { require_value(context.grant_access(remote_context)); }
};

/// Provides a context whose driver reports that no device can access another.
struct unsupported_peer_fixture : driver_fixture {
    unsupported_peer_fixture() : driver_fixture({.devices = 2}) {}

    const driver non_peer_driver = cuda.with(call::device_can_access_peer, [](int* can_access, auto...) {
        *can_access = 0;
        return CUDA_SUCCESS;
    });
    const custody::context context = require_value(context::primary(non_peer_driver, 0));
};

}  // namespace

TEST_CASE("get_device_bit returns no bit for an ordinal of 64 or more", "[peer]") {
    CHECK(detail::get_device_bit(GENERATE(64, 65)) == 0);
}

TEST_CASE_METHOD(two_device_fixture,
                 "stream::launch and stream::fill reject another device's memory without a grant",
                 "[peer][kernel][fill]") {
    CHECK(require_error(remote_stream.launch(remote_scale, {1, 2}, data, 3.0F, 2U)).message() ==
          contains_substring{"needs a grant to device 1"});
    CHECK(require_error(remote_stream.fill(data, 1)) == errc::context_mismatch);
}

TEST_CASE_METHOD(granted_access_fixture,
                 "context::grant_access lets another device's kernel access a buffer, in order",
                 "[peer][kernel]") {
    require_value(stream.launch(scale, {1, 2}, data, 2.0F, 2U));
    require_value(remote_stream.launch(remote_scale, {1, 2}, data, 3.0F, 2U));
    CHECK(require_value(stream.download(data)) == std::vector{6.0F, 12.0F});
}

TEST_CASE_METHOD(two_device_fixture,
                 "a user pool's memory needs pool::grant_access, not context::grant_access", "[peer][pool]") {
    const auto user_pool = require_value(context.make_pool());
    auto pool_buffer = require_value(user_pool.allocate<float>(stream, 2));
    require_value(context.grant_access(remote_context));
    CHECK(require_error(remote_stream.fill(pool_buffer, 1)) == errc::context_mismatch);
    require_value(user_pool.grant_access(remote_context));
    require_value(remote_stream.fill(pool_buffer, 1));
    CHECK(require_value(stream.download(pool_buffer)) == std::vector{1.0F, 1.0F});
}

TEST_CASE_METHOD(granted_access_fixture, "context::grant_access applies in one direction only", "[peer]") {
    CHECK(require_error(stream.fill(require_value(remote_stream.allocate<float>(1)), 1)) ==
          errc::context_mismatch);
}

TEST_CASE_METHOD(granted_access_fixture, "context::grant_access does not cover managed memory",
                 "[peer][memory]") {
    CHECK(require_error(remote_stream.fill(require_value(stream.allocate_managed<float>(1)), 1)).message() ==
          contains_substring{"only a pool's memory can be granted"});
}

TEST_CASE_METHOD(granted_access_fixture, "context::grant_access does not cover textures", "[peer][texture]") {
    const auto remote_module = require_value(
        remote_context.load(require_value(compile("__global__ void sample(unsigned long long) {}"))));
    const auto sample = require_value(remote_module.kernel<void(texture_object)>("sample"));
    CHECK(require_error(remote_stream.launch(sample, {1, 1}, require_value(texture::over(data)))) ==
          errc::context_mismatch);
}

TEST_CASE_METHOD(unsupported_peer_fixture, "context::grant_access rejects a device that cannot be a peer",
                 "[peer]") {
    CHECK(require_error(context.grant_access(require_value(context::primary(non_peer_driver, 1)))) ==
          errc::unsupported);
    CHECK(simulator->calls_made(call::mem_pool_set_access) == 0);
}

TEST_CASE_METHOD(unsupported_peer_fixture, "context::grant_access rejects a context of another driver",
                 "[peer]") {
    CHECK(require_error(context.grant_access(require_value(context::primary(cuda, 1)))) ==
          errc::context_mismatch);
    CHECK(simulator->calls_made(call::mem_pool_set_access) == 0);
}

TEST_CASE_METHOD(unsupported_peer_fixture,
                 "context::grant_access needs no peer support for a context on the same device", "[peer]") {
    require_value(context.grant_access(require_value(context::create(non_peer_driver, 0))));
    CHECK(simulator->calls_made(call::mem_pool_set_access) == 0);
}

TEST_CASE_METHOD(two_device_fixture, "unsafe_borrow rejects a pointer to another device's memory",
                 "[peer][unsafe]") {
    CHECK(require_error(unsafe_borrow<device_view<float>>(
              remote_stream, std::bit_cast<float*>(data.unsafe_handle()), 2)) == errc::context_mismatch);
}

TEST_CASE_METHOD(two_device_fixture, "stream::record rejects another context's event", "[peer][event]") {
    CHECK(require_error(remote_stream.record(require_value(context.make_event()))) == errc::context_mismatch);
}

}  // namespace custody::testing
