// suld.b, sust.b and suq. The transfers copy raw bytes regardless of the format, and x is a byte offset.
#include "common/string_format.hpp"
#include "ptx/instructions/staging.hpp"
#include "ptx/instructions/texture_access.hpp"

#include <cstring>

namespace custody::mock::ptx {
namespace {

/// The behavior of an out-of-bounds access, in the order of the modifiers .trap, .clamp and .zero.
enum class boundary_mode : u8 { trap, clamp, zero };

/// The `immediate` of a surface op. The op's `output` is the staging slot.
struct surface_access {
    u16 size;
    u8 rank;
    boundary_mode boundary;
};

/// Checks and records the access of `lane`, and returns the host bytes, or null if the access is discarded.
std::byte* access_surface(warp_state& warp, const micro_op& op, unsigned lane, const surface_access& access,
                          access_kind kind) {
    const texture_descriptor& surface = find_texture(warp, op, lane);
    // A 2D instruction accesses the first slice of a 3D surface.
    const bool has_matching_rank =
        access.rank == get_rank(surface) || (access.rank == 2 && get_rank(surface) == 3);
    if (surface.kind != texture_kind::surface || !has_matching_rank) {
        report_texture_kind_mismatch(warp, lane, surface);
        return nullptr;
    }
    const texel_index coordinates = read_texel_index(warp, op, lane);
    const u64 row_bytes = surface.extent[0] * get_texel_format(warp, lane, surface).get_texel_size();
    const std::array<u64, 3> element_counts{row_bytes / access.size, std::max<u64>(surface.extent[1], 1),
                                            std::max<u64>(surface.extent[2], 1)};
    const auto format_access = [&] {
        return concatenate(kind == access_kind::read ? "reads " : "writes ", access.size, " bytes at byte ",
                           coordinates[0], ", row ", coordinates[1], ", slice ", coordinates[2],
                           " of a surface with width ", row_bytes, " bytes, height ", element_counts[1],
                           " and depth ", element_counts[2]);
    };
    if (coordinates[0] % access.size != 0) {
        warp.raise_fault(
            lane, finding_kind::misaligned, CUDA_ERROR_MISALIGNED_ADDRESS,
            concatenate(format_access(), "; the byte offset must be a multiple of ", access.size));
    }

    texel_index index{coordinates[0] / access.size, coordinates[1], coordinates[2]};
    for (unsigned axis = 0; axis < index.size(); ++axis) {
        if (static_cast<u64>(index[axis]) < element_counts[axis]) continue;
        if (access.boundary == boundary_mode::trap)
            warp.raise_fault(lane, finding_kind::out_of_bounds, CUDA_ERROR_ILLEGAL_ADDRESS, format_access());
        if (access.boundary == boundary_mode::zero || element_counts[axis] == 0) return nullptr;
        index[axis] = index[axis] < 0 ? 0 : static_cast<s64>(element_counts[axis] - 1);
    }
    return access_texel(surface, index, warp, op, lane, access.size, kind);
}

template <access_kind Kind>
void execute_surface_transfer(warp_state& warp, const micro_op& op) {
    const auto access = std::bit_cast<surface_access>(static_cast<u32>(op.immediate));
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        std::byte* const staged = warp.get_register_bytes(op.output) + std::size_t{lane} * access.size;
        if (std::byte* const memory_bytes = access_surface(warp, op, lane, access, Kind)) {
            transfer_bytes<Kind>(memory_bytes, staged, access.size);
        } else {
            std::memset(staged, 0, access.size);
        }
    }
}

template <access_kind Kind>
void decode_surface_transfer(instruction_decoder& decoder) {
    constexpr bool is_load = Kind == access_kind::read;
    decoder.ignore_modifiers({"ca", "cg", "cs", "cv", "wb", "wt"});
    const unsigned rank = take_rank(decoder);
    const auto boundary =
        static_cast<boundary_mode>(decoder.take_modifier_from({"trap", "clamp", "zero"}).value_or(0));
    const auto data = vector_operand::decode(decoder, decoder.get_operand(is_load ? 0 : 1));
    const auto inputs = decode_texture_inputs(decoder, decoder.get_operand(is_load ? 1 : 0), rank);
    const surface_access access{static_cast<u16>(data.get_byte_count()), static_cast<u8>(rank), boundary};
    if (!is_load) data.emit_pack(decoder);
    decoder.emit_op(execute_surface_transfer<Kind>, data.get_staging_slot(decoder), inputs)
        .set_immediate(std::bit_cast<u32>(access));
    if (is_load) data.emit_unpack(decoder);
}

// clang-format off
constexpr decode_rule surface_table[] = {
    {"suld.b", decode_surface_transfer<access_kind::read>},
    {"sust.b", decode_surface_transfer<access_kind::write>},
    {"suq.width.b32", decode_size_query<0>},
    {"suq.height.b32", decode_size_query<1>},
    {"suq.depth.b32", decode_size_query<2>},
};
// clang-format on

}  // namespace

std::span<const decode_rule> get_surface_rules() { return surface_table; }

}  // namespace custody::mock::ptx
