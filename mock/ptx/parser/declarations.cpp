#include "ptx/parser/declarations.hpp"

#include "common/string_format.hpp"

#include <algorithm>
#include <bit>

namespace custody::mock::ptx {
namespace {

constexpr std::uint64_t max_variable_size = std::uint64_t{1} << 40;

/// The element type of a variable, from its qualifiers. `alignment` is 0 if there is no `.align`.
struct element_type {
    type scalar = type::b8;
    std::uint64_t vector_length = 1;
    std::uint64_t alignment = 0;
};

element_type parse_qualifiers(lexer& tokens) {
    element_type element;
    bool has_type = false;
    bool describes_pointee = false;
    while (tokens.is_at_directive()) {
        const std::string_view directive = tokens.take_token();
        if (directive == ".align") {
            const std::uint64_t alignment = tokens.parse_unsigned(1 << 20);
            if (!std::has_single_bit(alignment))
                tokens.throw_error(concatenate("Alignment ", alignment, " is not a power of two"));
            if (!describes_pointee) element.alignment = alignment;
        } else if (directive == ".v2" || directive == ".v4") {
            element.vector_length = directive == ".v2" ? 2 : 4;
        } else if (directive == ".attribute") {
            tokens.skip_past(")");
        } else if (directive == ".ptr") {
            describes_pointee = true;
        } else if (const auto scalar =
                       directive.ends_with("ref") ? type::b64 : parse_type_name(directive.substr(1))) {
            element.scalar = *scalar;  // .texref, .samplerref and .surfref are opaque 64-bit handles.
            has_type = true;
        } else if (!describes_pointee || !parse_state_space(directive)) {
            tokens.throw_error("Unknown qualifier '" + std::string{directive} + "'");
        }
    }
    if (!has_type) tokens.throw_unexpected_token();
    return element;
}

/// Parses `name` or `generic(name)`, with an optional offset. Global and constant addresses are already
/// generic, so the two forms are equivalent.
relocation parse_address(lexer& tokens) {
    relocation address;
    address.symbol = tokens.parse_identifier();
    if (address.symbol == "generic" && tokens.accept_token("(")) {
        address.symbol = tokens.parse_identifier();
        tokens.expect_token(")");
    }
    if (tokens.accept_token("+") || tokens.peek_token() == "-") address.addend = tokens.parse_number().bits;
    return address;
}

void parse_initial_value(lexer& tokens, type scalar, variable& target) {
    const unsigned size = get_type_size(scalar);
    if (size > sizeof(std::uint64_t))
        tokens.throw_error(
            concatenate("A type of ", size, " bytes cannot have an initializer; the limit is 8 bytes"));
    std::optional<relocation> address;
    std::uint64_t bits = 0;
    if (!tokens.is_at_number() && tokens.peek_token() != "-") {
        address = parse_address(tokens);
    } else if (bits = convert_literal(tokens.parse_number(), scalar); bits != 0 && tokens.accept_token("(")) {
        address = parse_address(tokens);  // A mask such as 0xFF00(name) selects one byte of the address.
        address->shift = static_cast<unsigned>(std::countr_zero(bits));
        tokens.expect_token(")");
    }
    if (address) {
        address->offset = target.initial_bytes.size();
        address->size = size;
        target.relocations.push_back(*address);
    }
    target.initial_bytes.append(std::bit_cast<std::array<char, 8>>(bits).data(), size);
}

void parse_initializer(lexer& tokens, type scalar, variable& target) {
    std::size_t brace_depth = 0;
    do {
        while (tokens.accept_token("{")) ++brace_depth;
        if (tokens.peek_token() != "}") parse_initial_value(tokens, scalar, target);
        while (brace_depth > 0 && tokens.accept_token("}")) --brace_depth;
    } while (brace_depth > 0 && tokens.accept_token(","));
    if (brace_depth > 0) tokens.throw_unexpected_token();
    if (target.size == 0) target.size = target.initial_bytes.size();
    if (target.initial_bytes.size() > target.size) {
        tokens.throw_error(
            concatenate("The initializer of '", target.name, "' has ", target.initial_bytes.size(),
                        " bytes, which exceeds the variable's size of ", target.size, " bytes"));
    }
}

}  // namespace

std::optional<state_space> parse_state_space(std::string_view directive) noexcept {
    if (directive == ".global") return state_space::global;
    if (directive == ".const") return state_space::constant;
    if (directive == ".shared") return state_space::shared;
    if (directive == ".local") return state_space::local;
    if (directive == ".param") return state_space::param;
    return std::nullopt;
}

std::uint64_t convert_literal(const operand& literal, type value_type) noexcept {
    if (value_type == type::f32 && literal.kind == operand_kind::f64)
        return std::bit_cast<std::uint32_t>(static_cast<float>(std::bit_cast<double>(literal.bits)));
    if (value_type == type::f64 && literal.kind == operand_kind::f32)
        return std::bit_cast<std::uint64_t>(
            double{std::bit_cast<float>(static_cast<std::uint32_t>(literal.bits))});
    return literal.bits;
}

std::vector<variable> parse_variables(lexer& tokens, state_space space, bool is_list) {
    const element_type element = parse_qualifiers(tokens);
    std::vector<variable> variables;
    do {
        variable& declaration = variables.emplace_back();
        declaration.name = tokens.parse_identifier();
        declaration.space = space;
        declaration.size = get_type_size(element.scalar) * element.vector_length;
        declaration.alignment = std::max(element.alignment, declaration.size);
        while (tokens.accept_token("[")) {
            declaration.size *=
                tokens.peek_token() == "]"
                    ? 0
                    : tokens.parse_unsigned(max_variable_size / std::max<std::uint64_t>(declaration.size, 1));
            tokens.expect_token("]");
        }
        if (tokens.accept_token("=")) parse_initializer(tokens, element.scalar, declaration);
    } while (is_list && tokens.accept_token(","));
    if (is_list) tokens.expect_token(";");
    return variables;
}

}  // namespace custody::mock::ptx
