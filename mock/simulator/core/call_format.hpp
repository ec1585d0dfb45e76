#pragma once

#include "simulator/core/api_id.hpp"

#include <bit>
#include <string>

namespace custody::mock {

/// One argument of a traced call, with its type erased.
struct traced_argument {
    enum class number_format : std::uint8_t { hexadecimal, signed_decimal, unsigned_decimal };

    std::uint64_t bits = 0;
    number_format format = number_format::hexadecimal;
};

/// Converts an argument for `format_call`. A pointer is never dereferenced, because it may be invalid.
template <class Value>
traced_argument make_traced_argument(const Value& value) noexcept {
    using enum traced_argument::number_format;
    if constexpr (std::is_enum_v<Value> ||
                  (std::is_integral_v<Value> && !std::is_same_v<Value, CUdeviceptr>)) {
        return {static_cast<std::uint64_t>(value),
                std::is_signed_v<Value> ? signed_decimal : unsigned_decimal};
    } else {
        return {std::bit_cast<std::uint64_t>(value)};
    }
}

/// Formats a completed call, for example "cuMemFree(address=0x200000000000) = CUDA_SUCCESS".
std::string format_call(api_id call, std::span<const traced_argument> arguments, CUresult status);

}  // namespace custody::mock
