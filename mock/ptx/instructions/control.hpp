#pragma once

#include "ptx/execution/warp_state.hpp"

// The handlers that the function translator and `warp_state::run` refer to directly.
namespace custody::mock::ptx {

/// Jumps to `op.target`.
void execute_branch(warp_state& warp, const micro_op& op);
/// Waits at barrier 0 for all threads of the block, without a reduction.
void execute_block_barrier(warp_state& warp, const micro_op& op);
void execute_exit(warp_state& warp, const micro_op& op);
void execute_return(warp_state& warp, const micro_op& op);
/// Faults. It replaces an unsupported instruction in a function that only an indirect call can reach.
void execute_unsupported(warp_state& warp, const micro_op& op);

/// Terminates the kernel because the simulator does not model `action`, which may be valid on a GPU.
[[noreturn]] void raise_not_modeled(warp_state& warp, unsigned lane, std::string_view action);

}  // namespace custody::mock::ptx
