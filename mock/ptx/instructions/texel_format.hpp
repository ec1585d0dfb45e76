#pragma once

#include "ptx/execution/bytecode.hpp"
#include "ptx/execution/memory.hpp"

#include <span>

namespace custody::mock::ptx {

/// The four channels of a texel, either raw (the stored bits, zero-extended) or converted to the values that
/// a kernel receives.
using texel = std::array<u32, 4>;

/// Filter fractions and weights are fixed-point numbers with this many fractional bits.
inline constexpr int weight_bits = 8;
/// The fixed-point representation of 1.
inline constexpr s32 unit_weight = 1 << weight_bits;

/// One input of a linear filter. A NaN propagates to the result even if its weight has rounded to 0.
struct weighted_texel {
    texel raw;
    s32 weight;
    /// Selects one of the two slices that a 3D filter blends: 0 or 1.
    unsigned slice;
};

/// Converts and filters the stored bytes of a texture as a texture unit does. The arithmetic reproduces
/// results recorded on an H100.
class texel_format {
public:
    /// Returns the format of `texture`, or `std::nullopt` if its channels are not 8-, 16- or 32-bit integers
    /// or 16- or 32-bit floats.
    static std::optional<texel_format> from_descriptor(const texture_descriptor& texture) noexcept;

    /// Returns the size of one stored texel in bytes.
    u32 get_texel_size() const noexcept { return channel_count_ * channel_bits_ / 8; }
    /// Returns true if a kernel receives floating-point values. Only such a texture can be filtered.
    bool is_read_as_float() const noexcept { return is_float_ || is_normalized_; }

    /// Returns the raw texel in the `get_texel_size()` bytes at `source`.
    texel load_texel(const std::byte* source) const noexcept;
    /// Returns the border color of `sampling` as a raw texel, and therefore with the precision of this
    /// format.
    texel get_border_texel(const CUDA_TEXTURE_DESC& sampling) const noexcept;
    /// Converts `raw` to the values that a kernel receives. A channel that the format lacks is 0.
    texel convert_texel(const texel& raw) const noexcept;
    /// Returns the values that a kernel receives for the weighted sum of `taps`. Requires
    /// `is_read_as_float()`.
    texel blend_texels(std::span<const weighted_texel> taps) const noexcept;

private:
    texel_format(const texture_descriptor& texture, u32 channel_bits, bool is_signed, bool is_float) noexcept;

    template <class Compute>
    texel compute_channels(Compute compute) const noexcept;
    /// Sign-extends `raw` if the format is signed.
    s32 decode_integer(u32 raw) const noexcept;
    u32 encode_border_channel(float color) const noexcept;
    u32 convert_channel(u32 raw) const noexcept;
    u32 blend_normalized(std::span<const weighted_texel> taps, unsigned channel) const noexcept;
    u32 blend_floats(std::span<const weighted_texel> taps, unsigned channel) const noexcept;

    u32 channel_count_;
    u32 channel_bits_;
    bool is_signed_;
    bool is_float_;
    /// True if integers are read as floats in [0, 1] or [-1, 1].
    bool is_normalized_;
};

}  // namespace custody::mock::ptx
