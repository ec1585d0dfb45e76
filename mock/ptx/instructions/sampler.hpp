#pragma once

#include "ptx/instructions/texel_format.hpp"

namespace custody::mock::ptx {

/// An (x, y, z) position in a texture or surface. The unit is texels, except that a surface's x is in bytes.
using texel_index = std::array<s64, 3>;

/// The texels that one sample reads, at most eight, and their weights.
class sample_footprint {
public:
    /// One texel of the footprint.
    struct tap {
        /// The texel's position, or `std::nullopt` for the border color.
        std::optional<texel_index> index;
        /// The texel's weight, where `unit_weight` represents 1.
        s32 weight = unit_weight;
        /// Selects one of the two slices that a 3D filter blends: 0 or 1.
        unsigned slice = 0;
    };

    void add_tap(const tap& new_tap) noexcept { taps_[tap_count_++] = new_tap; }
    /// Returns the taps. The span is valid for the lifetime of this object.
    std::span<const tap> get_taps() const noexcept { return {taps_.data(), tap_count_}; }

private:
    std::array<tap, 8> taps_;
    std::size_t tap_count_ = 0;
};

/// Maps floating-point coordinates to texels, applying the texture's address modes and the rounding of an
/// H100. A 1D texture is treated as a 2D texture of height 1.
class sampler {
public:
    /// @param texture Must outlive the sampler.
    /// @param coordinates In texels, or normalized if the texture has `CU_TRSF_NORMALIZED_COORDINATES`.
    /// @param offsets Added to the coordinates, in texels.
    sampler(const texture_descriptor& texture, const std::array<float, 3>& coordinates,
            const texel_index& offsets) noexcept;

    /// Returns the single texel that contains the coordinates.
    sample_footprint get_nearest_footprint() const noexcept;
    /// Returns the texels that linear filtering blends. Their weights add up to `unit_weight`.
    sample_footprint get_linear_footprint() const noexcept;
    /// Returns the four texels around the coordinates in a 2D texture, in the order of the results of `tld4`.
    sample_footprint get_gather_footprint() const noexcept;

private:
    /// The region between the centers of adjacent texels that contains the coordinates.
    struct filter_cell {
        /// The last texel whose center is at or before the coordinates.
        texel_index origin{};
        /// The distance from the center of `origin` to the coordinates, where `unit_weight` is one texel.
        std::array<s32, 3> fractions{};
    };

    s64 get_size(unsigned axis) const noexcept;
    CUaddress_mode get_address_mode(unsigned axis) const noexcept;
    double to_texel_units(unsigned axis, float coordinate) const noexcept;
    filter_cell find_enclosing_cell() const noexcept;
    /// Wraps, mirrors or clamps `position` into the texture. Returns `std::nullopt` for the border color.
    std::optional<texel_index> apply_address_modes(texel_index position) const noexcept;

    const texture_descriptor& texture_;
    unsigned axis_count_;
    /// The coordinates in texels, including the offsets.
    std::array<double, 3> position_{};
};

}  // namespace custody::mock::ptx
