#pragma once

#include <array>
#include <concepts>
#include <cstddef>

namespace custody {

/// A size or a position in elements, with the fastest-varying axis first: `{width, height, depth}`.
template <unsigned Rank>
struct extent {
    static_assert(Rank <= 3, "Rank must be between 0 and 3");

    /// Constructs an extent from one integer for each axis. A negative value wraps to a size that is too
    /// large for any operation to accept.
    template <std::integral... Sizes>
    requires(sizeof...(Sizes) == Rank)
        // NOLINTNEXTLINE(google-explicit-constructor): an integer converts to a rank-1 extent
        constexpr extent(Sizes... sizes) noexcept
        : axes{static_cast<std::size_t>(sizes)...} {}

    /// Returns the size of the first axis, or 1 if `Rank` is 0.
    constexpr std::size_t width() const noexcept { return to_size3(1)[0]; }

    /// Returns the size of the second axis, or 1 if `Rank` is less than 2.
    constexpr std::size_t height() const noexcept { return to_size3(1)[1]; }

    /// Returns the size of the third axis, or 1 if `Rank` is less than 3.
    constexpr std::size_t depth() const noexcept { return to_size3(1)[2]; }

    /// Returns three values, using `padding_value` for the axes beyond `Rank`.
    constexpr std::array<std::size_t, 3> to_size3(std::size_t padding_value) const noexcept {
        std::array sizes{padding_value, padding_value, padding_value};
        for (unsigned axis = 0; axis != Rank; ++axis) sizes[axis] = axes[axis];
        return sizes;
    }

    /// Compares all axes.
    friend constexpr bool operator==(const extent&, const extent&) = default;

    /// The value for each axis, fastest-varying first.
    std::array<std::size_t, Rank> axes;
};

/// Deduces the rank from the number of arguments.
template <class... Sizes>
extent(Sizes...) -> extent<sizeof...(Sizes)>;

}  // namespace custody
