#pragma once

#include "simulator/core/fault_injector.hpp"

#include <functional>

namespace custody::mock {

/// Runs a program with a fault. Returns the call into which the fault was injected, or nothing if the program
/// made too few calls to reach it.
using fault_run_function = std::function<std::optional<api_id>(const fault_spec&)>;

/// Injects every applicable fault into each call of a program, one fault per run. Returns false if the
/// program makes more than `max_calls` calls.
bool run_fault_sweep(const fault_run_function& run_with_fault, std::size_t max_calls);

/// Returns the findings of a run with the fault `spec`. If the fault was injected, each finding names it, and
/// `not_modelled` findings are omitted: a fallback after a fault, such as loading machine code instead of
/// PTX, is not a defect of the program.
std::vector<finding> collect_findings_with_fault(const simulator& gpu, const fault_spec& spec);

}  // namespace custody::mock
