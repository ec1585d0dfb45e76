#include "image/ptx_text.hpp"

#include <algorithm>

namespace custody::detail {
namespace {

bool is_ascii(char byte) noexcept { return static_cast<unsigned char>(byte) < 0x80; }

/// Returns the length of the comment or string literal at the start of `text`, or 0 if there is none.
std::size_t get_comment_or_string_length(std::string_view text) noexcept {
    if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
    if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
    if (text.starts_with('"')) return std::min(text.find_first_of("\"\n", 1), text.size() - 1) + 1;
    return 0;
}

/// Splits PTX into identifiers, directives and numbers, skipping comments, string literals and punctuation.
class ptx_tokenizer {
public:
    explicit ptx_tokenizer(std::string_view text) noexcept : remaining_(text) {}

    /// Returns the next token, or an empty view at the end of the text.
    std::string_view read_token() noexcept {
        while (!remaining_.empty() && !is_token_character(remaining_.front()))
            remaining_.remove_prefix(std::max<std::size_t>(get_comment_or_string_length(remaining_), 1));
        const std::string_view token{remaining_.begin(),
                                     std::ranges::find_if_not(remaining_, is_token_character)};
        remaining_.remove_prefix(token.size());
        return token;
    }

private:
    static bool is_token_character(char byte) noexcept {
        return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || (byte >= '0' && byte <= '9') ||
               byte == '_' || byte == '.' || byte == '$' || byte == '%';
    }

    std::string_view remaining_;
};

std::string convert_line_endings(std::string_view text) {
    std::string converted;
    converted.reserve(text.size());
    for (std::size_t end = 0; (end = text.find('\r')) != std::string::npos;) {
        converted.append(text.substr(0, end)).push_back('\n');
        text.remove_prefix(end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
    }
    return converted.append(text);
}

/// Returns the error for `text` that does not start with a `.version` directive.
error make_not_ptx_error(std::string_view text) {
    if (text.find("__global__") != std::string::npos || text.find("__device__") != std::string::npos ||
        text.find("#include") != std::string::npos)
        return error{errc::invalid_image,
                     "text is CUDA source, not PTX; compile it with custody::compile or nvcc"};
    return error{errc::invalid_image, "image is not a cubin, a fatbin, or PTX (which starts with .version)"};
}

}  // namespace

std::string_view strip_byte_order_mark(std::string_view text) noexcept {
    return text.substr(text.starts_with(utf8_byte_order_mark) ? utf8_byte_order_mark.size() : 0);
}

result<std::string> normalize_ptx(std::string_view text) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
        return error{errc::invalid_image, "text is encoded as UTF-16; convert it to UTF-8"};
    text = strip_byte_order_mark(text);
    text = text.substr(0, text.find_last_not_of('\0') + 1);
    if (text.find_first_not_of(" \t\r\n") == std::string::npos)
        return error{errc::invalid_image, "image is empty"};

    std::string normalized = convert_line_endings(text);
    if (ptx_tokenizer{normalized}.read_token() != ".version") return make_not_ptx_error(normalized);
    const auto get_line_number = [&](std::size_t position) {
        return 1 + std::ranges::count(normalized.substr(0, position), '\n');
    };
    if (const std::size_t position = normalized.find('\0'); position != std::string::npos)
        return error{errc::invalid_image, "PTX line {} has a NUL byte", get_line_number(position)};
    for (std::size_t position = 0; position < normalized.size();) {
        if (!is_ascii(normalized[position]))
            return error{errc::invalid_image, "PTX line {} has a non-ASCII character outside a comment",
                         get_line_number(position)};
        const std::size_t end =
            position + std::max<std::size_t>(
                           get_comment_or_string_length(std::string_view{normalized}.substr(position)), 1);
        for (; position < end; ++position) {
            if (!is_ascii(normalized[position])) normalized[position] = '?';
        }
    }
    return normalized;
}

std::vector<image_variable> find_ptx_variables(std::string_view text) {
    std::vector<image_variable> variables;
    ptx_tokenizer tokenizer{text};
    for (std::string_view previous_token, token; !(token = tokenizer.read_token()).empty();
         previous_token = token) {
        // After `.ptr`, a state space qualifies a parameter and declares no variable. In an instruction such
        // as `ld.global`, it is not at the start of the token.
        const std::string_view state_space = token.substr(0, token.find('.', 1));
        if ((state_space != ".const" && state_space != ".global") || previous_token.ends_with(".ptr"))
            continue;
        const bool is_constant = state_space == ".const";
        // Skip the alignment and type, which precede the variable's name.
        do token = tokenizer.read_token();
        while (token.find_first_of(".0123456789") == 0);
        variables.push_back({std::string{token}, is_constant});
    }
    return variables;
}

}  // namespace custody::detail
