#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <type_traits>

namespace custody {

/// Opts a type in to being stored in a buffer and passed to a kernel. Specialize it as true for a class that
/// holds no pointers, and for which every bit pattern is a valid value:
///
///     template <> inline constexpr bool custody::enable_device_copy<particle> = true;
///
/// It is already true for arithmetic types other than `bool` and `long double`, complex numbers, enumerations
/// with a fixed underlying type, `std::array`s of enabled types, `__half`, `__nv_bfloat16` and their pairs,
/// CUDA's vector types with elements of up to 32 bits, `double2` and `double3`.
template <class T>
inline constexpr bool enable_device_copy =
    std::is_arithmetic_v<T> && !std::is_same_v<T, bool> && !std::is_same_v<T, long double>;

namespace detail {
/// An enumeration with a fixed underlying type. Only such an enumeration can represent every value of that
/// type, and only it can be list-initialized from one.
template <class T>
concept fixed_type_enum = std::is_enum_v<T> && requires(std::underlying_type_t<T> value) {
    T{value};
};

/// Matches `std::complex` and its Thrust and libcu++ counterparts, without including their headers.
template <class T>
concept complex_number = requires(const T& number) {
    { number.real() } -> std::same_as<typename T::value_type>;
    { number.imag() } -> std::same_as<typename T::value_type>;
}
&&sizeof(T) == 2 * sizeof(typename T::value_type);
}  // namespace detail

/// Enables an enumeration with a fixed underlying type if that type is enabled.
template <detail::fixed_type_enum T>
inline constexpr bool enable_device_copy<T> = enable_device_copy<std::underlying_type_t<T>>;

/// Enables a complex number if its component type is enabled.
template <detail::complex_number T>
inline constexpr bool enable_device_copy<T> = enable_device_copy<typename T::value_type>;

/// Enables a `std::array` if its element type is enabled.
template <class T, std::size_t N>
inline constexpr bool enable_device_copy<std::array<T, N>> = enable_device_copy<T>;

namespace detail {
/// True if copying the bytes of a `T` is equivalent to copying the object.
template <class T>
inline constexpr bool is_bytewise_copyable = std::is_trivially_copyable_v<T>;
}  // namespace detail

/// A type that can be the element type of a buffer: it has the same meaning on the host and on the device,
/// and any bytes that the device writes form a valid object. See `enable_device_copy`.
template <class T>
concept device_copyable = enable_device_copy<T> && detail::is_bytewise_copyable<T> && !std::is_const_v<T>;

/// Opts a struct in to `bundle`. Specialize it as true for a trivially copyable aggregate whose members are
/// spans, pointers and values.
template <class T>
inline constexpr bool holds_views = false;

namespace detail {

/// A struct that has opted in through `holds_views` and meets its requirements.
template <class T>
concept view_aggregate =
    holds_views<T> && !enable_device_copy<T> && std::is_aggregate_v<T> && std::is_trivially_copyable_v<T>;

/// True for CUDA's vector types, such as `float4`.
template <class T>
inline constexpr bool is_cuda_vector = false;

}  // namespace detail
}  // namespace custody

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA defines these names
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
// NOLINTEND(bugprone-reserved-identifier)

// Opts in CUDA's 16-bit floating-point types and their pairs.
template <>
inline constexpr bool custody::enable_device_copy<__half> = true;
template <>
inline constexpr bool custody::enable_device_copy<__nv_bfloat16> = true;
template <>
inline constexpr bool custody::enable_device_copy<__half2> = true;
template <>
inline constexpr bool custody::enable_device_copy<__nv_bfloat162> = true;
// These types have user-provided copy constructors, but those only copy the bytes.
template <>
inline constexpr bool custody::detail::is_bytewise_copyable<__half2> = true;
template <>
inline constexpr bool custody::detail::is_bytewise_copyable<__nv_bfloat162> = true;

// Opts in CUDA's vector types through forward declarations, so that their header is not required.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CUSTODY_DETAIL_VECTOR(type)                                 \
    struct type;                                                    \
    template <>                                                     \
    inline constexpr bool custody::enable_device_copy<type> = true; \
    template <>                                                     \
    inline constexpr bool custody::detail::is_cuda_vector<type> = true;
// NOLINTEND(bugprone-macro-parentheses)
#define CUSTODY_DETAIL_VECTORS(scalar) \
    CUSTODY_DETAIL_VECTOR(scalar##2) CUSTODY_DETAIL_VECTOR(scalar##3) CUSTODY_DETAIL_VECTOR(scalar##4)
CUSTODY_DETAIL_VECTORS(char)
CUSTODY_DETAIL_VECTORS(uchar)
CUSTODY_DETAIL_VECTORS(short)
CUSTODY_DETAIL_VECTORS(ushort)
CUSTODY_DETAIL_VECTORS(int)
CUSTODY_DETAIL_VECTORS(uint)
CUSTODY_DETAIL_VECTORS(float)
CUSTODY_DETAIL_VECTOR(double2)
CUSTODY_DETAIL_VECTOR(double3)
#undef CUSTODY_DETAIL_VECTORS
#undef CUSTODY_DETAIL_VECTOR
