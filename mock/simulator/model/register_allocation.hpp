#pragma once

#include "simulator/objects/kernel.hpp"
#include "simulator/toolchain/jit_request.hpp"

namespace custody::mock {

/// Sets the `register_count`, `declared_max_threads` and `max_threads` of `kernel`.
///
/// This is an estimate, not a register allocator. A kernel gets a nominal count, and more only for values
/// that every compiler must keep live at the same time. A launch that has too few registers in the simulator
/// therefore has too few on a GPU, but the converse does not hold.
void allocate_registers(simulated_kernel& kernel, const code_limits& limits,
                        std::uint64_t registers_per_block);

}  // namespace custody::mock
