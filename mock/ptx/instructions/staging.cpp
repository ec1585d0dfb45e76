#include "ptx/instructions/staging.hpp"

#include <cstring>

namespace custody::mock::ptx {
namespace {

/// `op.inputs[0]` is the staging slot, `op.target` the size of one lane's vector, and `op.immediate` the
/// element's offset.
std::byte* get_staged_element(const warp_state& warp, const micro_op& op, unsigned lane) noexcept {
    return warp.get_register_bytes(op.inputs[0]) + std::size_t{lane} * op.target + op.immediate;
}

template <class T>
void unpack_element(warp_state& warp, const micro_op& op) {
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        T element;
        std::memcpy(&element, get_staged_element(warp, op, lane), sizeof element);
        warp.get_lanes<T>(op.output)[lane] = to_storage(element);
    }
}

template <class T>
void pack_element(warp_state& warp, const micro_op& op) {
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        const T element = warp.read_lane<T>(op.output, lane);
        std::memcpy(get_staged_element(warp, op, lane), &element, sizeof element);
    }
}

void emit_element(instruction_decoder& decoder, const vector_operand& data, std::size_t index,
                  op_handler handler, register_slot slot) {
    decoder.emit_op(handler, slot, {data.get_staging_slot(decoder)})
        .set_immediate(index * get_type_size(data.element_type))
        .target = data.get_byte_count();
}

}  // namespace

vector_operand vector_operand::decode(instruction_decoder& decoder, const operand& data) {
    const auto vector_modifier = decoder.take_modifier_from({"v2", "v4", "v8"});
    const vector_operand vector{get_elements(data), decoder.take_type()};
    require_match(vector.element_type != type::pred &&
                  vector.elements.size() == (vector_modifier ? 2U << *vector_modifier : 1));
    return vector;
}

void vector_operand::emit_unpack(instruction_decoder& decoder) const {
    const op_handler handler =
        select_element_handler(element_type, []<class T>(T /*unused*/) { return unpack_element<T>; });
    for (std::size_t i = 0; i < elements.size(); ++i)
        emit_element(decoder, *this, i, handler, decoder.decode_destination(elements[i], element_type));
}

void vector_operand::emit_pack(instruction_decoder& decoder) const {
    const op_handler handler =
        select_element_handler(element_type, []<class T>(T /*unused*/) { return pack_element<T>; });
    for (std::size_t i = 0; i < elements.size(); ++i)
        emit_element(decoder, *this, i, handler, decoder.decode_source(elements[i], element_type));
}

}  // namespace custody::mock::ptx
