#pragma once

#include "driver/driver_state.hpp"

#include <custody/detail/function_ref.hpp>
#include <custody/device.hpp>

namespace custody::detail {

/// Which context a sequence of driver calls needs on the calling thread.
enum class context_requirement : std::uint8_t {
    /// The object's own context must be current.
    current,
    /// The calls take a stream, which identifies the context, so they are tried even if no context is
    /// current. If the driver returns `CUDA_ERROR_INVALID_CONTEXT`, the caller retries with `current`.
    current_or_none,
};

/// A CUDA context. It makes the context current around driver calls, detects that another library has
/// destroyed it, and provides the guarded path through which all resources are released.
class device_context {
public:
    explicit device_context(const custody::device& device) noexcept
        : gpu(device), cuda(get_state(gpu.driver())) {}
    device_context(const device_context&) = delete;
    device_context& operator=(const device_context&) = delete;
    ~device_context();

    /// Initializes this with the device's primary context. Call exactly one of the three initializers, before
    /// any other member.
    result<void> retain_primary() noexcept;
    /// Initializes this with a new context, which it owns.
    result<void> create(context_flags flags) noexcept;
    /// Initializes this with a context that it does not own.
    result<void> borrow(CUcontext external_context) noexcept;

    CUcontext get_handle() const noexcept { return handle_; }
    /// Returns the result of `cuCtxGetId`. Unlike the handle, it changes when the context is recreated.
    unsigned long long get_context_id() const noexcept { return context_id_; }

    /// Makes the destructor destroy the context, which must not be a primary context.
    void acquire_ownership() noexcept { ownership_ = context_ownership::created; }
    /// Makes the destructor leave the context alive.
    void release_ownership() noexcept { ownership_ = context_ownership::none; }
    /// Returns true once a call has detected that another library reset or destroyed the context.
    bool is_lost() const noexcept { return is_lost_; }
    bool is_primary() const noexcept { return ownership_ == context_ownership::primary; }
    bool is_owned() const noexcept { return ownership_ != context_ownership::none; }

    /// Returns true if no earlier call found the driver or the context unusable. It makes no driver call, so
    /// it can miss a reset.
    bool has_no_known_error() const noexcept {
        return !cuda.is_call_forbidden() && !cuda.has_faulted() && !is_lost();
    }

    /// Returns `CUDA_ERROR_CONTEXT_IS_DESTROYED` if another library has reset or destroyed the context, and
    /// otherwise the status of `cuCtxGetId`.
    CUresult check_alive() noexcept;

    /// Runs `body` with this context current, and then restores the previous one. Fails without running it if
    /// the driver or the context is unusable. The caller must hold no lock, because the cleanup handler may
    /// run.
    template <class Body>
    auto run(Body&& body, context_requirement requirement = context_requirement::current)
        -> decltype(body()) {
        if (cuda.is_call_forbidden() || cuda.has_faulted()) [[unlikely]]
            return cuda.get_unavailable_error();
        scoped_context scope{*this};
        if (const call_status binding = scope.bind(requirement); binding.status != CUDA_SUCCESS) [[unlikely]]
            return cuda.make_error(binding.status, binding.call);
        return body();
    }

    /// Runs `body` as `run` does, for a caller that may hold a lock and is itself inside `run` or `release`.
    /// That enclosing call reports any cleanup failure.
    template <class Body>
    auto run_nested(Body&& body) -> decltype(body()) {
        const scoped_cleanup_deferral deferral;
        return run(body);
    }

    /// Runs a wait or a query as `run_nested` does, but runs it even if the context is alive and cannot be
    /// made current.
    template <class Body>
    auto run_allowing_bind_failure(Body&& body) -> decltype(body()) {
        if (cuda.is_call_forbidden() || cuda.has_faulted()) return cuda.get_unavailable_error();
        const scoped_cleanup_deferral deferral;
        scoped_context scope{*this};
        const call_status binding = scope.bind(context_requirement::current);
        if (binding.status == CUDA_ERROR_CONTEXT_IS_DESTROYED)
            return cuda.make_error(binding.status, binding.call);
        return body();
    }

