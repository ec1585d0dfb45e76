#include "ptx/instructions/sampler.hpp"

#include "ptx/instructions/float_format.hpp"

namespace custody::mock::ptx {
namespace {

bool has_normalized_coordinates(const texture_descriptor& texture) noexcept {
    return (texture.sampling.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0;
}

/// Returns how many fractional bits of a normalized coordinate are significant. An H100 uses 21 up to a
/// `size` of 1,000, 22 at 30,001 and 23 at 100,003; the two thresholds in between are assumed.
int get_coordinate_precision(s64 size) noexcept { return size <= 1 << 13 ? 21 : size <= 1 << 16 ? 22 : 23; }

s64 floor_modulo(s64 value, s64 period) noexcept { return (value % period + period) % period; }

/// Splits `weight` between two adjacent texels; the second gets `fraction` of it. A rounding tie goes to the
/// second unless `favors_first` is true.
std::array<s32, 2> split_weight(s32 weight, s32 fraction, bool favors_first = false) noexcept {
    const s32 second = (weight * fraction + unit_weight / 2 - (favors_first ? 1 : 0)) >> weight_bits;
    return {weight - second, second};
}

}  // namespace

sampler::sampler(const texture_descriptor& texture, const std::array<float, 3>& coordinates,
                 const texel_index& offsets) noexcept
    : texture_(texture), axis_count_(texture.extent[2] != 0 ? 3 : 2) {
    for (unsigned axis = 0; axis < axis_count_; ++axis)
        position_[axis] = to_texel_units(axis, coordinates[axis]) + static_cast<double>(offsets[axis]);
}

s64 sampler::get_size(unsigned axis) const noexcept {
    return static_cast<s64>(std::max<u64>(texture_.extent[axis], 1));
}

// The wrap and mirror modes apply only to normalized coordinates.
CUaddress_mode sampler::get_address_mode(unsigned axis) const noexcept {
    const CUaddress_mode requested_mode = texture_.sampling.addressMode[axis];
    return has_normalized_coordinates(texture_) || requested_mode == CU_TR_ADDRESS_MODE_BORDER
               ? requested_mode
               : CU_TR_ADDRESS_MODE_CLAMP;
}

double sampler::to_texel_units(unsigned axis, float coordinate) const noexcept {
    // Every float of at least this magnitude is even and far out of range, so clamping to it gives the same
    // result in every address mode.
    constexpr float max_magnitude = 0x1p24F;
    const double clamped =
        std::isnan(coordinate) ? 0 : std::clamp(flush_subnormal(coordinate), -max_magnitude, max_magnitude);
    if (!has_normalized_coordinates(texture_)) return clamped;
    const int precision = get_coordinate_precision(get_size(axis));
    return std::ldexp(std::floor(std::ldexp(clamped, precision)), -precision) *
           static_cast<double>(get_size(axis));
}

std::optional<texel_index> sampler::apply_address_modes(texel_index position) const noexcept {
    for (unsigned axis = 0; axis < axis_count_; ++axis) {
        const s64 axis_size = get_size(axis);
        s64& index = position[axis];
        if (index >= 0 && index < axis_size) continue;
        switch (get_address_mode(axis)) {
            case CU_TR_ADDRESS_MODE_WRAP: index = floor_modulo(index, axis_size); break;
            case CU_TR_ADDRESS_MODE_MIRROR:
                index = std::min(floor_modulo(index, 2 * axis_size), floor_modulo(-1 - index, 2 * axis_size));
                break;
            case CU_TR_ADDRESS_MODE_BORDER: return std::nullopt;
            default: index = index < 0 ? 0 : axis_size - 1;
        }
    }
    return position;
}

sampler::filter_cell sampler::find_enclosing_cell() const noexcept {
    filter_cell cell;
    for (unsigned axis = 0; axis < axis_count_; ++axis) {
        const s64 from_center =
            static_cast<s64>(std::floor(position_[axis] * unit_weight + 0.5)) - unit_weight / 2;
        cell.origin[axis] = from_center >> weight_bits;
        cell.fractions[axis] = static_cast<s32>(from_center & (unit_weight - 1));
    }
    return cell;
}

sample_footprint sampler::get_nearest_footprint() const noexcept {
    texel_index position{};
    for (unsigned axis = 0; axis < axis_count_; ++axis)
        position[axis] = static_cast<s64>(std::floor(position_[axis]));
    sample_footprint footprint;
    footprint.add_tap({apply_address_modes(position)});
    return footprint;
}

// The weight is split along z, then x, then y, and rounded at each step, so the parts always add up to
// `unit_weight`.
sample_footprint sampler::get_linear_footprint() const noexcept {
    filter_cell cell = find_enclosing_cell();
    for (unsigned axis = 0; axis < axis_count_; ++axis) {
        const bool is_past_edge = cell.origin[axis] < 0 || cell.origin[axis] >= get_size(axis) - 1;
        if (is_past_edge && get_address_mode(axis) == CU_TR_ADDRESS_MODE_CLAMP) cell.fractions[axis] = 0;
    }
    const auto get_tap_count = [&](unsigned axis) { return cell.fractions[axis] == 0 ? 1U : 2U; };
    sample_footprint footprint;
    const auto slice_weights = split_weight(unit_weight, cell.fractions[2]);
    for (unsigned z = 0; z < get_tap_count(2); ++z) {
        const auto column_weights = split_weight(slice_weights[z], cell.fractions[0]);
        for (unsigned x = 0; x < get_tap_count(0); ++x) {
            const auto row_weights = split_weight(column_weights[x], cell.fractions[1], x == 0);
            for (unsigned y = 0; y < get_tap_count(1); ++y)
                footprint.add_tap(
                    {apply_address_modes({cell.origin[0] + x, cell.origin[1] + y, cell.origin[2] + z}),
                     row_weights[y], z});
        }
    }
    return footprint;
}

sample_footprint sampler::get_gather_footprint() const noexcept {
    const texel_index origin = find_enclosing_cell().origin;
    sample_footprint footprint;
    for (const auto& [x, y] : {std::pair{0, 1}, {1, 1}, {1, 0}, {0, 0}})
        footprint.add_tap({apply_address_modes({origin[0] + x, origin[1] + y, 0})});
    return footprint;
}

}  // namespace custody::mock::ptx
