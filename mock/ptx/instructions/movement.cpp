// mov, and address conversions between state spaces.
#include "ptx/instructions/addressing.hpp"
#include "ptx/instructions/lanewise.hpp"

namespace custody::mock::ptx {
namespace {

/// Returns the type of each element when a `packed_type` is split into `element_count` elements.
type get_element_type(type packed_type, std::size_t element_count) {
    require_match((element_count == 2 || element_count == 4) && get_type_size(packed_type) >= element_count);
    return static_cast<type>(static_cast<int>(type::b8) +
                             std::countr_zero(get_type_size(packed_type) / element_count));
}

void decode_mov(instruction_decoder& decoder) {
    constexpr auto insert_element = []<class T>(T lower_elements, u32 element, u32 shift, u32 element_bits) {
        return static_cast<T>(lower_elements | (element & (~u64{0} >> (64 - element_bits))) << shift);
    };
    constexpr auto extract_element = []<class T>(T packed, u32 shift) {
        return static_cast<u32>(packed >> shift);
    };
    const type value_type = decoder.take_type();
    const bool is_64_bit = get_register_width(value_type) == register_width::bits64;
    const operand& destination = decoder.get_operand(0);
    const operand& source = decoder.get_operand(1);
    if (source.kind == operand_kind::vector) {
        const type element_type = get_element_type(value_type, source.elements.size());
        const u32 element_bits = 8 * get_type_size(element_type);
        register_slot packed = decoder.get_constant_slot(0, get_register_width(value_type));
        for (u32 i = 0; i < source.elements.size(); ++i) {
            packed = decoder.emit_to_temporary(
                is_64_bit ? make_lanewise_handler<u64>(insert_element)
                          : make_lanewise_handler<u32>(insert_element),
                get_register_width(value_type),
                {packed, decoder.decode_source(source.elements[i], element_type),
                 decoder.get_constant_slot(u64{i} * element_bits), decoder.get_constant_slot(element_bits)});
        }
        decoder.emit_move(decoder.decode_destination(destination, value_type), packed,
                          get_register_width(value_type));
    } else if (destination.kind == operand_kind::vector) {
        const type element_type = get_element_type(value_type, destination.elements.size());
        const register_slot packed = decoder.decode_source(source, value_type);
        for (u32 i = 0; i < destination.elements.size(); ++i) {
            decoder.emit_op(is_64_bit ? make_lanewise_handler<u64>(extract_element)
                                      : make_lanewise_handler<u32>(extract_element),
                            decoder.decode_destination(destination.elements[i], element_type),
                            {packed, decoder.get_constant_slot(u64{i} * 8 * get_type_size(element_type))});
        }
    } else {
        decoder.emit_move(decoder.decode_destination(destination, value_type), source, value_type);
    }
}

void decode_cvta(instruction_decoder& decoder) {
    const bool is_to_space = decoder.take_modifier("to");
    const u64 window = get_window_base(take_state_space(decoder));
    const type value_type = decoder.take_type({type::u64});
    if (window == 0)
        return decoder.emit_move(decoder.decode_destination(0, value_type), decoder.get_operand(1),
                                 value_type);
    const decoded_address converted{decoder.decode_source(1, value_type), is_to_space ? 0 - window : window};
    decoder.emit_move(decoder.decode_destination(0, value_type), converted, register_width::bits64);
}

void decode_isspacep(instruction_decoder& decoder) {
    const state_space space = take_state_space(decoder);
    require_match(space != state_space::generic);
    u64 begin = space == state_space::param ? parameter_window : get_window_base(space);
    u64 size = window_size;
    if (space == state_space::constant)
        std::tie(begin, size) = std::pair{constant_window, constant_window_size};
    // Global memory is the complement of the windows, expressed as a range that wraps around.
    if (space == state_space::global) {
        begin = constant_window + constant_window_size;
        size = shared_window - begin;
    }
    const std::array<register_slot, 4> inputs{decoder.decode_source(1, type::u64),
                                              decoder.get_constant_slot(begin, register_width::bits64),
                                              decoder.get_constant_slot(size, register_width::bits64)};
    decoder.emit_op(make_lanewise_handler([](u64 address, u64 range_begin, u64 range_size) {
                        return address - range_begin < range_size;
                    }),
                    decoder.decode_destination(0, type::pred), inputs);
}

constexpr decode_rule movement_table[] = {
    {"mov", decode_mov}, {"cvta", decode_cvta}, {"isspacep", decode_isspacep}};

}  // namespace

std::span<const decode_rule> get_movement_rules() { return movement_table; }

}  // namespace custody::mock::ptx
