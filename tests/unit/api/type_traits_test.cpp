// Compile-time checks of the copy, conversion and kernel-argument rules of the public types.
#include <custody/custody.hpp>

#include <array>
#include <string>
#include <type_traits>

namespace custody::testing {
namespace {

enum enum_without_fixed_type { only_enumerator };

template <class Argument, class Parameter>
constexpr bool is_valid_argument = detail::argument_for<Argument, Parameter>;

// Owners are move-only.
static_assert(!std::is_copy_constructible_v<buffer<int>> && std::is_nothrow_move_assignable_v<buffer<int>>);
static_assert(!std::is_copy_constructible_v<stream> && !std::is_copy_constructible_v<context>);

// A conversion never removes const, and never turns a view into an owner.
static_assert(std::is_convertible_v<device_view<int>, device_view<const int>>);
static_assert(!std::is_convertible_v<device_view<const int>, device_view<int>>);
static_assert(!std::is_convertible_v<const buffer<int>&, device_view<int>>);
static_assert(!std::is_constructible_v<buffer<int>, device_view<int>>);

static_assert(device_copyable<std::byte> && device_copyable<std::array<float, 3>>);
static_assert(!device_copyable<bool> && !device_copyable<int*> && !device_copyable<std::string> &&
              !device_copyable<enum_without_fixed_type>);

// A pointer parameter takes device memory of the same element type, and a scalar parameter takes no narrowing
// conversion.
static_assert(is_valid_argument<buffer<int>&, int*> && is_valid_argument<const buffer<int>&, const int*> &&
              is_valid_argument<device_view<int>, void*>);
static_assert(!is_valid_argument<const buffer<int>&, int*> && !is_valid_argument<buffer<int>&, float*> &&
              !is_valid_argument<host_buffer<int>&, int*> && !is_valid_argument<int*, int*>);
static_assert(is_valid_argument<float, double> && is_valid_argument<unsigned, std::size_t> &&
              !is_valid_argument<double, float> && !is_valid_argument<int, std::size_t>);

}  // namespace
}  // namespace custody::testing
