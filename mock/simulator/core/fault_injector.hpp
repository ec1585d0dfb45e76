#pragma once

#include "simulator/core/api_id.hpp"

#include <custody/mock/simulator.hpp>

#include <optional>
#include <vector>

namespace custody::mock {

/// Decides which driver calls fail, according to a `fault_spec`.
class fault_injector {
public:
    /// Replaces the current fault. Throws `std::invalid_argument` if `spec.call` is not a modeled call.
    void arm(const fault_spec& spec);
    /// Counts one call, and returns the error to inject into it, or `CUDA_SUCCESS` if there is none.
    CUresult select_status(api_id call) noexcept;

    /// Returns the first call into which an error was injected.
    std::optional<api_id> get_first_failed_call() const noexcept { return first_failed_call_; }
    bool is_sticky() const noexcept { return spec_ && spec_->mode == fault::sticky; }
    /// Returns true if an injected error prevents the program from ever waiting for its queued work.
    bool has_disabled_waits() const noexcept { return has_disabled_waits_; }

private:
    std::optional<fault_spec> spec_;
    std::optional<api_id> first_failed_call_;
    bool has_disabled_waits_ = false;
};

/// Returns the faults that a sweep injects into `call` in addition to one failure with its most likely error.
std::vector<fault_spec> list_additional_faults(api_id call, std::size_t skip_count);

/// Returns the name of the enumerator.
const char* get_fault_mode_name(fault mode) noexcept;

}  // namespace custody::mock