    /// The guarded release path. Runs `release_step` where it cannot invalidate a stream capture, and reports
    /// its failure as a cleanup failure. The caller must hold no lock, or have a `scoped_cleanup_deferral`.
    /// @param release_step Releases a resource of this context, or returns `pending` if it is still in use.
    /// @param step_after_loss Runs instead if the context is lost, because the driver may have reused its
    /// handles.
    /// @return `pending` if the caller must retry later; `done` if the resource is released or never can be.
    progress release(function_ref<result<progress>()> release_step,
                     function_ref<result<progress>()> step_after_loss = skip_release,
                     context_requirement requirement = context_requirement::current) noexcept;

    /// Returns true if the calling thread is running a stream callback of any library. The driver rejects
    /// calls from such a thread.
    bool is_in_callback() const noexcept;

    const custody::device gpu;
    driver_state& cuda;

private:
    static constexpr auto skip_release = []() -> result<progress> { return progress::done; };

    enum class context_ownership : std::uint8_t { none, primary, created };

    /// How the context was made current. Setting is cheaper than pushing, but can be undone only if no
    /// context was current before.
    enum class binding_kind : std::uint8_t { none, set, pushed };

    struct call_status {
        CUresult status;
        call_id call;
    };

    /// Makes the context current in `bind`. The destructor restores the previous context, and then reports
    /// the cleanup failures that nested calls deferred.
    class scoped_context {
    public:
        explicit scoped_context(device_context& context) noexcept : context_(context) {}
        scoped_context(const scoped_context&) = delete;
        scoped_context& operator=(const scoped_context&) = delete;
        ~scoped_context() {
            if (kind_ != binding_kind::none) context_.unbind(kind_);
            context_.cuda.cleanup.report_deferred();
        }
        call_status bind(context_requirement requirement) noexcept;

    private:
        device_context& context_;
        binding_kind kind_ = binding_kind::none;
    };

    call_status try_unbind(binding_kind kind) const noexcept {
        if (kind == binding_kind::set)
            return {cuda.table(call::ctx_set_current, nullptr), call::ctx_set_current};
        CUcontext popped_context = nullptr;
        return {cuda.table(call::ctx_pop_current, &popped_context), call::ctx_pop_current};
    }
    void unbind(binding_kind kind) noexcept {
        if (try_unbind(kind).status != CUDA_SUCCESS) [[unlikely]]
            retry_unbind(kind);
    }
    void retry_unbind(binding_kind kind) noexcept;

    CUcontext handle_ = nullptr;
    unsigned long long context_id_ = 0;
    std::atomic<context_ownership> ownership_{context_ownership::none};
    bool has_context_id_ = false;
    std::atomic<bool> is_lost_{false};
};

inline CUresult device_context::check_alive() noexcept {
    if (is_lost_.load(std::memory_order_relaxed)) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    unsigned long long current_id = 0;
    const CUresult status = cuda.table(call::ctx_get_id, handle_, &current_id);
    const bool is_destroyed = status == CUDA_SUCCESS ? current_id != context_id_
                                                     : status == CUDA_ERROR_CONTEXT_IS_DESTROYED ||
                                                           status == CUDA_ERROR_INVALID_CONTEXT;
    if (!is_destroyed) [[likely]]
        return status;
    is_lost_ = true;
    return CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

inline device_context::call_status device_context::scoped_context::bind(
    context_requirement requirement) noexcept {
    const driver_table& table = context_.cuda.table;
    CUcontext current = nullptr;
    if (const CUresult status = table(call::ctx_get_current, &current); status != CUDA_SUCCESS)
        return {status, call::ctx_get_current};
    if (const CUresult status = context_.check_alive(); status != CUDA_SUCCESS || current == context_.handle_)
        return {status, call::ctx_get_id};
    if (current == nullptr && requirement == context_requirement::current_or_none)
        return {CUDA_SUCCESS, call::ctx_get_id};

    const call_status binding =
        current == nullptr
            ? call_status{table(call::ctx_set_current, context_.handle_), call::ctx_set_current}
            : call_status{table(call::ctx_push_current, context_.handle_), call::ctx_push_current};
    if (binding.status == CUDA_SUCCESS) kind_ = current == nullptr ? binding_kind::set : binding_kind::pushed;
    return binding;
}

}  // namespace custody::detail
