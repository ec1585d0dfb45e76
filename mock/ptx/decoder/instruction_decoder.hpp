#pragma once

#include "ptx/decoder/bytecode_builder.hpp"
#include "ptx/execution/warp_state.hpp"

namespace custody::mock::ptx {

/// Decodes the kernel `entry` and every function that it can call. Throws `unsupported_error`.
bytecode decode_kernel(const program& linked_program, program::definition<function> entry,
                       const variable_address_resolver& resolve_address);

/// Returns the width of the register that stores a `value_type`.
constexpr register_width get_register_width(type value_type) noexcept {
    if (value_type == type::pred) return register_width::predicate;
    const bool is_64_bit = value_type == type::b64 || value_type == type::u64 || value_type == type::s64 ||
                           value_type == type::f64;
    return is_64_bit ? register_width::bits64 : register_width::bits32;
}

/// Thrown when a `decode_rule` does not apply to an instruction. Its ops are discarded, and the next rule is
/// tried.
struct decode_mismatch {};

/// Abandons the current `decode_rule`.
[[noreturn]] inline void reject_rule() { throw decode_mismatch{}; }

/// Abandons the current `decode_rule` unless `condition` is true.
inline void require_match(bool condition) {
    if (!condition) reject_rule();
}

/// An address operand: the value of the register `base` plus `offset`.
struct decoded_address {
    register_slot base = 0;
    u64 offset = 0;
    /// The variable that the operand names, or null.
    const variable* named_variable = nullptr;
    register_width base_width = register_width::bits64;
};

/// Gives a `decode_rule` access to one instruction: it consumes modifiers, converts operands to slots, and
/// emits ops.
///
/// A function that finds a missing or unsuitable type or operand throws `decode_mismatch`.
class instruction_decoder {
public:
    /// @param register_slots The slot of each element of the function's `registers`.
    instruction_decoder(bytecode_builder& kernel_builder, u32 function_index,
                        const std::vector<register_slot>& register_slots, const instruction& source);

    /// Consumes `modifier` and returns true if the instruction has it. A rule matches only if it consumes
    /// every modifier.
    bool take_modifier(std::string_view modifier);
    /// Consumes the first of `choices` that the instruction has, and returns its index in `choices`.
    std::optional<unsigned> take_modifier_from(std::initializer_list<std::string_view> choices);
    /// Consumes every modifier that equals one of `patterns`. A pattern that ends with ':' matches as a
    /// prefix.
    void ignore_modifiers(std::initializer_list<std::string_view> patterns);
    /// Consumes the first remaining type modifier, which must be one of `allowed_types` unless that is empty.
    type take_type(std::initializer_list<type> allowed_types = {});

    std::size_t get_operand_count() const noexcept { return current_instruction.operands.size(); }
    const operand& get_operand(std::size_t index) const;
    /// Returns a slot that holds `source` as a `value_type`. Emits a conversion if the register has another
    /// width.
    register_slot decode_source(const operand& source, type value_type);
    register_slot decode_source(std::size_t index, type value_type) {
        return decode_source(get_operand(index), value_type);
    }
    /// Returns the slot that receives a result of `value_type`. If the register is wider, this is a temporary
    /// that `finish_instruction` extends into it.
    register_slot decode_destination(const operand& destination, type value_type);
    register_slot decode_destination(std::size_t index, type value_type) {
        return decode_destination(get_operand(index), value_type);
    }
    /// Returns both elements of the operand `a|b`. For any other operand, returns it and null.
    std::pair<const operand*, const operand*> get_operand_pair(std::size_t index) const;
    /// Decodes `[base + offset]`. A 32-bit base register is extended to 64 bits unless `allow_32_bit_base` is
    /// true.
    decoded_address decode_address(const operand& address_operand, bool allow_32_bit_base = false);
    /// Emits a `mov` from a register, literal, special register or symbol address.
    void emit_move(register_slot destination, const operand& source, type value_type);
    void emit_move(register_slot destination, register_slot source, register_width width);
    /// Emits the sum of `address.base`, which must have 64 bits, and `address.offset`.
    void emit_move(register_slot destination, const decoded_address& address, register_width width);
    /// Returns the location of the `.param` variable `parameter` in the current function's frame.
    frame_field get_frame_field(const operand& parameter) const;
    register_slot get_frame_slot() const noexcept {
        return builder.output.functions[function_index_].frame_slot;
    }

    /// Returns a slot that is valid until the end of this instruction.
    register_slot allocate_temporary(register_width width) { return builder.allocate_temporary(width); }
    register_slot get_constant_slot(u64 bits, register_width width = register_width::bits32) {
        return builder.get_constant_slot(bits, width);
    }

    /// Appends an op with the instruction's guard. The reference is valid until the next op is emitted.
    micro_op& emit_op(op_handler handler, register_slot output = 0, std::array<register_slot, 4> inputs = {});
    /// Appends an op whose output is a new temporary, and returns that temporary.
    register_slot emit_to_temporary(op_handler handler, register_width width,
                                    std::array<register_slot, 4> inputs, u64 immediate = 0);

    /// Emits the pending extensions of results. Returns true if the rule consumed every modifier.
    bool finish_instruction();

    bytecode_builder& builder;
    const translation_unit& unit;
    const function& current_function;
    const instruction& current_instruction;

private:
    /// A 32-bit result that must be sign- or zero-extended into a 64-bit register.
    struct pending_extension {
        register_slot destination;
        register_slot source;
        bool is_signed;
    };

    register_slot decode_register_source(const operand& source, type value_type);
    decoded_address decode_symbol_address(const operand& symbol);

    u32 function_index_;
    const std::vector<register_slot>& register_slots_;
    /// The modifiers that have not been consumed.
    std::vector<std::string_view> modifiers_;
    register_slot guard_ = 0;
    lane_mask guard_inversion_ = 0;
    std::vector<pending_extension> pending_extensions_;
};

/// One row of an instruction table.
struct decode_rule {
    /// A mnemonic and the modifiers that select this row, such as "mul.hi".
    std::string_view pattern;
    void (*decode)(instruction_decoder&);
};

// Each function returns the table of one instruction family, which has its own file in instructions/.
std::span<const decode_rule> get_integer_rules();
std::span<const decode_rule> get_bit_rules();
std::span<const decode_rule> get_video_rules();
std::span<const decode_rule> get_float_rules();
std::span<const decode_rule> get_half_rules();
std::span<const decode_rule> get_comparison_rules();
std::span<const decode_rule> get_conversion_rules();
std::span<const decode_rule> get_movement_rules();
std::span<const decode_rule> get_memory_rules();
std::span<const decode_rule> get_atomic_rules();
std::span<const decode_rule> get_control_rules();
std::span<const decode_rule> get_call_rules();
std::span<const decode_rule> get_synchronization_rules();
std::span<const decode_rule> get_texture_rules();
std::span<const decode_rule> get_surface_rules();

/// Emits a read of the special register `name`, such as "%tid.x". Returns false if `name` is not a supported
/// special register.
bool try_emit_special_register_read(instruction_decoder& decoder, std::string_view name,
                                    register_slot destination, register_width width);

}  // namespace custody::mock::ptx
