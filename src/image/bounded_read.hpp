#pragma once

#include <custody/result.hpp>

#include <filesystem>

namespace custody::detail {

/// Fails with `errc::invalid_image` if `size_bytes` exceeds `max_bytes`.
result<void> validate_image_size(std::uintmax_t size_bytes, std::size_t max_bytes) noexcept;

/// Reads the file or pipe at `path` to its end. Fails with `errc::invalid_image` as soon as its size is known
/// to exceed `max_bytes`, and with `errc::file_error` if it cannot be read.
result<std::string> read_bounded_file(const std::filesystem::path& path, std::size_t max_bytes);

}  // namespace custody::detail
