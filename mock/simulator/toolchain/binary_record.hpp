#pragma once

#include "simulator/core/driver_error.hpp"

#include <cstdint>
#include <cstring>
#include <string_view>

// Bounds-checked access to the bytes of a code image.
namespace custody::mock {

/// Returns `size` bytes at `offset`. Fails the call with `CUDA_ERROR_INVALID_IMAGE` if they are out of range.
inline std::string_view slice_bytes(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
    require(offset <= bytes.size() && size <= bytes.size() - offset, CUDA_ERROR_INVALID_IMAGE);
    return bytes.substr(offset, size);
}

/// Reads a `Record` at `offset`. Fails the call with `CUDA_ERROR_INVALID_IMAGE` if it is out of range.
template <class Record>
Record read_record(std::string_view bytes, std::uint64_t offset) {
    Record record{};
    std::memcpy(&record, slice_bytes(bytes, offset, sizeof record).data(), sizeof record);
    return record;
}

template <class Record>
std::string_view get_record_bytes(const Record& record) noexcept {
    return {reinterpret_cast<const char*>(&record), sizeof record};
}

}  // namespace custody::mock
