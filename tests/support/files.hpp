#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace custody::testing {

/// Returns the path of `relative_path` in the `data` directory next to the test executable.
std::filesystem::path get_data_path(const std::filesystem::path& relative_path);

/// Returns the unmodified contents of the file at `path`. Fails the test case if it cannot be opened.
std::string read_text(const std::filesystem::path& path);

/// Returns the 64-bit FNV-1a hash of `bytes`, for comparison with the hashes stored in data files.
std::uint64_t hash_bytes(std::span<const std::byte> bytes) noexcept;

/// A file that the destructor removes. The name of its directory contains spaces and a non-ASCII character,
/// so that tests cover such paths.
struct temporary_file {
    explicit temporary_file(std::string_view contents);
    temporary_file(const temporary_file&) = delete;
    temporary_file& operator=(const temporary_file&) = delete;
    ~temporary_file();

    std::filesystem::path path;
};

}  // namespace custody::testing
