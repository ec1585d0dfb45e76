// Copies between simulated devices.
#include "unit/two_device_fixture.hpp"

namespace custody::testing {
namespace {

struct non_peer_copy_fixture : two_device_fixture {
    non_peer_copy_fixture() : two_device_fixture(make_non_peer_options()) {}

    /// Each test runs once with the stream of each device.
    const custody::stream& copy_stream = GENERATE(true, false) ? stream : remote_stream;
};

}  // namespace

TEST_CASE_METHOD(two_device_fixture, "stream::copy orders a copy between devices and needs no grant",
                 "[copy][peer]") {
    auto remote_data = require_value(remote_stream.allocate<float>(2));
    auto pinned_memory = require_value(context.allocate_host<float>(2));
    CHECK(require_value(remote_data.device()).ordinal() == 1);
    require_value(stream.launch(scale, {1, 2}, data, 2.0F, 2U));
    require_value((GENERATE(true, false) ? stream : remote_stream).copy(data, remote_data));
    require_value(stream.fill(data, 0));
    require_value(remote_stream.launch(remote_scale, {1, 2}, remote_data, 3.0F, 2U));
    require_value(remote_stream.copy(remote_data, pinned_memory));
    require_value(remote_data.close());
    CHECK(require_value(pinned_memory.read())[1] == 12);
}

TEST_CASE_METHOD(two_device_fixture, "stream::copy rejects another context's array", "[copy][peer]") {
    auto remote_array = require_value(remote_stream.allocate_array<float>(2));
    CHECK(require_error(stream.copy(data, remote_array)) == errc::context_mismatch);
}

TEST_CASE_METHOD(non_peer_copy_fixture,
                 "stream::copy copies a contiguous range between devices that cannot be peers",
                 "[copy][peer]") {
    auto remote_data = require_value(remote_stream.allocate<float>(2));
    require_value(copy_stream.copy(data, remote_data));
    CHECK(require_value(copy_stream.download(remote_data)) == std::vector{1.0F, 2.0F});
}

TEST_CASE_METHOD(non_peer_copy_fixture,
                 "stream::copy copies 2D buffers and arrays between devices that cannot be peers",
                 "[copy][peer]") {
    auto local_matrix = require_value(stream.allocate<int, 2>({2, 2}));
    auto remote_matrix = require_value(remote_stream.allocate<int, 2>({2, 2}));
    auto local_array = require_value(stream.allocate_array<int, 2>({2, 2}));
    require_value(stream.copy(std::array{1, 2, 3, 4}, local_matrix));
    require_value(copy_stream.copy(local_matrix, remote_matrix));
    require_value(stream.copy(remote_matrix, local_array));
    CHECK(require_value(stream.download(local_array)) == std::vector{1, 2, 3, 4});
}

// This shows that the two tests above would detect a copy that does not use the peer calls.
TEST_CASE_METHOD(non_peer_copy_fixture, "cuMemcpyDtoDAsync fails between devices that cannot be peers",
                 "[copy][peer][simulator]") {
    const auto remote_data = require_value(remote_stream.allocate<float>(2));
    require_value(remote_stream.synchronize());
    CHECK(cuda.unsafe_table()(call::memcpy_dtod_async, remote_data.unsafe_handle(), data.unsafe_handle(), 4,
                              copy_stream.unsafe_handle()) == CUDA_ERROR_INVALID_VALUE);
    expected_findings = {mock::finding_kind::invalid_call};
}

TEST_CASE("stream::copy copies between two other devices that have granted access but are not peers",
          "[copy][peer]") {
    const two_device_fixture fixture{{.devices = 3, .peers = {{{0, 1}, {0, 2}}}}};
    const auto third_stream = require_value(require_value(context::primary(fixture.cuda, 2)).make_stream());
    require_value(fixture.remote_context.grant_access(fixture.context));
    require_value(third_stream.context().grant_access(fixture.context));
    auto destination = require_value(third_stream.allocate<int>(1));
    auto managed_memory = require_value(third_stream.allocate_managed<int>(1));
    require_value(
        fixture.stream.copy(require_value(fixture.remote_stream.upload(std::vector{7})), destination));
    require_value(
        fixture.remote_stream.copy(require_value(fixture.remote_stream.upload(destination)), managed_memory));
    CHECK(require_value(managed_memory.read())[0] == 7);
}

}  // namespace custody::testing
