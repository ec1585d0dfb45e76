#pragma once

#include <custody/detail/operands.hpp>
#include <custody/texel.hpp>

namespace custody {

/// What a texture fetch returns for an out-of-range coordinate.
enum class address_mode : std::uint8_t {
    /// The nearest edge texel.
    clamp = CU_TR_ADDRESS_MODE_CLAMP,
    /// `texture_options::border_color`.
    border = CU_TR_ADDRESS_MODE_BORDER,
    /// The texture repeats. Requires `texture_options::normalized_coordinates`.
    wrap = CU_TR_ADDRESS_MODE_WRAP,
    /// The texture repeats, with every other repetition mirrored. Requires
    /// `texture_options::normalized_coordinates`.
    mirror = CU_TR_ADDRESS_MODE_MIRROR,
};

/// The address mode of each axis of a texture.
struct address_modes {
    /// Uses the mode `every_axis` for all three axes.
    // NOLINTNEXTLINE(google-explicit-constructor): allows `.addressing = address_mode::border`
    constexpr address_modes(address_mode every_axis = address_mode::clamp) noexcept
        : axes{every_axis, every_axis, every_axis} {}

    /// Uses a separate mode for each axis.
    constexpr address_modes(address_mode x, address_mode y, address_mode z = address_mode::clamp) noexcept
        : axes{x, y, z} {}

    /// The modes of the x, y and z axes.
    std::array<address_mode, 3> axes;
};

/// How a texture fetch computes a value between texels.
enum class filter_mode : std::uint8_t {
    /// Returns the nearest texel.
    nearest = CU_TR_FILTER_MODE_POINT,
    /// Interpolates linearly. Requires floating-point texels or `texture_options::normalized_values`.
    linear = CU_TR_FILTER_MODE_LINEAR,
};

/// Sampling options for `texture::over`.
struct texture_options {
    /// What a fetch returns for an out-of-range coordinate.
    address_modes addressing{};
    /// How a fetch computes a value between texels.
    filter_mode filter = filter_mode::nearest;
    /// If true, coordinates range from 0 to 1 instead of from 0 to the size in texels.
    bool normalized_coordinates = false;
    /// If true, 8-bit and 16-bit integer channels are read as floats in [0, 1] if unsigned, or in [-1, 1] if
    /// signed. Not valid for other channel types.
    bool normalized_values = false;
    /// The value of each channel that the kernel reads for `address_mode::border`. If the texels are read as
    /// integers, each value must be an integer that the channel type can represent.
    std::array<double, 4> border_color{};
};

namespace detail {

/// The common base of `texture` and `surface`: a driver handle, and the memory that a launch accesses through
/// it.
class sampler : public owner {
public:
    /// Returns the `CUtexObject` or `CUsurfObject` without transferring ownership, or 0 if the object is
    /// closed.
    unsigned long long unsafe_handle() const noexcept;

protected:
    friend private_access;
    sampler() noexcept = default;
    explicit sampler(std::shared_ptr<object_state> state) noexcept : owner(std::move(state)) {}

    /// Returns the underlying memory, with this object as its keep-alive reference.
    detail::region get_region() const noexcept;
};

}  // namespace detail

/// A texture object, which gives kernels sampled, read-only access to memory and keeps that memory alive.
/// Pass it for a `texture_object` parameter; the launch counts as reading the memory.
class texture : public detail::sampler {
public:
    /// Constructs a closed texture.
    texture() noexcept = default;

    /// Creates a texture over `storage`, which is a whole CUDA array, or device or managed memory of rank 1
    /// or 2. Rank-1 memory other than an array is read with `tex1Dfetch`, and requires the default
    /// addressing, filter and coordinates.
    ///
    /// Does not block. Fails with `errc::invalid_argument`, naming the cause, if `storage` is empty, is part
    /// of an array, is misaligned or exceeds a device limit, or if `options` is invalid for its element type.
    template <detail::tracked_memory Memory>
    static result<texture> over(const Memory& storage, const texture_options& options = {},
                                call_site site = {}) noexcept {
        static_assert(texel<detail::value_t<Memory>>,
                      "the element type of a texture must have a texel format; see custody::texel_format_of");
        static_assert(detail::space_v<Memory> == memory_space::array ||
                          (detail::kernel_memory<Memory> && detail::rank_v<Memory> <= 2),
                      "storage must be a CUDA array, or device or managed memory of rank 1 or 2");
        return create(detail::private_access::get_region(storage), detail::rank_v<Memory>,
                      texel_format_of<detail::value_t<Memory>>, sizeof(detail::value_t<Memory>), options,
                      site);
    }

private:
    using sampler::sampler;
    static result<texture> create(const detail::region& storage, unsigned rank, texel_format format,
                                  std::size_t element_bytes, const texture_options& options,
                                  call_site site) noexcept;
};

/// A surface object, which gives kernels read and write access to a CUDA array and keeps that array alive.
/// Pass it for a `surface_object` parameter; the launch counts as writing the array.
class surface : public detail::sampler {
public:
    /// Constructs a closed surface.
    surface() noexcept = default;

    /// Creates a surface over the whole array `storage`. Does not block. Fails with `errc::invalid_argument`
    /// if the array is empty.
    template <class T, unsigned Rank>
    static result<surface> over(array_buffer<T, Rank>& storage, call_site site = {}) noexcept {
        return create(detail::private_access::get_region(storage), site);
    }

private:
    using sampler::sampler;
    static result<surface> create(const detail::region& storage, call_site site) noexcept;
};

}  // namespace custody
