#pragma once

#include <cstdint>
#include <sstream>
#include <string>
#include <string_view>

namespace custody::mock {

/// Wraps an integer so that a stream prints it in hexadecimal, with the prefix "0x".
struct hex {
    std::uint64_t value;
    friend std::ostream& operator<<(std::ostream& out, hex number) {
        return out << "0x" << std::hex << number.value << std::dec;
    }
};

/// Formats each of `parts` with `operator<<` and returns the concatenation.
template <class... Parts>
[[gnu::cold, gnu::noinline]] std::string concatenate(const Parts&... parts) {
    std::ostringstream out;
    (out << ... << parts);
    return out.str();
}

/// Returns the source-level name of a kernel or variable, such as "scale<float>(float*)". Returns `symbol`
/// unchanged if it is not a mangled C++ name.
std::string demangle_symbol(std::string_view symbol);

}  // namespace custody::mock
