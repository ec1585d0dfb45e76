// What `stream::unsafe_scope` does if it cannot record the accesses of the work that its function queued.
#include "unit/intercepting_fixture.hpp"

namespace custody::testing {
namespace {

/// A submission to a borrowed stream calls `cuStreamIsCapturing`, so failing that call prevents recording.
struct borrowed_stream_fixture : two_stream_fixture {
    const custody::stream borrowed_stream = require_value(unsafe_borrow(context, stream.unsafe_handle()));
};

}  // namespace

TEST_CASE_METHOD(two_stream_fixture,
                 "stream::unsafe_scope does not wait for work whose accesses it has recorded",
                 "[stream][unsafe]") {
    CHECK(count_calls_during(call::stream_synchronize, [&] {
              require_value(stream.unsafe_scope(uses{writes(data)}, [](CUstream, int*) {}));
          }) == 0);
}

TEST_CASE_METHOD(borrowed_stream_fixture,
                 "stream::unsafe_scope waits for work whose accesses it cannot record", "[stream][unsafe]") {
    const auto inject_failure = [&](CUstream, int*) { simulator->fail_call(call::stream_is_capturing); };
    CHECK(count_calls_during(call::stream_synchronize, [&] {
              require_value(borrowed_stream.unsafe_scope(uses{writes(data)}, inject_failure));
          }) == 1);
}

TEST_CASE_METHOD(borrowed_stream_fixture,
                 "stream::unsafe_scope returns a device fault that occurs while it records",
                 "[stream][unsafe]") {
    const auto inject_fault = [&](CUstream, int*) { simulator->fail_call(0, mock::fault::sticky); };
    CHECK(require_error(borrowed_stream.unsafe_scope(uses{writes(data)}, inject_fault)) ==
          errc::device_fault);
}

TEST_CASE_METHOD(borrowed_stream_fixture,
                 "stream::unsafe_scope keeps its memory busy until unrecorded work has completed",
                 "[stream][unsafe]") {
    result<void> concurrent_fill_result = success();
    intercept(call::stream_synchronize, [&] {
        concurrent_fill_result = other_stream.fill(data, 1);
        return CUDA_SUCCESS;
    });
    require_value(borrowed_stream.unsafe_scope(uses{writes(data)}, [&](CUstream, int*) {
        fail_call(call::stream_is_capturing, CUDA_ERROR_UNKNOWN, 1);
    }));
    CHECK(require_error(concurrent_fill_result) == errc::busy);
}

}  // namespace custody::testing
