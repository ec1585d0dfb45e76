#pragma once

#include "ptx/parser/program.hpp"
#include "simulator/memory/allocation.hpp"

namespace custody::mock {

/// The object behind a `CUmodule`.
struct simulated_module : race_checked_object {
    CUmodule handle = nullptr;
    ptx::program code;
    /// The kernels in definition order.
    std::vector<CUfunction> kernels;
    std::map<std::string, CUfunction, std::less<>> kernels_by_symbol;
    std::map<const ptx::variable*, allocation_ptr> variables;
};

}  // namespace custody::mock
