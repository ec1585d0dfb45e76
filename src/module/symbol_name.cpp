#include "module/symbol_name.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <utility>

namespace custody::detail {
namespace {

bool is_identifier_character(char character) noexcept {
    return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

/// Erases each occurrence of `substring` from `text`, except where it is only the prefix of a longer
/// identifier.
void erase_all(std::string& text, std::string_view substring) {
    for (std::size_t position = 0; (position = text.find(substring, position)) != std::string::npos;) {
        if (is_identifier_character(substring.back()) &&
            is_identifier_character(text[position + substring.size()])) {
            position += substring.size();
        } else {
            text.erase(position, substring.size());
        }
    }
}

std::string remove_spaces(std::string_view text) {
    std::string stripped{text};
    std::erase(stripped, ' ');
    return stripped;
}

/// Returns `name` without the parts that users usually omit: spaces, `int` after `unsigned`, and integer
/// suffixes.
std::string normalize_name(std::string_view name) {
    std::string normalized;
    for (std::string_view previous_token, token; !name.empty(); name.remove_prefix(token.size())) {
        token = {name.begin(),
                 std::max(std::ranges::find_if_not(name, is_identifier_character), name.begin() + 1)};
        if (token == " " || (std::exchange(previous_token, token) == "unsigned" && token == "int")) continue;
        const bool is_number = token.front() >= '0' && token.front() <= '9';
        normalized += is_number ? token.substr(0, token.find_first_of("uUlL")) : token;
    }
    return normalized;
}

/// Returns true if `text[position]` is part of a binary operator. The demangler parenthesizes the operands,
/// as in `(a)<<(b)`.
bool is_in_operator(std::string_view text, std::size_t position) noexcept {
    constexpr std::string_view operator_characters = "+-*/%&|^<>=!?";
    const std::size_t before = text.find_last_not_of(operator_characters, position);
    const std::size_t after = text.find_first_not_of(operator_characters, position);
    return before < position && after != std::string::npos && text[before] == ')' && text[after] == '(';
}

bool has_expression(std::string_view text) noexcept {
    for (std::size_t position = 0; position < text.size(); ++position) {
        if (is_in_operator(text, position)) return true;
    }
    constexpr std::array<std::string_view, 5> unary_operators{"sizeof (", "alignof (", "-(", "!(", "~("};
    return std::ranges::any_of(unary_operators,
                               [&](auto prefix) { return text.find(prefix) != std::string_view::npos; });
}

/// Returns the position of the last `delimiter` in `text` that is not nested in parentheses or angle
/// brackets, or `npos`.
std::size_t rfind_outside_brackets(std::string_view text, char delimiter) noexcept {
    int parenthesis_depth = 0;
    int angle_bracket_depth = 0;
    for (std::size_t position = text.size(); position-- > 0;) {
        const char character = text[position];
        parenthesis_depth += character == ')' ? 1 : character == '(' ? -1 : 0;
        if (parenthesis_depth == 0 && !is_in_operator(text, position))
            angle_bracket_depth += character == '>' ? 1 : character == '<' ? -1 : 0;
        if (parenthesis_depth == 0 && angle_bracket_depth == 0 && character == delimiter) return position;
    }
    return std::string::npos;
}

/// Splits a demangled parameter or template argument list at its top-level commas.
std::vector<std::string> split_argument_list(std::string_view list) {
    std::vector<std::string> reversed_arguments;
    while (!list.empty()) {
        const std::size_t comma = rfind_outside_brackets(list, ',');
        reversed_arguments.emplace_back(list.substr(comma == std::string::npos ? 0 : comma + 2));
        list = list.substr(0, comma == std::string::npos ? 0 : comma);
    }
    return {reversed_arguments.rbegin(), reversed_arguments.rend()};
}

}  // namespace

std::string demangle(const char* mangled) {
    const auto free_text = [](char* text) { std::free(text); };
    const std::unique_ptr<char, decltype(free_text)> text{
        abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), free_text};
    std::string demangled = text ? text.get() : mangled;
    // These do not affect how a parameter is passed, and host code cannot reproduce the spelling in the
    // kernel's source file.
    erase_all(demangled, "(anonymous namespace)::");
    erase_all(demangled, " restrict");
    erase_all(demangled, " volatile");
    return demangled;
}

symbol_name::symbol_name(std::string mangled) : symbol(std::move(mangled)), qualified_name(symbol) {
    if (!symbol.starts_with("_Z")) return;
    qualified_name = demangle(symbol.c_str());
    const std::size_t open_position =
        qualified_name.ends_with(')') ? rfind_outside_brackets(qualified_name, '(') : std::string::npos;
    if (open_position == std::string::npos) return;
    parameter_types = split_argument_list(std::string_view{qualified_name}.substr(
        open_position + 1, qualified_name.size() - open_position - 2));
    qualified_name.erase(open_position);
    // The demangled name of a function template starts with its return type.
    qualified_name.erase(0, rfind_outside_brackets(qualified_name, ' ') + 1);
}

bool symbol_name::is_exact_match(std::string_view query) const {
    return query == symbol ||
           remove_spaces(query.substr(query.starts_with("::") ? 2 : 0)) == remove_spaces(qualified_name);
}

bool symbol_name::is_abbreviated_match(std::string_view query) const {
    const std::string suffix = "::" + normalize_name(query);
    const std::string full_name = "::" + normalize_name(qualified_name);
    return full_name.ends_with(suffix) ||
           (full_name.ends_with('>') &&
            full_name.substr(0, rfind_outside_brackets(full_name, '<')).ends_with(suffix));
}

bool symbol_name::is_dependent_type(std::string_view type_name) const {
    if (!qualified_name.ends_with('>')) return false;
    if (type_name.starts_with("decltype") || type_name.find(">::") != std::string::npos ||
        has_expression(type_name))
        return true;
    const std::size_t open_position = rfind_outside_brackets(qualified_name, '<');
    return std::ranges::any_of(
        split_argument_list(
            qualified_name.substr(open_position + 1, qualified_name.size() - open_position - 2)),
        [&](const std::string& argument) { return type_name.starts_with(argument + "::"); });
}

bool is_toolkit_constant(std::string_view symbol) {
    constexpr std::array<std::string_view, 6> prefixes{"$str", "__unnamed_",      "__cudart_",
                                                       "_ZTV", "precalc_xorwow_", "mrg32k3aM"};
    if (std::ranges::any_of(prefixes, [&](auto prefix) { return symbol.starts_with(prefix); })) return true;
    // nvcc puts a symbol with internal linkage in an _INTERNAL_ namespace that is named after its source
    // file.
    std::string name = symbol.starts_with("_ZN") ? demangle(std::string{symbol}.c_str()) : "";
    if (name.starts_with("_INTERNAL_")) name.erase(0, name.find("::") + 2);
    return name.starts_with("cuda::std::") || name.starts_with("thrust::THRUST_");
}

std::string mangle_variable_name(std::string_view qualified_name) {
    if (qualified_name.starts_with("::")) qualified_name.remove_prefix(2);
    if (qualified_name.find("::") == std::string::npos) return std::string{qualified_name};
    std::string symbol = "_ZN";
    for (std::size_t end = 0; end != std::string::npos;
         qualified_name.remove_prefix(end == std::string::npos ? 0 : end + 2)) {
        end = qualified_name.find("::");
        const std::string_view component = qualified_name.substr(0, end);
        symbol.append(std::to_string(component.size())).append(component);
    }
    return symbol + 'E';
}

}  // namespace custody::detail
