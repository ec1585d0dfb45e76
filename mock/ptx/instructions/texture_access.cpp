#include "ptx/instructions/texture_access.hpp"

#include "common/string_format.hpp"
#include "ptx/instructions/control.hpp"
#include "ptx/instructions/staging.hpp"

namespace custody::mock::ptx {
namespace {

/// The handle must be a register. A symbol would be a texture or surface reference, which CUDA 12 removed.
register_slot decode_texture_handle(instruction_decoder& decoder, const operand& address_operand,
                                    std::size_t element_count) {
    require_match(address_operand.kind == operand_kind::address &&
                  address_operand.elements.size() == element_count &&
                  address_operand.elements[0].kind == operand_kind::reg);
    return decoder.decode_source(address_operand.elements[0], type::u64);
}

/// `op.target` is the axis.
void execute_size_query(warp_state& warp, const micro_op& op) {
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        const texture_descriptor& texture = find_texture(warp, op, lane);
        // The hardware treats a 1D texture as a 2D texture of height 1.
        const bool is_texture_height = texture.kind == texture_kind::texture && op.target == 1;
        warp.get_lanes<u32>(op.output)[lane] =
            std::max(static_cast<u32>(texture.extent[op.target]), is_texture_height ? 1U : 0U);
    }
}

}  // namespace

unsigned take_rank(instruction_decoder& decoder) {
    const auto index = decoder.take_modifier_from({"1d", "2d", "3d"});
    require_match(index.has_value());
    return *index + 1;
}

void decode_coordinates(instruction_decoder& decoder, const operand& vector, unsigned rank,
                        std::array<register_slot, 4>& inputs) {
    const auto coordinates = get_elements(vector);
    require_match(coordinates.size() >= rank);
    for (unsigned axis = 0; axis < 3; ++axis)
        inputs[1 + axis] =
            axis < rank ? decoder.decode_source(coordinates[axis], type::b32) : decoder.get_constant_slot(0);
}

std::array<register_slot, 4> decode_texture_inputs(instruction_decoder& decoder,
                                                   const operand& address_operand, unsigned rank) {
    std::array<register_slot, 4> inputs{decode_texture_handle(decoder, address_operand, 2)};
    decode_coordinates(decoder, address_operand.elements[1], rank, inputs);
    return inputs;
}

const texture_descriptor& find_texture(warp_state& warp, const micro_op& op, unsigned lane) {
    warp.faulting_lane = lane;
    return warp.block->request.memory.find_texture(warp.read_lane<u64>(op.inputs[0], lane));
}

unsigned get_rank(const texture_descriptor& texture) noexcept {
    return texture.extent[2] != 0 ? 3 : texture.extent[1] != 0 ? 2 : 1;
}

texel_format get_texel_format(warp_state& warp, unsigned lane, const texture_descriptor& texture) {
    const auto format = texel_format::from_descriptor(texture);
    if (!format)
        raise_not_modeled(
            warp, lane,
            concatenate("uses a texture or surface with the unsupported array format ", hex{texture.format}));
    return *format;
}

void report_texture_kind_mismatch(warp_state& warp, unsigned lane, const texture_descriptor& texture) {
    if (!warp.block->try_mark_reported(warp, finding_kind::invalid_call)) return;
    const std::string description =
        texture.kind == texture_kind::linear_texture
            ? "texture over linear memory"
            : concatenate(get_rank(texture),
                          texture.kind == texture_kind::surface ? "D surface" : "D texture");
    warp.block->report_finding(
        warp, lane, finding_kind::invalid_call,
        concatenate("uses a ", description, " with an instruction for another kind of texture or surface"));
}

texel_index read_texel_index(const warp_state& warp, const micro_op& op, unsigned lane) noexcept {
    return {warp.read_lane<s32>(op.inputs[1], lane), warp.read_lane<s32>(op.inputs[2], lane),
            warp.read_lane<s32>(op.inputs[3], lane)};
}

std::byte* access_texel(const texture_descriptor& texture, const texel_index& index, warp_state& warp,
                        const micro_op& op, unsigned lane, u32 size, access_kind kind) {
    const u64 address = texture.address + static_cast<u64>(index[0]) * size +
                        static_cast<u64>(index[1]) * texture.row_pitch +
                        static_cast<u64>(index[2]) * texture.slice_pitch;
    return access_global_memory(warp, op, lane, address, {state_space::global, size, kind, false});
}

void emit_size_query(instruction_decoder& decoder, unsigned axis) {
    const register_slot handle = decode_texture_handle(decoder, decoder.get_operand(1), 1);
    decoder.emit_op(execute_size_query, decoder.decode_destination(0, type::b32), {handle}).target = axis;
}

}  // namespace custody::mock::ptx
