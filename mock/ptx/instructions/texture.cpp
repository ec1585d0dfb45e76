// tex, tld4 and txq, for textures with one mipmap level and one layer.
#include "ptx/instructions/control.hpp"
#include "ptx/instructions/float_format.hpp"
#include "ptx/instructions/lanewise.hpp"
#include "ptx/instructions/staging.hpp"
#include "ptx/instructions/texture_access.hpp"

#include <cstring>

namespace custody::mock::ptx {
namespace {

enum class lookup_kind : u8 { fetch, sample, gather };

/// The `immediate` of a texture op. The op's `target` is the slot of the packed offsets, and its `output` the
/// staging slot.
struct lookup_spec {
    lookup_kind kind;
    u8 rank;
    u8 gathered_channel;
    bool has_half_results;
};

/// Packs each offset into four bits, which covers the range that the ISA allows.
constexpr auto pack_offsets = [](u32 x, u32 y, u32 z) { return (x & 15) | (y & 15) << 4 | (z & 15) << 8; };

texel_index unpack_offsets(u32 packed) noexcept {
    const auto extract_offset = [&](u32 shift) { return static_cast<s32>(packed << (28 - shift)) >> 28; };
    return {extract_offset(0), extract_offset(4), extract_offset(8)};
}

/// Performs one lane's texture lookup.
class texture_reader {
public:
    texture_reader(warp_state& warp, const micro_op& op, unsigned lane)
        : warp_(warp),
          op_(op),
          lane_(lane),
          texture_(find_texture(warp, op, lane)),
          format_(get_texel_format(warp, lane, texture_)),
          offsets_(unpack_offsets(warp.read_lane<u32>(op.target, lane))) {}

    texel read_texel(const lookup_spec& spec) const {
        if (!is_compatible(spec)) {
            report_texture_kind_mismatch(warp_, lane_, texture_);
            return {};
        }
        if ((texture_.sampling.flags & CU_TRSF_SRGB) != 0)
            raise_not_modeled(warp_, lane_, "reads an sRGB texture");
        if (spec.kind == lookup_kind::fetch) return fetch_texel();
        const auto read_coordinate = [&](std::size_t axis) {
            return warp_.read_lane<float>(op_.inputs[1 + axis], lane_);
        };
        const sampler texture_sampler{
            texture_, {read_coordinate(0), read_coordinate(1), read_coordinate(2)}, offsets_};
        if (spec.kind == lookup_kind::gather)
            return gather_channel(texture_sampler.get_gather_footprint(), spec.gathered_channel);
        if (texture_.sampling.filterMode == CU_TR_FILTER_MODE_LINEAR)
            return filter_texels(texture_sampler.get_linear_footprint());
        return format_.convert_texel(
            load_raw_texel(texture_sampler.get_nearest_footprint().get_taps()[0].index));
    }

private:
    // The hardware distinguishes three kinds of texture: linear memory, 1D or 2D, and 3D.
    bool is_compatible(const lookup_spec& spec) const noexcept {
        if (spec.kind == lookup_kind::fetch && spec.rank == 1)
            return texture_.kind == texture_kind::linear_texture;
        return texture_.kind == texture_kind::texture && (spec.rank == 3) == (get_rank(texture_) == 3);
    }

    texel load_raw_texel(const std::optional<texel_index>& index) const {
        if (!index) return format_.get_border_texel(texture_.sampling);
        return format_.load_texel(
            access_texel(texture_, *index, warp_, op_, lane_, format_.get_texel_size(), access_kind::read));
    }

    // Integer coordinates ignore the address modes and the filter mode. An out-of-range fetch returns zeros.
    texel fetch_texel() const {
        texel_index index = read_texel_index(warp_, op_, lane_);
        for (unsigned axis = 0; axis < index.size(); ++axis) {
            index[axis] += offsets_[axis];
            if (static_cast<u64>(index[axis]) >= std::max<u64>(texture_.extent[axis], 1)) return {};
        }
        return format_.convert_texel(load_raw_texel(index));
    }

    texel gather_channel(const sample_footprint& footprint, unsigned channel) const {
        texel gathered{};
        std::ranges::transform(footprint.get_taps(), gathered.begin(), [&](const sample_footprint::tap& tap) {
            return format_.convert_texel(load_raw_texel(tap.index))[channel];
        });
        return gathered;
    }

    texel filter_texels(const sample_footprint& footprint) const {
        if (!format_.is_read_as_float())
            raise_not_modeled(warp_, lane_, "filters a texture that is read as integers");
        std::array<weighted_texel, 8> taps{};
        std::ranges::transform(footprint.get_taps(), taps.begin(), [&](const sample_footprint::tap& tap) {
            return weighted_texel{load_raw_texel(tap.index), tap.weight, tap.slice};
        });
        return format_.blend_texels({taps.data(), footprint.get_taps().size()});
    }

