#pragma once

#include "simulator/core/call_parameters.hpp"
#include "simulator/model/driver_model.hpp"

/// Declares one function for each driver call. The definitions are in this directory, in one file for each
/// API area. `call_dispatcher` runs a function with its mutex locked; the function fails by throwing
/// `driver_error`.
namespace custody::mock::entry_points {

#define CUSTODY_PREPEND_MODEL(...) (driver_model & model __VA_OPT__(, ) __VA_ARGS__)
#define CUSTODY_CALL(name, symbol, version, requirement, arity, parameters) \
    void name CUSTODY_PREPEND_MODEL parameters;
#include <custody/driver_calls.def>
#define CUSTODY_SIMULATOR_CALL(name, symbol, version, parameters) void name CUSTODY_PREPEND_MODEL parameters;
#include "simulator/core/simulator_only_calls.def"
#undef CUSTODY_PREPEND_MODEL

}  // namespace custody::mock::entry_points
