#pragma once

#include <custody/detail/operands.hpp>
#include <custody/device/texture_object.hpp>
#include <custody/texture.hpp>

namespace custody {
template <class Struct>
class bundle;
}

namespace custody::detail {

/// A type that a kernel can take by value.
template <class T>
concept value_parameter = device_copyable<T> || std::is_same_v<T, bool> || std::is_enum_v<T>;

/// A buffer or view that can be passed for a parameter of type `Element*`.
template <class Argument, class Element>
concept memory_convertible_to = kernel_memory<Argument> &&
    (std::is_convertible_v<element_t<Argument>*, Element*>)&&(
        std::is_void_v<Element> || std::is_same_v<value_t<Argument>, std::remove_const_t<Element>>);

/// The `access_count` of a parameter type for which the number of accesses depends on the argument.
inline constexpr std::size_t dynamic_access_count = 1 << 16;

/// Describes how an argument is passed for a kernel parameter of type `Parameter`. Each specialization has:
/// - `access_count`: the number of memory accesses that an argument makes, or `dynamic_access_count`.
/// - `accepts<Argument>`: whether an `Argument` can be passed for the parameter.
/// - `lower_argument(argument, record_access)`: returns the value to pass to the driver, and calls
///   `record_access` with each memory access that the kernel makes through it.
template <class Parameter>
struct parameter_traits;

/// A by-value parameter accepts any argument that converts without narrowing.
template <value_parameter Value>
struct parameter_traits<Value> {
    static constexpr std::size_t access_count = 0;
    // List initialization rejects narrowing conversions.
    template <class Argument>
    static constexpr bool accepts = std::is_convertible_v<Argument, Value>&& requires(Argument&& argument) {
        Value{argument};
    };
    static Value lower_argument(auto& argument, auto& /*record_access*/) noexcept { return Value{argument}; }
};

/// Passes the access to `argument` to `record_access`, as a read if `Element` is const and otherwise as a
/// write. Returns the accessed region.
template <class Element>
region record_memory_access(const auto& argument, auto& record_access) {
    const region operand = private_access::get_region(argument);
    record_access(operand.get_access(access_kind_v<Element>));
    return operand;
}

/// A pointer parameter accepts a buffer or view. A pointer to a stored bundle also accesses the memory that
/// the bundle points to.
template <class T>
requires std::is_void_v<T> || device_copyable<std::remove_const_t<T>> ||
    view_aggregate<std::remove_const_t<T>>
struct parameter_traits<T*> {
    static constexpr std::size_t access_count =
        view_aggregate<std::remove_const_t<T>> ? dynamic_access_count : 1;
    template <class Argument>
    static constexpr bool accepts = [] {
        if constexpr (memory_convertible_to<Argument, T>)
            return access_count == dynamic_access_count || !view_aggregate<value_t<Argument>>;
        return false;
    }();
    static T* lower_argument(const auto& argument, auto& record_access) {
        const region operand = record_memory_access<T>(argument, record_access);
        if (access_count == dynamic_access_count && operand.memory != nullptr) {
            for (const retained_access& pointee : operand.memory->pointees) record_access(pointee.borrow());
        }
        return operand.get_pointer<T>();
    }
};

/// A buffer or view of `Element` that has the rank `Rank`. Rank 0 also matches rank 1, as one element.
template <class Argument, class Element, unsigned Rank>
concept memory_with_rank = memory_convertible_to<Argument, Element> &&
    (rank_v<Argument> == Rank || (rank_v<Argument> == 0 && Rank == 1));

/// A `span` parameter accepts a buffer or view of rank 0 or 1.
template <class T>
requires device_copyable<std::remove_const_t<T>>
struct parameter_traits<span<T>> {
    static constexpr std::size_t access_count = 1;
    template <class Argument>
    static constexpr bool accepts = memory_with_rank<Argument, T, 1>;
    static span<T> lower_argument(const auto& argument, auto& record_access) {
        const region operand = record_memory_access<T>(argument, record_access);
        return span<T>::unsafe_from(operand.get_pointer<T>(), operand.shape.row_bytes / sizeof(T));
    }
};

/// A `pitched_span` parameter accepts a buffer or view of the same rank.
template <class T, unsigned Rank>
requires device_copyable<std::remove_const_t<T>>
struct parameter_traits<pitched_span<T, Rank>> {
    static constexpr std::size_t access_count = 1;
    template <class Argument>
    static constexpr bool accepts = memory_with_rank<Argument, T, Rank>;
    static pitched_span<T, Rank> lower_argument(const auto& argument, auto& record_access) {
        const region operand = record_memory_access<T>(argument, record_access);
        return make_pitched_span<T, Rank>(operand.get_pointer<T>(), operand.shape);
    }
};

/// A `Handle` parameter accepts a `Sampler`, which is `texture` or `surface`. The kernel reads its storage if
/// `Texels` is const, and otherwise writes it.
template <class Handle, class Sampler, class Texels>
struct sampler_parameter_traits {
    static constexpr std::size_t access_count = 1;
    template <class Argument>
    static constexpr bool accepts = std::is_same_v<std::remove_cvref_t<Argument>, Sampler>;
    static Handle lower_argument(const Sampler& argument, auto& record_access) {
        record_memory_access<Texels>(argument, record_access);
        return {argument.unsafe_handle()};
    }
};
template <>
struct parameter_traits<texture_object> : sampler_parameter_traits<texture_object, texture, const void> {};
template <>
struct parameter_traits<surface_object> : sampler_parameter_traits<surface_object, surface, void> {};

/// A parameter that is a struct of views accepts a `bundle` of that struct.
template <view_aggregate Struct>
struct parameter_traits<Struct> {
    static constexpr std::size_t access_count = dynamic_access_count;
    template <class Argument>
    static constexpr bool accepts = std::is_same_v<std::remove_cvref_t<Argument>, bundle<Struct>>;
    static Struct lower_argument(const auto& argument, auto& record_access) {
        const auto& contents = *private_access::get_state(argument);
        for (const retained_access& member : contents.accesses) record_access(member.borrow());
        return contents.value;
    }
};

/// A type that can appear in the signature of a `kernel`.
template <class T>
concept kernel_parameter = requires {
    parameter_traits<T>::access_count;
};

/// Satisfied if an `Argument` can be passed for a kernel parameter of type `Parameter`.
template <class Argument, class Parameter>
concept argument_for = parameter_traits<Parameter>::template accepts<Argument>;

/// Returns the value to pass to the driver for `argument`, and appends its accesses to `retained`, which
/// keeps the memory alive. Used for arguments that are stored instead of launched immediately.
template <class Parameter>
Parameter lower_and_retain(auto& argument, retained_accesses& retained) {
    const auto record_access = [&](const access& memory_access) { retained.emplace_back(memory_access); };
    return parameter_traits<Parameter>::lower_argument(argument, record_access);
}

}  // namespace custody::detail
