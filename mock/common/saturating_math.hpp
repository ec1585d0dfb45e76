#pragma once

#include <algorithm>
#include <cstdint>

namespace custody::mock {

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) noexcept {
    return (value + multiple - 1) / multiple * multiple;
}

/// Returns `a * b`, or `UINT64_MAX` on overflow. No allocation has that size, so a caller-supplied size that
/// overflows fails the next bounds check.
constexpr std::uint64_t saturating_multiply(std::uint64_t a, std::uint64_t b) noexcept {
    return b != 0 && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}

/// Returns `a + b`, or `UINT64_MAX` on overflow.
constexpr std::uint64_t saturating_add(std::uint64_t a, std::uint64_t b) noexcept {
    return a + std::min(b, UINT64_MAX - a);
}

}  // namespace custody::mock
