#pragma once

#include "ptx/execution/bytecode.hpp"
#include "ptx/execution/kernel.hpp"

namespace custody::mock::ptx {

/// Accumulates a kernel's bytecode. It allocates register slots, and lays out shared memory and stack frames.
///
/// The constructor and the functions that allocate slots throw `unsupported_error` if a size limit is
/// exceeded.
class bytecode_builder {
public:
    bytecode_builder(const program& source_program, const variable_address_resolver& resolve_address,
                     std::vector<program::definition<function>> source_functions);

    register_slot allocate_slot(register_width width);
    /// Returns a read-only slot that holds `bits` in every lane. Equal constants share a slot.
    register_slot get_constant_slot(u64 bits, register_width width);
    /// Returns a slot that is reused after the next call to `free_temporaries`.
    register_slot allocate_temporary(register_width width);
    void free_temporaries() noexcept { used_temporary_counts_ = {}; }
    /// Returns the staging slot that stores `bytes_per_lane` contiguous bytes for each lane. Each size has a
    /// separate slot, so that lanes that are suspended within an instruction share no byte with the lanes
    /// that run next.
    register_slot get_staging_slot(u32 bytes_per_lane);
    /// Returns the offset of the shared memory that the driver reserves for cooperative groups, and makes
    /// that memory accessible to the kernel.
    u32 get_reserved_shared_offset();
    /// Returns the slot of the carry flag, whose value is 0 or 1.
    register_slot get_carry_slot();

    /// Returns the address of the symbol `name` in its own state space, or `std::nullopt` if it is undefined.
    std::optional<u64> get_address(const translation_unit& unit, std::string_view name) const;
    /// Returns the address of `target` in its own state space, or its frame offset if it is in a stack frame.
    u64 get_address(const variable& target) const;
    /// Returns the index in `functions` of the function `name`, or `std::nullopt` if it is not listed.
    std::optional<u32> find_function_index(const translation_unit& unit, std::string_view name) const;

    const program& linked_program;
    /// The functions to decode. The last element is the kernel.
    const std::vector<program::definition<function>> functions;
    bytecode output;

private:
    register_slot reserve_register_bytes(u32 byte_count);
    void lay_out_shared_memory();
    void lay_out_frame(const function& source);

    const variable_address_resolver& resolve_address_;
    std::map<std::pair<u64, register_width>, register_slot> constant_slots_;
    /// Both arrays are indexed by `register_width`.
    std::array<std::vector<register_slot>, 3> temporaries_;
    std::array<std::size_t, 3> used_temporary_counts_{};
    std::map<u32, register_slot> staging_slots_;
    std::optional<register_slot> carry_slot_;
    /// The offset of each shared array in shared memory, and of each parameter or local array in its frame.
    std::map<const variable*, u32> variable_offsets_;
};

}  // namespace custody::mock::ptx
