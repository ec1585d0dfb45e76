#include "ptx/parser/lexer.hpp"

#include "common/string_format.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

namespace custody::mock::ptx {
namespace {

bool is_digit(char character) noexcept { return character >= '0' && character <= '9'; }
bool is_identifier_start(char character) noexcept {
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
           character == '_' || character == '$' || character == '%';
}
bool is_identifier_part(char character) noexcept {
    return (is_identifier_start(character) && character != '%') || is_digit(character);
}

/// Parses `digits` as a `Number`. Returns `std::nullopt` unless every character is consumed.
template <class Number, class... Base>
std::optional<Number> parse_entire(std::string_view digits, Base... base) noexcept {
    Number value{};
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base...);
    if (error != std::errc{} || end != digits.end()) return std::nullopt;
    return value;
}

std::optional<operand> parse_literal(std::string_view token) noexcept {
    const auto make_literal = [](operand_kind kind,
                                 std::optional<std::uint64_t> bits) -> std::optional<operand> {
        if (!bits) return std::nullopt;
        return operand{.kind = kind, .bits = *bits};
    };
    const char prefix = token.size() > 2 && token[0] == '0' ? static_cast<char>(token[1] | ' ') : '\0';
    if (prefix == 'f')
        return make_literal(operand_kind::f32, parse_entire<std::uint32_t>(token.substr(2), 16));
    if (prefix == 'd')
        return make_literal(operand_kind::f64, parse_entire<std::uint64_t>(token.substr(2), 16));
    if (prefix != 'x' && token.find_first_of(".eE") != std::string_view::npos) {
        const auto value = parse_entire<double>(token);
        return value ? make_literal(operand_kind::f64, std::bit_cast<std::uint64_t>(*value)) : std::nullopt;
    }
    if (token.ends_with('U')) token.remove_suffix(1);
    if (prefix == 'x' || prefix == 'b')
        return make_literal(operand_kind::integer,
                            parse_entire<std::uint64_t>(token.substr(2), prefix == 'x' ? 16 : 2));
    return make_literal(operand_kind::integer,
                        parse_entire<std::uint64_t>(token, token.starts_with('0') ? 8 : 10));
}

}  // namespace

void lexer::skip_whitespace_and_comments() {
    for (;;) {
        std::size_t length = std::min(remaining_.find_first_not_of(" \t\r\n\f\v"), remaining_.size());
        if (remaining_.starts_with("//")) length = std::min(remaining_.find('\n'), remaining_.size());
        if (remaining_.starts_with("/*"))
            length = std::min(remaining_.find("*/", 2), remaining_.size() - 2) + 2;
        if (length == 0) return;
        line_ += static_cast<unsigned>(std::ranges::count(remaining_.substr(0, length), '\n'));
        remaining_.remove_prefix(length);
    }
}

std::size_t lexer::measure_token() const {
    const char first = remaining_[0];
    if (first == '"') {
        const std::size_t closing_quote = remaining_.find_first_of("\"\n", 1);
        if (closing_quote == std::string_view::npos || remaining_[closing_quote] != '"')
            throw_error("Unterminated string");
        return closing_quote + 1;
    }
    if (!is_identifier_start(first) && !is_digit(first) && first != '.') return 1;
    // An opcode token includes its modifiers, which may contain "::". A directive ends at the next dot.
    const bool is_decimal =
        is_digit(first) &&
        (remaining_.size() < 2 || !is_identifier_start(remaining_[1]) || (remaining_[1] | ' ') == 'e');
    for (std::size_t length = 1;; ++length) {
        if (length == remaining_.size()) return length;
        const char character = remaining_[length];
        if (remaining_.substr(length).starts_with("::")) {
            ++length;
        } else if (const bool is_exponent_sign = is_decimal && (character == '-' || character == '+') &&
                                                 (remaining_[length - 1] | ' ') == 'e';
                   !is_identifier_part(character) && !(character == '.' && first != '.') &&
                   !is_exponent_sign) {
            return length;
        }
    }
}

void lexer::scan_next_token() {
    skip_whitespace_and_comments();
    token_line_ = line_;
    token_ = remaining_.substr(0, remaining_.empty() ? 0 : measure_token());
    remaining_.remove_prefix(token_.size());
}

std::string_view lexer::take_token() {
    if (token_.empty()) throw_unexpected_token();
    const std::string_view token = token_;
    scan_next_token();
    return token;
}

bool lexer::accept_token(std::string_view expected) {
    if (token_ != expected) return false;
    scan_next_token();
    return true;
}

void lexer::expect_token(std::string_view expected) {
    if (!accept_token(expected)) throw_unexpected_token();
}

std::string_view lexer::parse_identifier() {
    if (token_.empty() || !is_identifier_start(token_[0])) throw_unexpected_token();
    return take_token();
}

operand lexer::parse_number() {
    const bool is_negative = accept_token("-");
    auto literal = is_at_number() ? parse_literal(token_) : std::nullopt;
    if (!literal) throw_unexpected_token();
    scan_next_token();
    if (is_negative && literal->kind == operand_kind::integer) {
        literal->bits = 0 - literal->bits;
    } else if (is_negative) {
        literal->bits ^= std::uint64_t{1} << (literal->kind == operand_kind::f32 ? 31 : 63);
    }
    return *literal;
}

std::uint64_t lexer::parse_unsigned(std::uint64_t max_value) {
    const std::string_view token = token_;
    const operand value = parse_number();
    if (value.kind != operand_kind::integer || value.bits > max_value)
        throw_error(concatenate("Expected an integer from 0 to ", max_value, " near '", token, "'"));
    return value.bits;
}

void lexer::skip_past(std::string_view terminator) {
    while (take_token() != terminator) {
    }
}

void lexer::throw_unexpected_token() const {
    throw_error(token_.empty() ? "Unexpected end of file"
                               : concatenate("Parsing error near '", token_.substr(0, 80), "'"));
}

}  // namespace custody::mock::ptx
