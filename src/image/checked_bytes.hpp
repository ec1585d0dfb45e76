#pragma once

#include <custody/result.hpp>

#include <cstring>
#include <string_view>

// Bounds-checked access to the bytes of an untrusted image.
namespace custody::detail {

/// Returns the `size` bytes at `offset` in `bytes`. If the range is out of bounds, fails with
/// `errc::invalid_image` and `description` as the detail.
inline result<std::string_view> get_subrange(std::string_view bytes, std::uint64_t offset, std::uint64_t size,
                                             const char* description) {
    if (offset <= bytes.size() && size <= bytes.size() - offset) return bytes.substr(offset, size);
    return error{errc::invalid_image,
                 "truncated or corrupt: range of {} bytes at offset {} exceeds the {} bytes available", size,
                 offset, bytes.size()}
        .with_detail(description);
}

/// Returns a copy of the `Record` at `offset` in `bytes`. The offset need not be aligned. If the record is
/// out of bounds, fails with `errc::invalid_image` and `description` as the detail.
template <class Record>
result<Record> read_record(std::string_view bytes, std::uint64_t offset, const char* description) {
    CUSTODY_TRY_ASSIGN(const auto record_bytes, get_subrange(bytes, offset, sizeof(Record), description));
    Record record{};
    std::memcpy(&record, record_bytes.data(), sizeof record);
    return record;
}

}  // namespace custody::detail
