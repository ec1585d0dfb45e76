#pragma once

#include "ptx/decoder/instruction_decoder.hpp"
#include "ptx/execution/block_executor.hpp"

#include <cstring>

// Translates an address in any state space to checked host bytes. Loads, stores, atomics and printf all use
// these functions.
namespace custody::mock::ptx {

/// Consumes the instruction's state-space modifier. Returns `generic` if there is none.
state_space take_state_space(instruction_decoder& decoder);

/// Returns the value to add to an address in `space` to make it generic.
constexpr u64 get_window_base(state_space space) noexcept {
    return space == state_space::shared ? shared_window : space == state_space::local ? local_window : 0;
}

/// Emits the effect of a fence: the warp's earlier accesses are ordered before every later acquire.
void emit_release(instruction_decoder& decoder);

/// Consumes the ordering, scope and cache modifiers, and emits a release if they require one. Returns true if
/// the access is strong, that is, volatile or atomic.
bool take_memory_qualifiers(instruction_decoder& decoder);

/// Decodes an address operand. Converts it to a generic address if it names a variable and `space` is
/// `generic`.
decoded_address decode_memory_operand(instruction_decoder& decoder, const operand& address_operand,
                                      state_space space, bool allow_32_bit_base = false);

/// Describes one thread's access, except for its address.
struct memory_access {
    state_space space;
    u32 size;
    access_kind kind;
    bool is_strong;
};

/// Returns the allocation that contains `size` bytes at `address`, which is cached for each `op`. Throws
/// `kernel_fault` if there is none.
inline memory_block& find_global_block(warp_state& warp, const micro_op& op, unsigned lane, u64 address,
                                       u64 size, bool is_write) {
    memory_block*& cached =
        warp.block->allocation_cache[static_cast<std::size_t>(&op - warp.code.ops.data()) %
                                     warp.block->allocation_cache.size()];
    if (cached == nullptr || !cached->contains(address, size) || (is_write && cached->is_constant))
        [[unlikely]] {
        warp.faulting_lane = lane;
        cached = &warp.block->grid.find_block(address, size, is_write);
    }
    return *cached;
}

/// Checks and records one thread's access to global memory, and returns the host bytes. Does not check
/// alignment.
std::byte* access_global_memory(warp_state& warp, const micro_op& op, unsigned lane, u64 address,
                                const memory_access& access);

/// Checks and records one thread's access, and returns the host bytes. `new_value` is what a write will
/// store. Throws `kernel_fault` if `address` is misaligned or out of bounds.
std::byte* access_memory(warp_state& warp, const micro_op& op, unsigned lane, u64 address,
                         const memory_access& access, const std::byte* new_value = nullptr);

/// Copies `size` bytes from memory to a slot for a read, and in the opposite direction for a write.
template <access_kind Kind>
void transfer_bytes(std::byte* memory_bytes, std::byte* slot_bytes, std::size_t size) noexcept {
    std::memcpy(Kind == access_kind::read ? slot_bytes : memory_bytes,
                Kind == access_kind::read ? memory_bytes : slot_bytes, size);
}

}  // namespace custody::mock::ptx
