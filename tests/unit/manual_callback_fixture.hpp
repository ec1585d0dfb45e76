#pragma once

#include "unit/intercepting_fixture.hpp"

namespace custody::testing {

/// Provides a stream whose driver stores each callback instead of running it. The test can then dispatch the
/// callback on any thread, and the driver permits calls from inside it.
struct manual_callback_fixture : intercepting_fixture {
    /// Runs the callback that was queued last.
    std::function<void()> dispatch_callback;
    const driver manual_driver =
        intercepted.with(call::stream_add_callback,
                         [this](CUstream handle, CUstreamCallback callback, void* user_data, unsigned) {
                             dispatch_callback = [=] { callback(handle, CUDA_SUCCESS, user_data); };
                             return CUDA_SUCCESS;
                         });
    /// Holds the only reference to its context, which is on device 1.
    custody::stream manual_stream =
        require_value(require_value(context::primary(manual_driver, 1)).make_stream());
};

}  // namespace custody::testing
