#pragma once

#include "ptx/execution/bytecode.hpp"

#include <array>
#include <bit>
#include <type_traits>

// Lane masks and per-lane register storage.
namespace custody::mock::ptx {

/// `lane_bits[lane]` is `1 << lane`. A loop that reads this table vectorizes; one that shifts by the lane
/// index does not.
alignas(64) inline constexpr auto lane_bits = [] {
    std::array<u32, warp_size> bits{};
    for (unsigned lane = 0; lane < warp_size; ++lane) bits[lane] = 1U << lane;
    return bits;
}();

template <class T>
using lane_array = std::array<T, warp_size>;

/// Iterates over the indices of the set bits of `mask`, lowest first:
/// `for (unsigned lane : set_bit_range{mask})`.
struct set_bit_range {
    lane_mask mask;

    set_bit_range begin() const noexcept { return *this; }
    static set_bit_range end() noexcept { return {0}; }
    unsigned operator*() const noexcept { return static_cast<unsigned>(std::countr_zero(mask)); }
    void operator++() noexcept { mask &= mask - 1; }
    bool operator==(const set_bit_range&) const = default;
};

/// Returns the index of the lowest set bit of `mask`.
inline unsigned get_first_lane(lane_mask mask) noexcept { return *set_bit_range{mask}; }

/// The word type in which one lane of a register stores a `T`.
template <class T>
using storage_type = std::conditional_t<(sizeof(T) > 4), u64, u32>;

/// Converts `value` to its register representation. Signed values are sign-extended, so they read the same
/// from a register of any width.
template <class T>
constexpr storage_type<T> to_storage(T value) noexcept {
    if constexpr (std::is_floating_point_v<T>) {
        return std::bit_cast<storage_type<T>>(value);
    } else {
        return static_cast<storage_type<T>>(value);
    }
}

/// Converts the register representation `bits` to a `T`.
template <class T>
constexpr T from_storage(storage_type<T> bits) noexcept {
    if constexpr (std::is_floating_point_v<T>) {
        return std::bit_cast<T>(bits);
    } else {
        return static_cast<T>(bits);
    }
}

/// Returns all ones if `lane` is in `mask`, and zero otherwise.
template <class Word = u32>
Word expand_mask_bit(lane_mask mask, unsigned lane) noexcept {
    return Word{0} - ((mask & lane_bits[lane]) != 0);
}

/// Copies a register of `Bytes` bytes in 32-byte chunks. Narrower stores would cause store-forwarding stalls
/// in the next handler that reads it.
template <std::size_t Bytes>
void copy_register(void* destination, const void* source) noexcept {
    using chunk [[gnu::vector_size(32), gnu::may_alias, gnu::aligned(1)]] = u64;
#pragma GCC unroll 32
    for (std::size_t i = 0; i < Bytes / sizeof(chunk); ++i)
        static_cast<chunk*>(destination)[i] = static_cast<const chunk*>(source)[i];
}

/// Copies the lanes in `mask`. Reads and writes every lane of `destination`, so that the loop vectorizes.
template <class Word>
void copy_lanes(Word* destination, const lane_array<Word>& source, lane_mask mask) noexcept {
    if (mask == all_lanes) [[likely]]
        return copy_register<sizeof source>(destination, source.data());
    for (unsigned i = 0; i < warp_size; ++i)
        destination[i] ^= (destination[i] ^ source[i]) & expand_mask_bit<Word>(mask, i);
}

#ifdef __x86_64__
template <op_handler PortableHandler>
[[gnu::target("avx2,fma,bmi,bmi2"), gnu::flatten]] void run_with_avx2(warp_state& warp, const micro_op& op) {
    PortableHandler(warp, op);
}

/// Returns `PortableHandler` compiled for AVX2 if this CPU supports it, and unchanged otherwise.
template <op_handler PortableHandler>
op_handler select_simd_handler() noexcept {
    const bool has_avx2 =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
    return has_avx2 ? run_with_avx2<PortableHandler> : PortableHandler;
}
#else
template <op_handler PortableHandler>
op_handler select_simd_handler() noexcept {
    return PortableHandler;
}
#endif

}  // namespace custody::mock::ptx
