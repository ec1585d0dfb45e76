#include "ptx/parser/parser.hpp"

#include "common/string_format.hpp"
#include "ptx/parser/declarations.hpp"
#include "ptx/parser/function_parser.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <set>

namespace custody::mock::ptx {
namespace {

unsigned parse_version(lexer& tokens) {
    tokens.expect_token(".version");
    const operand number = tokens.parse_number();
    const auto value = std::bit_cast<double>(number.bits);
    if (number.kind != operand_kind::f64 || !(value >= 1 && value < 1000))
        tokens.throw_error("Malformed .version: expected major.minor, with a major version from 1 to 999");
    return static_cast<unsigned>(std::lround(value * 10));
}

void parse_target(lexer& tokens, translation_unit& unit) {
    tokens.expect_token(".target");
    do {
        const std::string_view target = tokens.parse_identifier();
        if (!target.starts_with("sm_") && !target.starts_with("compute_")) continue;
        std::from_chars(target.begin() + target.find('_') + 1, target.end(), unit.architecture);
        unit.is_architecture_specific = target.ends_with('a');
    } while (tokens.accept_token(","));
    if (unit.architecture == 0) tokens.throw_error("Missing target architecture");
    if (!tokens.accept_token(".address_size")) return;
    if (const std::uint64_t address_size = tokens.parse_unsigned(); address_size != 64)
        tokens.throw_error(concatenate("Unsupported .address_size ", address_size, ": expected 64"));
}

linkage parse_linkage(lexer& tokens) {
    if (tokens.accept_token(".extern")) return linkage::external;
    if (tokens.accept_token(".visible")) return linkage::visible;
    if (tokens.accept_token(".weak") || tokens.accept_token(".common")) return linkage::weak;
    return linkage::internal;
}

void parse_declaration(lexer& tokens, translation_unit& unit) {
    const linkage visibility = parse_linkage(tokens);
    if (const bool is_kernel = tokens.accept_token(".entry"); is_kernel || tokens.accept_token(".func")) {
        unit.functions.push_back(parse_function(tokens, is_kernel));
        unit.functions.back().visibility = visibility;
        return;
    }
    const auto space = parse_state_space(tokens.peek_token());
    if (!space || *space == state_space::param || *space == state_space::local)
        tokens.throw_unexpected_token();
    tokens.take_token();
    for (variable& declared : parse_variables(tokens, *space, true)) {
        declared.visibility = visibility;
        unit.variables.push_back(std::move(declared));
    }
}

/// Decodes the escapes that the compiler writes for non-ASCII bytes: a backslash and three octal digits.
std::string unescape_string(std::string_view escaped) {
    std::string bytes;
    for (std::size_t offset = 0; offset < escaped.size(); ++offset) {
        const std::string_view digits = escaped.substr(offset + 1, 3);
        unsigned char byte = 0;
        const bool is_escape =
            escaped[offset] == '\\' && digits.size() == 3 &&
            std::from_chars(digits.data(), digits.data() + 3, byte, 8).ptr == digits.data() + 3;
        bytes += is_escape ? static_cast<char>(byte) : escaped[offset];
        offset += is_escape ? 3 : 0;
    }
    return bytes;
}

void parse_top_level_statement(lexer& tokens, translation_unit& unit) {
    if (tokens.accept_token(".file")) {
        const auto index = static_cast<unsigned>(tokens.parse_unsigned());
        if (!tokens.peek_token().starts_with('"')) tokens.throw_unexpected_token();
        const std::string_view quoted = tokens.take_token();
        unit.files[index] = unescape_string(quoted.substr(1, quoted.size() - 2));
        while (tokens.accept_token(",")) tokens.parse_number();
    } else if (tokens.accept_token(".section")) {
        tokens.skip_past("}");
    } else if (tokens.accept_token(".pragma")) {
        tokens.skip_past(";");
    } else if (tokens.accept_token(".alias")) {
        const std::string_view alias = tokens.parse_identifier();
        tokens.expect_token(",");
        unit.aliases[alias] = tokens.parse_identifier();
        tokens.expect_token(";");
    } else {
        parse_declaration(tokens, unit);
    }
}

/// Returns true if the undeclared `name` may be a special register, or a selector in a video instruction.
bool is_predefined(std::string_view name) noexcept {
    if (name == "WARP_SZ" || name.find('.') != std::string_view::npos) return true;
    const std::string_view prefix = name.substr(0, name.find_first_of("0123456789"));
    return name.starts_with('%') && (prefix.size() > 4 || prefix == "%pm");
}

/// Throws `syntax_error` if `unit` defines a symbol twice or references an undeclared one.
void validate_symbols(const translation_unit& unit, const lexer& tokens) {
    std::set<std::string_view> declared;
    std::set<std::string_view> defined;
    const auto record_symbol = [&](std::string_view name, bool is_definition) {
        declared.insert(name);
        if (is_definition && !defined.insert(name).second)
            tokens.throw_error(concatenate("Duplicate definition of '", name, "'"));
    };
    for (const variable& symbol : unit.variables)
        record_symbol(symbol.name, symbol.visibility != linkage::external);
    for (const function& symbol : unit.functions) record_symbol(symbol.name, symbol.is_defined);
    const auto require_declared = [&](std::string_view name) {
        if (!declared.contains(name) && !is_predefined(name))
            tokens.throw_error(concatenate("Unknown symbol '", name, "'"));
    };
    for (const function& symbol : unit.functions) std::ranges::for_each(symbol.references, require_declared);
    for (const variable& symbol : unit.variables) {
        for (const relocation& address : symbol.relocations) require_declared(address.symbol);
    }
}

}  // namespace

std::optional<unsigned> parse_isa_version(std::string_view source) {
    try {
        lexer tokens{source};
        return parse_version(tokens);
    } catch (const syntax_error&) {
        return std::nullopt;
    }
}

translation_unit parse_translation_unit(std::string source) {
    const auto non_ascii =
        std::ranges::find_if(source, [](char byte) { return static_cast<unsigned char>(byte) >= 0x80; });
    if (non_ascii != source.end())
        throw syntax_error{
            static_cast<unsigned>(1 + std::count(source.begin(), non_ascii, '\n')),
            concatenate("Unexpected non-ASCII character ", hex{static_cast<unsigned char>(*non_ascii)})};

    translation_unit unit;
    unit.text = std::make_unique<const std::string>(std::move(source));
    lexer tokens{*unit.text};
    unit.version = parse_version(tokens);
    parse_target(tokens, unit);
    while (!tokens.peek_token().empty()) parse_top_level_statement(tokens, unit);
    validate_symbols(unit, tokens);
    return unit;
}

}  // namespace custody::mock::ptx
