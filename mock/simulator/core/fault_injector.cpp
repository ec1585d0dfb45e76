#include "simulator/core/fault_injector.hpp"

#include <ostream>
#include <stdexcept>

namespace custody::mock {

void fault_injector::arm(const fault_spec& spec) {
    if (!spec.call.empty() && !is_modeled_call(spec.call))
        throw std::invalid_argument{"fault_spec::call \"" + spec.call +
                                    "\" is not a call that the simulator models"};
    *this = {};
    spec_ = spec;
}

CUresult fault_injector::select_status(api_id call) noexcept {
    if (!spec_ || (first_failed_call_ && spec_->mode != fault::from_then_on)) return CUDA_SUCCESS;
    // Programs use these two calls to report other errors, so they never fail.
    if (call == api_id::get_error_name || call == api_id::get_error_string) return CUDA_SUCCESS;
    const call_traits& traits = get_call_traits(call);
    if (!spec_->call.empty() && spec_->call != traits.symbol) return CUDA_SUCCESS;
    if (spec_->skip_count > 0) {
        --spec_->skip_count;
        return CUDA_SUCCESS;
    }
    if (!first_failed_call_) first_failed_call_ = call;
    if (is_sticky() || (spec_->mode == fault::from_then_on &&
                        (call == api_id::stream_synchronize || call == api_id::event_synchronize)))
        has_disabled_waits_ = true;
    return spec_->status.value_or(is_sticky() ? CUDA_ERROR_LAUNCH_FAILED : traits.possible_errors.front());
}

std::vector<fault_spec> list_additional_faults(api_id call, std::size_t skip_count) {
    const call_traits& traits = get_call_traits(call);
    std::vector<fault_spec> specs;
    for (const CUresult status : traits.possible_errors.subspan(1))
        specs.push_back({{}, skip_count, fault::once, status});
    specs.push_back({{}, skip_count, fault::from_then_on});
    if (!traits.works_after_fault) specs.push_back({{}, skip_count, fault::sticky});
    return specs;
}

const char* get_fault_mode_name(fault mode) noexcept {
    return mode == fault::once ? "once" : mode == fault::from_then_on ? "from_then_on" : "sticky";
}

std::ostream& operator<<(std::ostream& out, const fault_spec& spec) {
    if (spec.call.empty() && !spec.status)
        return out << "fail_call(" << spec.skip_count << ", fault::" << get_fault_mode_name(spec.mode) << ')';
    out << "fail({\"" << spec.call << "\", " << spec.skip_count
        << ", fault::" << get_fault_mode_name(spec.mode);
    if (spec.status) out << ", " << get_status_name(*spec.status);
    return out << "})";
}

}  // namespace custody::mock
