#pragma once

#include <custody/driver_table.hpp>

#include <cstdint>
#include <span>
#include <string_view>

namespace custody::mock {

/// Identifies a modeled driver call. The calls in the wrapper's table have the same values as in `call_id`.
enum class api_id : std::uint16_t {
#define CUSTODY_CALL(name, symbol, version, requirement, arity, parameters) name,
#include <custody/driver_calls.def>
#define CUSTODY_SIMULATOR_CALL(name, symbol, version, parameters) name,
#include "simulator/core/simulator_only_calls.def"
    count
};

/// The properties of a driver call that `call_dispatcher` applies before and after its entry point runs.
struct call_traits {
    const char* symbol = "";
    /// The parameter list as declared, including the parentheses.
    const char* parameters = "";
    /// The call releases a resource, and does so even when it is forced to fail.
    bool releases_resource = false;
    /// The call needs a current context, and reports a missing one in preference to a sticky error.
    bool creates_in_context = false;
    bool works_before_init = false;
    bool works_after_fault = false;
    /// The real driver allows the call in a host function, although cuda.h forbids every call there.
    bool is_tolerated_in_callback = false;
    /// Programs use the call's `CUDA_ERROR_NOT_PERMITTED` to detect that they are in a host function.
    bool detects_callback = false;
    /// The errors that a valid call can return, with the most likely first.
    std::span<const CUresult> possible_errors{};
};

const call_traits& get_call_traits(api_id call) noexcept;

/// Returns true if the simulator models the entry point named `symbol`, such as "cuMemAlloc".
bool is_modeled_call(std::string_view symbol) noexcept;

}  // namespace custody::mock
