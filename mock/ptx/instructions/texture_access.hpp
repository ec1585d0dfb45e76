#pragma once

#include "ptx/instructions/addressing.hpp"
#include "ptx/instructions/sampler.hpp"

// Code shared by texture and surface instructions. Their ops have the `inputs` {handle, x, y, z}.
namespace custody::mock::ptx {

/// Consumes .1d, .2d or .3d, and returns the number of dimensions.
unsigned take_rank(instruction_decoder& decoder);
/// Returns the input slots for `[handle, {x, y, z}]`. Coordinates beyond `rank` are 0.
std::array<register_slot, 4> decode_texture_inputs(instruction_decoder& decoder,
                                                   const operand& address_operand, unsigned rank);
/// Stores the slots of the coordinates in `vector` in `inputs[1]` to `inputs[3]`. Coordinates beyond `rank`
/// are 0.
void decode_coordinates(instruction_decoder& decoder, const operand& vector, unsigned rank,
                        std::array<register_slot, 4>& inputs);

/// Returns the texture or surface that the handle in `lane` refers to. Throws `kernel_fault` if the handle is
/// invalid.
const texture_descriptor& find_texture(warp_state& warp, const micro_op& op, unsigned lane);
unsigned get_rank(const texture_descriptor& texture) noexcept;
/// Returns the format of `texture`. Throws `kernel_fault` if the format is not modeled.
texel_format get_texel_format(warp_state& warp, unsigned lane, const texture_descriptor& texture);
/// Reports that the instruction does not match the kind or rank of `texture`. On a GPU such a read returns
/// zeros, and such a write has no effect.
void report_texture_kind_mismatch(warp_state& warp, unsigned lane, const texture_descriptor& texture);

/// Returns the integer coordinates in `lane`.
texel_index read_texel_index(const warp_state& warp, const micro_op& op, unsigned lane) noexcept;
/// Checks and records an access to one element of `size` bytes, and returns the host bytes. The x of `index`
/// counts such elements, and `index` must be in bounds.
std::byte* access_texel(const texture_descriptor& texture, const texel_index& index, warp_state& warp,
                        const micro_op& op, unsigned lane, u32 size, access_kind kind);

/// Decodes `d, [handle]` as a query of the object's size along `axis`.
void emit_size_query(instruction_decoder& decoder, unsigned axis);

template <unsigned Axis>
void decode_size_query(instruction_decoder& decoder) {
    emit_size_query(decoder, Axis);
}

}  // namespace custody::mock::ptx
