#include "simulator/model/call_dispatcher.hpp"

namespace custody::mock {

std::shared_ptr<call_dispatcher> call_dispatcher::create(simulator_options options,
                                                         driver_phase initial_phase) {
    return {new call_dispatcher{std::move(options), initial_phase}, [](call_dispatcher* dispatcher) {
                dispatcher->model_.get_scheduler().shut_down([dispatcher] { delete dispatcher; });
            }};
}

CUresult call_dispatcher::select_forced_status(api_id api) {
    const call_traits& traits = get_call_traits(api);
    if (phase_ == driver_phase::deinitialized) return CUDA_ERROR_DEINITIALIZED;
    if (phase_ == driver_phase::uninitialized && !traits.works_before_init) return CUDA_ERROR_NOT_INITIALIZED;
    work_queues& queues = model_.get_queues();
    if (const CUresult injected_status = faults_.select_status(api); injected_status != CUDA_SUCCESS) {
        model_.get_diagnostics().are_waits_disabled = faults_.has_disabled_waits();
        if (!faults_.is_sticky()) return injected_status;
        queues.set_sticky_error(injected_status);
    }
    if (queues.get_sticky_error() == CUDA_SUCCESS || traits.works_after_fault) return CUDA_SUCCESS;
    if (traits.creates_in_context) model_.get_threads().require_current_context();
    return queues.get_sticky_error();
}

CUresult call_dispatcher::dispatch_closure(api_id api, default_stream null_stream, void* closure,
                                           void (*invoke)(void*)) noexcept {
    const call_traits& traits = get_call_traits(api);
    scheduler& work_scheduler = model_.get_scheduler();
    const bool is_in_callback = work_scheduler.is_in_host_function();
    if (model_.get_kernel_runner().is_running_on_current_thread() ||
        (is_in_callback && traits.detects_callback))
        return CUDA_ERROR_NOT_PERMITTED;
    const std::lock_guard lock{mutex_};
    call_tracker& tracker = model_.get_diagnostics().calls;
    tracker.begin_call(api, null_stream);
    CUresult forced_status = CUDA_SUCCESS;
    CUresult status = CUDA_SUCCESS;
    try {
        if (is_in_callback && !traits.works_before_init && api != api_id::thread_exchange_capture_mode) {
            model_.get_findings().report_current_call(
                finding_kind::call_from_callback,
                concatenate("is called inside the host function of ", *work_scheduler.create_host_operation()));
            if (!traits.is_tolerated_in_callback) return CUDA_ERROR_NOT_PERMITTED;
        }
        forced_status = select_forced_status(api);
        tracker.set_has_forced_error(forced_status != CUDA_SUCCESS);
        if (forced_status != CUDA_SUCCESS &&
            (!traits.releases_resource || phase_ == driver_phase::uninitialized))
            return forced_status;
        invoke(closure);
        if (api == api_id::init) phase_ = driver_phase::running;
    } catch (const driver_error& failure) {
        status = failure.status;
    } catch (const std::exception&) {  // The host could not allocate memory or start a thread.
        status = CUDA_ERROR_OUT_OF_MEMORY;
    }
    // The call may have waited for a kernel that faulted. A call that creates an object keeps its own status,
    // so that the caller knows whether the object exists.
    const bool keeps_own_status = traits.works_after_fault || traits.creates_in_context;
    if (work_scheduler.get_sticky_error() != CUDA_SUCCESS && !keeps_own_status)
        status = work_scheduler.get_sticky_error();
    work_scheduler.run_scheduled_work();
    return forced_status != CUDA_SUCCESS ? forced_status : status;
}

driver_phase call_dispatcher::get_phase() {
    const std::lock_guard lock{mutex_};
    return phase_;
}

void call_dispatcher::deinitialize() {
    const std::lock_guard lock{mutex_};
    if (phase_ == driver_phase::running) phase_ = driver_phase::deinitialized;
}

void call_dispatcher::arm_fault(const fault_spec& spec) {
    const std::lock_guard lock{mutex_};
    faults_.arm(spec);
    model_.get_diagnostics().are_waits_disabled = false;
}

std::optional<api_id> call_dispatcher::get_first_failed_call() {
    const std::lock_guard lock{mutex_};
    return faults_.get_first_failed_call();
}

}  // namespace custody::mock