    warp_state& warp_;
    const micro_op& op_;
    unsigned lane_;
    const texture_descriptor& texture_;
    texel_format format_;
    texel_index offsets_;
};

void execute_texture_lookup(warp_state& warp, const micro_op& op) {
    const auto spec = std::bit_cast<lookup_spec>(static_cast<u32>(op.immediate));
    const auto write_to_staging = [&](unsigned lane, const auto& values) {
        std::memcpy(warp.get_register_bytes(op.output) + lane * sizeof values, &values, sizeof values);
    };
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        const texel values = texture_reader{warp, op, lane}.read_texel(spec);
        if (spec.has_half_results) {
            std::array<u16, 4> halves{};
            std::ranges::transform(values, halves.begin(), [](u32 bits) {
                return static_cast<u16>(float_format::from_type(type::f16).encode(from_storage<float>(bits)));
            });
            write_to_staging(lane, halves);
        } else {
            write_to_staging(lane, values);
        }
    }
}

/// The operands are `d|p, [handle, coordinates]`, then a mipmap level if `has_level` is true, then optional
/// offsets.
void emit_lookup(instruction_decoder& decoder, std::optional<unsigned> gathered_channel, bool has_level) {
    const unsigned rank = take_rank(decoder);
    const auto [results, is_resident] = decoder.get_operand_pair(0);
    const auto data = vector_operand::decode(decoder, *results);
    const bool has_half_results = data.element_type == type::f16 || data.element_type == type::f16x2;
    const bool is_fetch = decoder.take_type({type::s32, type::f32}) == type::s32;
    const std::size_t offsets_operand = has_level ? 3 : 2;
    require_match(data.get_byte_count() == (has_half_results ? 8 : 16) &&
                  decoder.get_operand_count() <= offsets_operand + 1 &&
                  (!gathered_channel || (rank == 2 && !is_fetch)));

    auto inputs = decode_texture_inputs(decoder, decoder.get_operand(1), rank);
    // Sampling clamps the mipmap level. A fetch does not, so any level other than 0 is out of range.
    if (has_level && is_fetch) {
        constexpr auto apply_level = [](s32 x, s32 level) {
            return level == 0 ? x : std::numeric_limits<s32>::min();
        };
        inputs[1] = decoder.emit_to_temporary(make_lanewise_handler(apply_level), register_width::bits32,
                                              {inputs[1], decoder.decode_source(2, type::s32)});
    }
    register_slot offsets = decoder.get_constant_slot(0);
    if (decoder.get_operand_count() > offsets_operand) {
        // A scalar operand here would be a depth-compare value, which is not supported.
        require_match(decoder.get_operand(offsets_operand).kind == operand_kind::vector);
        std::array<register_slot, 4> offset_slots{};
        decode_coordinates(decoder, decoder.get_operand(offsets_operand), rank, offset_slots);
        offsets = decoder.emit_to_temporary(make_lanewise_handler(pack_offsets), register_width::bits32,
                                            {offset_slots[1], offset_slots[2], offset_slots[3]});
    }
    const lookup_spec spec{gathered_channel ? lookup_kind::gather
                           : is_fetch       ? lookup_kind::fetch
                                            : lookup_kind::sample,
                           static_cast<u8>(rank), static_cast<u8>(gathered_channel.value_or(0)),
                           has_half_results};
    decoder.emit_op(execute_texture_lookup, data.get_staging_slot(decoder), inputs)
        .set_immediate(std::bit_cast<u32>(spec))
        .target = offsets;
    data.emit_unpack(decoder);
    if (is_resident != nullptr)
        decoder.emit_move(decoder.decode_destination(*is_resident, type::pred),
                          decoder.get_constant_slot(1, register_width::predicate), register_width::predicate);
}

void decode_tex(instruction_decoder& decoder) {
    decoder.ignore_modifiers({"base"});
    emit_lookup(decoder, std::nullopt, decoder.take_modifier("level"));
}

void decode_tld4(instruction_decoder& decoder) {
    const auto channel = decoder.take_modifier_from({"r", "g", "b", "a"});
    require_match(channel.has_value());
    emit_lookup(decoder, channel, false);
}

// clang-format off
constexpr decode_rule texture_table[] = {
    {"tex", decode_tex},
    {"tld4", decode_tld4},
    {"txq.width.b32", decode_size_query<0>},
    {"txq.height.b32", decode_size_query<1>},
    {"txq.depth.b32", decode_size_query<2>},
};
// clang-format on

}  // namespace

std::span<const decode_rule> get_texture_rules() { return texture_table; }

}  // namespace custody::mock::ptx
