// Recorded copies whose operands belong to another device.
#include "unit/two_device_fixture.hpp"

namespace custody::testing {
namespace {

struct peer_recording_fixture : two_device_fixture {
    using two_device_fixture::two_device_fixture;

    const recording recorder = require_value(context.make_recording());
};

}  // namespace

TEST_CASE_METHOD(peer_recording_fixture,
                 "recording::copy rejects a copy between two devices' pools without a grant",
                 "[graph][copy][peer]") {
    auto remote_data = require_value(remote_stream.allocate<float>(2));
    CHECK(require_error(recorder.copy(data, remote_data)).message() == contains_substring{"needs a grant"});
    CHECK(require_error(recorder.copy(remote_data, data)).message() == contains_substring{"needs a grant"});
    require_value(stream.replay(require_value(recorder.finish())));
}

TEST_CASE_METHOD(peer_recording_fixture,
                 "recording::copy needs no grant for pinned memory or for memory outside a pool",
                 "[graph][copy][peer]") {
    require_value(recorder.copy(require_value(context.allocate_host<float>(2)),
                                require_value(remote_stream.allocate<float>(2))));
    require_value(recorder.copy(require_value(remote_stream.allocate_words<int>(1)),
                                require_value(stream.allocate<int>(1))));
    require_value(stream.replay(require_value(recorder.finish())));
    CHECK(simulator->calls_made(call::memcpy_peer_async) == 0);
}

TEST_CASE_METHOD(peer_recording_fixture,
                 "recording::copy copies between devices after a grant, without cuMemcpyPeerAsync",
                 "[graph][copy][peer]") {
    auto remote_data = require_value(remote_stream.allocate<float>(2));
    require_value(remote_context.grant_access(context));
    require_value(recorder.copy(data, remote_data));
    require_value(stream.replay(require_value(recorder.finish())));
    CHECK(require_value(stream.download(require_value(stream.upload(remote_data)))) ==
          std::vector{1.0F, 2.0F});
    CHECK(simulator->calls_made(call::memcpy_peer_async) == 0);
}

TEST_CASE("recording::copy rejects pool memory that a non-peer device cannot reach, and stays usable",
          "[graph][copy][peer]") {
    const peer_recording_fixture fixture{two_device_fixture::make_non_peer_options()};
    const recording& recorder = fixture.recorder;
    auto remote_words = require_value(fixture.remote_stream.allocate_words<int>(1));
    CHECK(require_error(recorder.copy(remote_words, require_value(fixture.stream.allocate<int>(1)))) ==
          errc::context_mismatch);
    CHECK(require_error(recorder.copy(require_value(fixture.stream.allocate<int>(1)), remote_words)) ==
          errc::context_mismatch);
    require_value(recorder.copy(remote_words, require_value(fixture.stream.allocate_words<int>(1))));
    require_value(fixture.stream.replay(require_value(recorder.finish())));
}

TEST_CASE_METHOD(peer_recording_fixture, "stream::replay fails once an operand's context is lost",
                 "[graph][peer]") {
    require_value(recorder.copy(data, require_value(remote_context.allocate_host<float>(2))));
    const auto recorded_graph = require_value(recorder.finish());
    require_value(stream.replay(recorded_graph));
    require_value(stream.synchronize());
    simulator->reset_primary_context(1);
    CHECK(require_error(stream.replay(recorded_graph)) == errc::context_lost);
}

TEST_CASE_METHOD(peer_recording_fixture, "recording::finish fails once an operand's context is lost",
                 "[graph][peer]") {
    require_value(recorder.copy(data, require_value(remote_context.allocate_host<float>(2))));
    simulator->reset_primary_context(1);
    CHECK(require_error(recorder.finish()) == errc::context_lost);
}

}  // namespace custody::testing
