#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace custody::detail {

/// Returns the C++ spelling of a mangled symbol or type, without `restrict`, `volatile` and anonymous
/// namespaces. Returns `mangled` itself if it is not a mangled name.
std::string demangle(const char* mangled);

/// The symbol of a kernel or variable, with the name and parameter types that it encodes.
struct symbol_name {
    explicit symbol_name(std::string mangled);

    /// Returns true if `query` is the symbol or the fully qualified name. Spaces are ignored.
    bool is_exact_match(std::string_view query) const;
    /// Returns true if `query` is the qualified name without some leading namespaces, without its template
    /// arguments, or without their integer suffixes.
    bool is_abbreviated_match(std::string_view query) const;
    /// Returns true if `type_name`, an element of `parameter_types`, is looked up or computed from a template
    /// argument, such as `traits<T>::sum`. The symbol then does not identify the actual type.
    bool is_dependent_type(std::string_view type_name) const;

    std::string symbol;
    /// The demangled name with its namespaces and template arguments, but no return type or parameters.
    std::string qualified_name;
    /// The demangled parameter types. Absent for a variable, and for a kernel with C linkage.
    std::optional<std::vector<std::string>> parameter_types;
};

/// Returns true if `symbol` is one of the strings, tables and tag objects that the compiler and the CUDA
/// Toolkit's headers define in global memory and never write.
bool is_toolkit_constant(std::string_view symbol);

/// Returns the symbol of the variable named `qualified_name`.
std::string mangle_variable_name(std::string_view qualified_name);

}  // namespace custody::detail
