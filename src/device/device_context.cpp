#include "device/device_context.hpp"

#include "device/context_flags.hpp"

#include <custody/detail/entry_point.hpp>

namespace custody::detail {
namespace {

/// Sets the thread's capture mode to relaxed for its lifetime. In any other mode, freeing memory invalidates
/// a stream capture that another library has in progress.
class scoped_relaxed_capture_mode {
public:
    explicit scoped_relaxed_capture_mode(const driver_table& table) noexcept
        : table_(table), was_changed_(exchange_mode()) {}
    scoped_relaxed_capture_mode(const scoped_relaxed_capture_mode&) = delete;
    scoped_relaxed_capture_mode& operator=(const scoped_relaxed_capture_mode&) = delete;
    ~scoped_relaxed_capture_mode() {
        if (was_changed_) exchange_mode();
    }

private:
    // Retries once, because the mode belongs to the application and must be restored.
    bool exchange_mode() noexcept {
        for (int attempt = 0; attempt < 2; ++attempt) {
            if (table_(call::thread_exchange_capture_mode, &mode_) == CUDA_SUCCESS) return true;
        }
        return false;
    }

    const driver_table& table_;
    CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
    bool was_changed_;
};

}  // namespace

result<void> device_context::retain_primary() noexcept {
    CUSTODY_TRY_ASSIGN(CUcontext primary_context, cuda.get(call::primary_ctx_retain, gpu.unsafe_handle()));
    ownership_ = context_ownership::primary;
    return borrow(primary_context);
}

result<void> device_context::create(context_flags flags) noexcept {
    CUSTODY_TRY_ASSIGN(CUcontext new_context,
                       cuda.get(call::ctx_create, encode_context_flags(flags), gpu.unsafe_handle()));
    ownership_ = context_ownership::created;
    unbind(binding_kind::pushed);  // cuCtxCreate pushes the new context
    return borrow(new_context);
}

result<void> device_context::borrow(CUcontext external_context) noexcept {
    handle_ = external_context;
    CUSTODY_TRY(cuda.call(call::ctx_get_id, handle_, &context_id_));
    has_context_id_ = true;
    return success();
}

device_context::~device_context() {
    if (ownership_ == context_ownership::none || cuda.is_process_epoch_expired()) return;
    // A reset does not change a primary context's reference count, so that reference is always released.
    if (ownership_ == context_ownership::created && has_context_id_ &&
        check_alive() == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        return;
    const scoped_relaxed_capture_mode capture_mode{cuda.table};
    const auto release_result = ownership_ == context_ownership::primary
                                    ? cuda.call(call::primary_ctx_release, gpu.unsafe_handle())
                                    : cuda.call(call::ctx_destroy, handle_);
    if (!release_result && release_result.error().status() != CUDA_ERROR_DEINITIALIZED)
        cuda.cleanup.report(release_result.error());
}

// The thread's current context belongs to the application, so a failed restore is retried once.
[[gnu::noinline]] void device_context::retry_unbind(binding_kind kind) noexcept {
    if (const call_status retry = try_unbind(kind); retry.status != CUDA_SUCCESS)
        cuda.cleanup.report(cuda.make_error(retry.status, retry.call));
}

bool device_context::is_in_callback() const noexcept {
    CUcontext current = nullptr;
    return is_running_callback || cuda.table(call::ctx_get_current, &current) == CUDA_ERROR_NOT_PERMITTED;
}

progress device_context::release(function_ref<result<progress>()> release_step,
                                 function_ref<result<progress>()> step_after_loss,
                                 context_requirement requirement) noexcept {
    if (cuda.is_process_epoch_expired()) return progress::done;
    if (is_running_callback) return progress::pending;
    scoped_context scope{*this};
    switch (scope.bind(requirement).status) {
        case CUDA_ERROR_NOT_PERMITTED: return progress::pending;
        case CUDA_ERROR_DEINITIALIZED: return progress::done;
        case CUDA_ERROR_CONTEXT_IS_DESTROYED: release_step = step_after_loss; break;
        default: break;  // a release works with no current context, and attempting it is better than a leak
    }
    const bool was_faulted = cuda.has_faulted();
    const auto release_result = [&] {
        const scoped_relaxed_capture_mode capture_mode{cuda.table};
        return catch_exceptions(release_step);
    }();
    if (release_result) return release_result.value();
    const error& failure = release_result.error();
    if (requirement != context_requirement::current && failure.status() == CUDA_ERROR_INVALID_CONTEXT)
        return release(release_step, step_after_loss);
    if (failure.status() == CUDA_ERROR_NOT_PERMITTED || failure == errc::out_of_host_memory)
        return progress::pending;
    if (failure != errc::device_fault || !was_faulted) cuda.cleanup.report(failure);
    return progress::done;
}

}  // namespace custody::detail
