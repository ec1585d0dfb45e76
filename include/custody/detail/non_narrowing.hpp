#pragma once

#include <limits>
#include <type_traits>

namespace custody::detail {

/// Deliberately not `constexpr` and never defined. Calling it during constant evaluation produces a compile
/// error that contains its name.
void value_is_not_representable_in_element_type();

/// A `Number` that is implicitly constructible only from a type that cannot narrow, or from a constant that
/// `Number` can represent. This is similar to the rule for list initialization.
template <class Number>
struct non_narrowing_number {
    /// True if `Number` can represent every value of type `Source`.
    template <class Source>
    static constexpr bool is_non_narrowing = requires(Source source) {
        Number{source};
    };

    // NOLINTBEGIN(google-explicit-constructor)
    constexpr non_narrowing_number() noexcept = default;

    template <class Source>
    requires is_non_narrowing<Source>
    constexpr non_narrowing_number(Source source) noexcept : value{source} {}

    template <class Source>
    requires(std::is_arithmetic_v<Source> &&
             !is_non_narrowing<Source>) consteval non_narrowing_number(Source constant) noexcept
        : value(static_cast<Number>(constant)) {
        if constexpr (std::is_floating_point_v<Source> && std::is_floating_point_v<Number>) {
            // A floating-point constant may be rounded, but a finite one must not overflow to infinity.
            const Source magnitude = constant < 0 ? -constant : constant;
            if (magnitude > std::numeric_limits<Number>::max() &&
                magnitude <= std::numeric_limits<Source>::max())
                value_is_not_representable_in_element_type();
        } else if (static_cast<Source>(value) != constant || (value > Number{}) != (constant > Source{})) {
            value_is_not_representable_in_element_type();
        }
    }

    constexpr operator const Number&() const noexcept { return value; }
    // NOLINTEND(google-explicit-constructor)

    Number value{};
};

/// A parameter type that accepts a `T`, and rejects narrowing conversions if `T` is arithmetic.
template <class T>
using non_narrowing = std::conditional_t<std::is_arithmetic_v<T>, non_narrowing_number<T>, T>;

}  // namespace custody::detail
