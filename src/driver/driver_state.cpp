#include "driver/driver_state.hpp"

namespace custody::detail {

error driver_state::make_error(CUresult status, call_id call) noexcept {
    error failure = error::from_status(status, static_string::unsafe_from(get_call_description(call).symbol));
    if (!table.has(call))
        return failure.with_kind(errc::unsupported, "this driver does not provide the function");
    if (failure == errc::device_fault) {
        CUresult expected_status = CUDA_SUCCESS;
        sticky_status_.compare_exchange_strong(expected_status, status);
    }
    return failure;
}

error driver_state::get_unavailable_error() const noexcept {
    if (is_process_epoch_expired()) return error{errc::not_permitted, "the process has forked or is exiting"};
    if (is_running_callback)
        return error{errc::not_permitted, "the calling thread is inside a stream callback"};
    return error::from_status(sticky_status_, "an earlier call");
}

void driver_state::set_tuning(const tuning& limits) noexcept {
    device_cache_bytes_.set(limits.device_cache_bytes);
    pinned_cache_bytes_ = limits.pinned_cache_bytes;
    copy_threads_.set(limits.copy_threads);
}

}  // namespace custody::detail
