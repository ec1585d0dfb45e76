// atom and red. The lanes of a warp perform their updates in ascending order.
#include "ptx/instructions/addressing.hpp"
#include "ptx/instructions/float_format.hpp"
#include "ptx/instructions/lanewise.hpp"

#include <cstring>

namespace custody::mock::ptx {
namespace {

/// The inputs of one update: the value in memory, and the instruction's operands b and c.
struct atomic_operands {
    u64 old_value;
    u64 b;
    u64 c;
    type value_type;
    bool is_shared;
};
using update_function = u64 (*)(const atomic_operands&);

/// `op.target` has the state space in its low byte and the type above it. `op.inputs` are the address, b and
/// c.
template <access_kind Kind>
void execute_atomic(warp_state& warp, const micro_op& op) {
    const auto value_type = static_cast<type>(op.target >> 8);
    const memory_access access{static_cast<state_space>(op.target & 0xff), get_type_size(value_type), Kind,
                               true};
    const bool is_64_bit = get_register_width(value_type) == register_width::bits64;
    const u64 value_mask = ~u64{0} >> (64 - 8 * access.size);
    warp.is_polling = true;
    warp.block->race_checker.record_acquire(warp.index);
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        const auto read_input = [&](register_slot slot) {
            return (is_64_bit ? warp.read_lane<u64>(slot, lane) : warp.read_lane<u32>(slot, lane)) &
                   value_mask;
        };
        const u64 address = warp.read_lane<u64>(op.inputs[0], lane) + op.immediate;
        std::byte* const memory_bytes = access_memory(warp, op, lane, address, access);
        atomic_operands operands{
            0, read_input(op.inputs[1]), read_input(op.inputs[2]), value_type,
            access.space == state_space::shared || address - shared_window < window_size};
        std::memcpy(&operands.old_value, memory_bytes, access.size);
        const u64 new_value = op.get_inner_function<update_function>()(operands);
        std::memcpy(memory_bytes, &new_value, access.size);
        if (is_64_bit) {
            warp.get_lanes<u64>(op.output)[lane] = operands.old_value;
        } else {
            warp.get_lanes<u32>(op.output)[lane] = static_cast<u32>(operands.old_value);
        }
    }
}

u64 atomic_add(const atomic_operands& operands) {
    if (!is_float(operands.value_type)) return operands.old_value + operands.b;
    if (operands.value_type == type::f64)
        return to_storage(from_storage<double>(operands.old_value) + from_storage<double>(operands.b));
    if (operands.value_type == type::f32) {
        // The ISA flushes subnormals in global memory, and preserves them in shared memory.
        const auto flush_if_global = [&](float value) {
            return operands.is_shared ? value : flush_subnormal(value);
        };
        const auto decode_float = [&](u64 bits) {
            return flush_if_global(from_storage<float>(static_cast<u32>(bits)));
        };
        return to_storage(
            canonicalize_nan(flush_if_global(decode_float(operands.old_value) + decode_float(operands.b))));
    }
    const float_format format = float_format::from_type(operands.value_type);
    const auto add_half = [&](u32 shift) {
        return format.encode(format.decode(operands.old_value >> shift) + format.decode(operands.b >> shift))
               << shift;
    };
    return add_half(0) | add_half(16);
}

bool is_old_value_less(const atomic_operands& operands) noexcept {
    const u64 bias =
        is_signed(operands.value_type) ? u64{1} << (8 * get_type_size(operands.value_type) - 1) : 0;
    return (operands.old_value ^ bias) < (operands.b ^ bias);
}

void emit_atomic(instruction_decoder& decoder, update_function update, std::size_t input_count) {
    const state_space space = take_state_space(decoder);
    take_memory_qualifiers(decoder);
    decoder.ignore_modifiers({"noftz"});
    const type value_type = decoder.take_type();
    require_match(value_type != type::pred && (!is_float(value_type) || update == atomic_add));
    if (get_type_size(value_type) < 4) decoder.builder.output.has_subword_accesses = true;

    // `red` has no destination operand.
    const std::size_t address_index = decoder.current_instruction.opcode.starts_with("atom") ? 1 : 0;
    const decoded_address address = decode_memory_operand(decoder, decoder.get_operand(address_index), space);
    const std::array<register_slot, 4> inputs{address.base,
                                              decoder.decode_source(address_index + 1, value_type),
                                              decoder.decode_source(address_index + input_count, value_type)};
    const register_slot result = address_index == 1
                                     ? decoder.decode_destination(0, value_type)
                                     : decoder.allocate_temporary(get_register_width(value_type));
    const op_handler handler = input_count == 2 ? execute_atomic<access_kind::compare_and_swap>
                                                : execute_atomic<access_kind::update>;
    micro_op& op =
        decoder.emit_op(handler, result, inputs).set_immediate(address.offset).set_inner_function(update);
    op.target = static_cast<u32>(space) | static_cast<u32>(value_type) << 8;
}

struct atomic_operation {
    std::string_view name;
    update_function update;
    std::size_t input_count = 1;
};

constexpr atomic_operation atomic_operations[] = {
    {"add", atomic_add},
    {"and", [](const atomic_operands& args) { return args.old_value & args.b; }},
    {"or", [](const atomic_operands& args) { return args.old_value | args.b; }},
    {"xor", [](const atomic_operands& args) { return args.old_value ^ args.b; }},
    {"min", [](const atomic_operands& args) { return is_old_value_less(args) ? args.old_value : args.b; }},
    {"max", [](const atomic_operands& args) { return is_old_value_less(args) ? args.b : args.old_value; }},
    {"inc", [](const atomic_operands& args) { return args.old_value >= args.b ? 0 : args.old_value + 1; }},
    {"dec",
     [](const atomic_operands& args) {
         return args.old_value == 0 || args.old_value > args.b ? args.b : args.old_value - 1;
     }},
    {"exch", [](const atomic_operands& args) { return args.b; }},
    {"cas", [](const atomic_operands& args) { return args.old_value == args.b ? args.c : args.old_value; },
     2},
};

void decode_atomic(instruction_decoder& decoder) {
    const auto* const operation = std::ranges::find_if(
        atomic_operations,
        [&](const atomic_operation& candidate) { return decoder.take_modifier(candidate.name); });
    require_match(operation != std::end(atomic_operations));
    emit_atomic(decoder, operation->update, operation->input_count);
}

constexpr decode_rule atomic_table[] = {{"atom", decode_atomic}, {"red", decode_atomic}};

}  // namespace

std::span<const decode_rule> get_atomic_rules() { return atomic_table; }

}  // namespace custody::mock::ptx
