#include "sync/stream_handle.hpp"

#include "support/polling.hpp"

namespace custody::detail {

result<void> stream_handle::create(driver_state& cuda, unsigned flags, int priority) noexcept {
    CUSTODY_TRY_ASSIGN(handle_, cuda.get(call::stream_create, flags, priority));
    return success();
}

void stream_handle::wrap(CUstream external_stream, ownership mode) noexcept {
    handle_ = external_stream;
    is_borrowed_ = mode == ownership::borrowed;
}

result<void> stream_handle::destroy(driver_state& cuda) noexcept {
    const bool must_destroy = is_open_and_owned();
    CUstream stream = release();
    return must_destroy ? cuda.call(call::stream_destroy, stream) : success();
}

// Captured work does not run, a captured event cannot be waited for, and a wait invalidates the capture.
result<void> stream_handle::validate(driver_state& cuda) const noexcept {
    if (handle_ == nullptr) return error{errc::closed};
    CUstreamCaptureStatus capture_status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (is_borrowed_) CUSTODY_TRY(cuda.call(call::stream_is_capturing, handle_, &capture_status));
    if (capture_status == CU_STREAM_CAPTURE_STATUS_NONE) return success();
    return error{errc::unsupported, "the borrowed stream is being captured"};
}

result<void> stream_handle::synchronize_or_poll(driver_state& cuda) const noexcept {
    return poll_if_wait_failed(cuda.call(call::stream_synchronize, handle_),
                               [&] { return cuda.poll(call::stream_query, handle_); });
}

}  // namespace custody::detail
