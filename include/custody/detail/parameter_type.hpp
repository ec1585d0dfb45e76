#pragma once

#include <custody/device/texture_object.hpp>

#include <type_traits>
#include <typeinfo>
#include <utility>

namespace custody::detail {

/// The compile-time properties of a kernel parameter's type, which are validated against the image.
struct parameter_type {
    std::size_t size;
    std::size_t alignment;
    /// The mangled name of the type or, for a pointer, of the pointee type. Null for a class or enumeration
    /// if RTTI is disabled.
    const char* mangled_name;
    bool is_pointer;
    bool points_to_const;
    /// True for a texture or surface object, which the kernel may also declare as a 64-bit integer.
    bool is_handle;
};

/// Returns the Itanium ABI mangled name of `T`. If RTTI is disabled, returns null unless `T` is a built-in
/// type.
template <class T>
const char* get_mangled_type_name() noexcept {
#ifdef __cpp_rtti
    return typeid(T).name();
#else
    const std::pair<bool, const char*> builtin_types[] = {{std::is_same_v<T, void>, "v"},
                                                          {std::is_same_v<T, bool>, "b"},
                                                          {std::is_same_v<T, char>, "c"},
                                                          {std::is_same_v<T, signed char>, "a"},
                                                          {std::is_same_v<T, unsigned char>, "h"},
                                                          {std::is_same_v<T, short>, "s"},
                                                          {std::is_same_v<T, unsigned short>, "t"},
                                                          {std::is_same_v<T, int>, "i"},
                                                          {std::is_same_v<T, unsigned>, "j"},
                                                          {std::is_same_v<T, long>, "l"},
                                                          {std::is_same_v<T, unsigned long>, "m"},
                                                          {std::is_same_v<T, long long>, "x"},
                                                          {std::is_same_v<T, unsigned long long>, "y"},
                                                          {std::is_same_v<T, float>, "f"},
                                                          {std::is_same_v<T, double>, "d"}};
    for (const auto& [matches, mangled_name] : builtin_types)
        if (matches) return mangled_name;
    return nullptr;
#endif
}

/// Returns the description of the type `Parameter`.
template <class Parameter>
parameter_type describe_parameter() noexcept {
    using value_type = std::remove_pointer_t<Parameter>;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): for a pointer, the size of the pointer itself is intended
    return {sizeof(Parameter),
            alignof(Parameter),
            get_mangled_type_name<std::remove_const_t<value_type>>(),
            std::is_pointer_v<Parameter>,
            std::is_const_v<value_type>,
            std::is_same_v<Parameter, texture_object> || std::is_same_v<Parameter, surface_object>};
}

}  // namespace custody::detail
