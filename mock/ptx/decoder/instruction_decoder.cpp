#include "ptx/decoder/instruction_decoder.hpp"

#include "ptx/instructions/lanewise.hpp"
#include "ptx/parser/declarations.hpp"

namespace custody::mock::ptx {
namespace {

bool uses_register(const std::vector<operand>& operands, u32 reg) {
    return std::ranges::any_of(operands, [&](const operand& candidate) {
        return (candidate.kind == operand_kind::reg && candidate.index == reg) ||
               uses_register(candidate.elements, reg);
    });
}

constexpr auto copy_value = []<class T>(T value) { return value; };
constexpr auto truncate_to_32_bits = [](u64 value) { return static_cast<u32>(value); };
constexpr auto extend_to_64_bits = []<class T>(T value) { return static_cast<u64>(value); };
constexpr auto add_offset = []<class Word>(u64 a, u64 b) { return static_cast<Word>(a + b); };
constexpr auto logical_not = [](bool value) { return !value; };

}  // namespace

instruction_decoder::instruction_decoder(bytecode_builder& kernel_builder, u32 function_index,
                                         const std::vector<register_slot>& register_slots,
                                         const instruction& source)
    : builder(kernel_builder),
      unit(*kernel_builder.functions[function_index].unit),
      current_function(*kernel_builder.functions[function_index].node),
      current_instruction(source),
      function_index_(function_index),
      register_slots_(register_slots) {
    builder.free_temporaries();
    for (std::size_t dot = source.opcode.find('.'); dot != std::string_view::npos;) {
        const std::size_t next_dot = source.opcode.find('.', dot + 1);
        modifiers_.push_back(source.opcode.substr(dot + 1, next_dot - dot - 1));
        dot = next_dot;
    }
    if (!source.guard) return;
    require_match(current_function.registers[source.guard->index] == type::pred);
    register_slot guard = register_slots_[source.guard->index];
    // If the instruction writes its own guard register, its later ops must still see the original value.
    if (uses_register(source.operands, source.guard->index))
        guard =
            emit_to_temporary(make_lanewise_handler<bool>(copy_value), register_width::predicate, {guard});
    guard_ = guard;
    guard_inversion_ = source.guard->is_negated ? all_lanes : 0;
}

bool instruction_decoder::take_modifier(std::string_view modifier) {
    const auto match = std::ranges::find(modifiers_, modifier);
    if (match == modifiers_.end()) return false;
    modifiers_.erase(match);
    return true;
}

std::optional<unsigned> instruction_decoder::take_modifier_from(
    std::initializer_list<std::string_view> choices) {
    const auto* const match =
        std::ranges::find_if(choices, [&](std::string_view choice) { return take_modifier(choice); });
    if (match == choices.end()) return std::nullopt;
    return static_cast<unsigned>(match - choices.begin());
}

void instruction_decoder::ignore_modifiers(std::initializer_list<std::string_view> patterns) {
    for (const std::string_view pattern : patterns) {
        std::erase_if(modifiers_, [&](std::string_view modifier) {
            return pattern.ends_with(':') ? modifier.starts_with(pattern) : modifier == pattern;
        });
    }
}

type instruction_decoder::take_type(std::initializer_list<type> allowed_types) {
    const auto match = std::ranges::find_if(
        modifiers_, [](std::string_view modifier) { return parse_type_name(modifier).has_value(); });
    require_match(match != modifiers_.end());
    const type value_type = *parse_type_name(*match);
    require_match(
        value_type != type::b128 &&
        (allowed_types.size() == 0 || std::ranges::find(allowed_types, value_type) != allowed_types.end()));
    modifiers_.erase(match);
    return value_type;
}

const operand& instruction_decoder::get_operand(std::size_t index) const {
    require_match(index < get_operand_count());
    return current_instruction.operands[index];
}

std::pair<const operand*, const operand*> instruction_decoder::get_operand_pair(std::size_t index) const {
    const operand& candidate = get_operand(index);
    if (candidate.kind == operand_kind::pair) return {&candidate.elements[0], &candidate.elements[1]};
    return {&candidate, nullptr};
}

register_slot instruction_decoder::decode_register_source(const operand& source, type value_type) {
    const register_width actual_width = get_register_width(current_function.registers[source.index]);
    const register_slot reg = register_slots_[source.index];
    require_match((actual_width == register_width::predicate) == (value_type == type::pred) &&
                  current_function.registers[source.index] != type::b128);
    if (source.is_negated && value_type == type::pred)
        return emit_to_temporary(make_lanewise_handler(logical_not), actual_width, {reg});
    require_match(!source.is_negated);
    if (actual_width == get_register_width(value_type)) return reg;
    return emit_to_temporary(actual_width == register_width::bits64
                                 ? make_lanewise_handler(truncate_to_32_bits)
                                 : make_simd_handler<u32>(extend_to_64_bits),
                             get_register_width(value_type), {reg});
}

register_slot instruction_decoder::decode_source(const operand& source, type value_type) {
    if (source.kind == operand_kind::integer || source.kind == operand_kind::f32 ||
        source.kind == operand_kind::f64)
        return get_constant_slot(convert_literal(source, value_type), get_register_width(value_type));
    if (source.kind == operand_kind::reg && source.bits == 0)
        return decode_register_source(source, value_type);
    const register_slot value = allocate_temporary(get_register_width(value_type));
    emit_move(value, source, value_type);
    return value;
}

register_slot instruction_decoder::decode_destination(const operand& destination, type value_type) {
    if (destination.kind == operand_kind::sink) return allocate_temporary(get_register_width(value_type));
    require_match(destination.kind == operand_kind::reg &&
                  current_function.registers[destination.index] != type::b128);
    const register_width actual_width = get_register_width(current_function.registers[destination.index]);
    if (actual_width == get_register_width(value_type)) return register_slots_[destination.index];
    require_match(actual_width == register_width::bits64 &&
                  get_register_width(value_type) == register_width::bits32);
    return pending_extensions_
        .emplace_back(pending_extension{register_slots_[destination.index],
                                        allocate_temporary(register_width::bits32), is_signed(value_type)})
        .source;
}

decoded_address instruction_decoder::decode_symbol_address(const operand& symbol) {
    if (symbol.kind == operand_kind::symbol) {
        const auto address = builder.get_address(unit, symbol.name);
        require_match(address.has_value());
        const program::symbol resolved = builder.linked_program.resolve_symbol(unit, symbol.name);
        const auto* const definition = std::get_if<program::definition<variable>>(&resolved);
        return {get_constant_slot(0, register_width::bits64), *address + symbol.bits,
                definition != nullptr ? definition->node : nullptr};
    }
    require_match(symbol.kind == operand_kind::variable);
    const variable& named_variable = current_function.variables[symbol.index];
    require_match(named_variable.space != state_space::global &&
                  named_variable.space != state_space::constant);
    const u64 address = builder.get_address(named_variable);
    const bool is_in_frame = named_variable.space != state_space::shared && address < parameter_window;
    return {is_in_frame ? get_frame_slot() : get_constant_slot(0, register_width::bits64),
            address + symbol.bits, &named_variable};
}

decoded_address instruction_decoder::decode_address(const operand& address_operand, bool allow_32_bit_base) {
    require_match(address_operand.kind == operand_kind::address && address_operand.elements.size() == 1);
    const operand& base = address_operand.elements[0];
    if (base.kind == operand_kind::integer) return {get_constant_slot(0, register_width::bits64), base.bits};
    if (base.kind == operand_kind::reg && allow_32_bit_base &&
        get_register_width(current_function.registers[base.index]) == register_width::bits32)
        return {decode_register_source(base, type::u32), base.bits, nullptr, register_width::bits32};
    if (base.kind == operand_kind::reg) return {decode_register_source(base, type::u64), base.bits};
    return decode_symbol_address(base);
}

frame_field instruction_decoder::get_frame_field(const operand& parameter) const {
    require_match(parameter.kind == operand_kind::variable &&
                  current_function.variables[parameter.index].space == state_space::param);
    const variable& named_variable = current_function.variables[parameter.index];
    require_match(builder.get_address(named_variable) < parameter_window);
    return {static_cast<u32>(builder.get_address(named_variable)), static_cast<u32>(named_variable.size)};
}

void instruction_decoder::emit_move(register_slot destination, register_slot source, register_width width) {
    emit_op(width == register_width::predicate ? make_lanewise_handler<bool>(copy_value)
            : width == register_width::bits64  ? make_simd_handler<u64>(copy_value)
                                               : make_simd_handler<u32>(copy_value),
            destination, {source});
}

void instruction_decoder::emit_move(register_slot destination, const operand& source, type value_type) {
    const register_width width = get_register_width(value_type);
    if (source.kind != operand_kind::symbol && source.kind != operand_kind::variable &&
        (source.kind != operand_kind::reg || source.bits == 0)) {
        require_match(source.kind == operand_kind::reg || source.kind == operand_kind::integer ||
                      source.kind == operand_kind::f32 || source.kind == operand_kind::f64);
        return emit_move(destination, decode_source(source, value_type), width);
    }
    if (source.kind == operand_kind::symbol &&
        try_emit_special_register_read(*this, source.name, destination, width))
        return;
    emit_move(destination,
              source.kind == operand_kind::reg
                  ? decoded_address{decode_register_source(source, type::u64), source.bits}
                  : decode_symbol_address(source),
              width);
}

void instruction_decoder::emit_move(register_slot destination, const decoded_address& address,
                                    register_width width) {
    require_match(width != register_width::predicate);
    if (address.base == get_constant_slot(0, register_width::bits64))
        return emit_move(destination, get_constant_slot(address.offset, width), width);
    const std::array<register_slot, 4> terms{address.base,
                                             get_constant_slot(address.offset, register_width::bits64)};
    emit_op(width == register_width::bits64 ? make_lanewise_handler<u64>(add_offset)
                                            : make_lanewise_handler<u32>(add_offset),
            destination, terms);
}

micro_op& instruction_decoder::emit_op(op_handler handler, register_slot output,
                                       std::array<register_slot, 4> inputs) {
    builder.output.origins.push_back({&unit, &current_instruction});
    return builder.output.ops.emplace_back(micro_op{handler, output, inputs, guard_, guard_inversion_});
}

register_slot instruction_decoder::emit_to_temporary(op_handler handler, register_width width,
                                                     std::array<register_slot, 4> inputs, u64 immediate) {
    return emit_op(handler, allocate_temporary(width), inputs).set_immediate(immediate).output;
}

bool instruction_decoder::finish_instruction() {
    for (const auto& [destination, source, is_sign_extension] : pending_extensions_)
        emit_op(is_sign_extension ? make_simd_handler<s32>(extend_to_64_bits)
                                  : make_simd_handler<u32>(extend_to_64_bits),
                destination, {source});
    return modifiers_.empty();
}

}  // namespace custody::mock::ptx
