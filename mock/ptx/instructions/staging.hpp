#pragma once

#include "ptx/decoder/instruction_decoder.hpp"

// Instructions transfer vectors and sub-word types as raw bytes through a staging slot, which stores each
// lane's bytes contiguously. These helpers move the elements between the staging slot and their registers.
namespace custody::mock::ptx {

/// Calls `select` with a value of the integer type that an `element_type` is transferred as, and returns its
/// result.
template <class Selector>
op_handler select_element_handler(type element_type, Selector select) {
    switch (get_type_size(element_type)) {
        case 1: return is_signed(element_type) ? select(s8{}) : select(u8{});
        case 2: return is_signed(element_type) ? select(s16{}) : select(u16{});
        case 4: return select(u32{});
        default: return select(u64{});
    }
}

/// Returns the elements of `{a, b}`, or a scalar operand as a single element.
inline std::span<const operand> get_elements(const operand& data) noexcept {
    return data.kind == operand_kind::vector ? std::span{data.elements} : std::span{&data, 1};
}

/// The registers that an instruction loads or stores.
struct vector_operand {
    /// Consumes the vector and type modifiers, which must match `data`.
    static vector_operand decode(instruction_decoder& decoder, const operand& data);

    u32 get_byte_count() const noexcept {
        return static_cast<u32>(elements.size()) * get_type_size(element_type);
    }
    register_slot get_staging_slot(instruction_decoder& decoder) const {
        return decoder.builder.get_staging_slot(get_byte_count());
    }
    /// Emits the moves from the staging slot to the registers.
    void emit_unpack(instruction_decoder& decoder) const;
    /// Emits the moves from the registers to the staging slot.
    void emit_pack(instruction_decoder& decoder) const;

    std::span<const operand> elements;
    type element_type;
};

}  // namespace custody::mock::ptx
