#pragma once

#include "simulator/core/driver_error.hpp"

#include <cstring>
#include <type_traits>

// Checked access to the parameters of a driver call.
namespace custody::mock {

/// Returns `*parameter`. Fails the call with `CUDA_ERROR_INVALID_VALUE` if `parameter` is null.
template <class Value>
Value& require_pointee(Value* parameter) {
    require(parameter != nullptr);
    return *parameter;
}

/// Writes `value` to `*output`, unless `output` is null.
template <class Value>
void write_optional_output(Value* output, const std::type_identity_t<Value>& value) noexcept {
    if (output != nullptr) *output = value;
}

/// Writes `value` to an output whose type depends on another parameter. Fails the call if `output` is null.
template <class Value>
void write_untyped_output(void* output, const std::type_identity_t<Value>& value) {
    require(output != nullptr);
    std::memcpy(output, &value, sizeof(Value));  // NOLINT(bugprone-sizeof-expression): may be a handle
}

/// Returns the integer value of an enumeration argument, which need not be a valid enumerator.
template <class Enumeration>
unsigned read_enum_value(const Enumeration& argument) noexcept {
    unsigned value = 0;
    static_assert(sizeof argument == sizeof value);
    std::memcpy(&value, &argument, sizeof value);
    return value;
}

}  // namespace custody::mock
