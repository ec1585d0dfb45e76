#pragma once

#include "ptx/parser/syntax.hpp"

namespace custody::mock::ptx {

/// Splits PTX source into tokens, with one token of lookahead. Reports every error by throwing
/// `syntax_error`.
class lexer {
public:
    explicit lexer(std::string_view source) : remaining_(source) { scan_next_token(); }

    /// Returns the current token without consuming it. The token is empty at the end of the source.
    std::string_view peek_token() const noexcept { return token_; }
    unsigned get_line() const noexcept { return token_line_; }
    bool is_at_directive() const noexcept { return token_.starts_with('.'); }
    bool is_at_number() const noexcept { return !token_.empty() && token_[0] >= '0' && token_[0] <= '9'; }

    /// Consumes and returns the current token.
    std::string_view take_token();
    /// Consumes the current token and returns true if it equals `expected`.
    bool accept_token(std::string_view expected);
    /// Consumes the current token, which must equal `expected`.
    void expect_token(std::string_view expected);
    std::string_view parse_identifier();
    /// Parses an optionally negative literal into an `integer`, `f32` or `f64` operand.
    operand parse_number();
    /// Parses an integer in the range [0, `max_value`].
    std::uint64_t parse_unsigned(std::uint64_t max_value = UINT32_MAX);
    /// Consumes tokens up to and including `terminator`.
    void skip_past(std::string_view terminator);

    [[noreturn]] void throw_error(const std::string& message) const {
        throw syntax_error{token_line_, message};
    }
    [[noreturn]] void throw_unexpected_token() const;

private:
    void scan_next_token();
    void skip_whitespace_and_comments();
    std::size_t measure_token() const;

    std::string_view remaining_;
    std::string_view token_;
    unsigned line_ = 1;
    unsigned token_line_ = 1;
};

}  // namespace custody::mock::ptx
