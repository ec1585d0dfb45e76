#include "image/bounded_read.hpp"

#include <cerrno>
#include <cstdio>

namespace custody::detail {

result<void> validate_image_size(std::uintmax_t size_bytes, std::size_t max_bytes) noexcept {
    if (size_bytes <= max_bytes) return success();
    return error{errc::invalid_image, "image size of {} bytes exceeds the limit of {} bytes", size_bytes,
                 max_bytes};
}

result<std::string> read_bounded_file(const std::filesystem::path& path, std::size_t max_bytes) {
    const auto make_errno_error = [] {
        return error{errc::file_error}.with_detail(std::generic_category().message(errno));
    };
    std::error_code stat_error;  // Not reported: if the file is unreadable, fopen fails with the cause.
    if (std::filesystem::is_directory(path, stat_error))
        return error{errc::file_error, "path is a directory"};
    const std::uintmax_t file_size = std::filesystem::file_size(path, stat_error);
    if (!stat_error) CUSTODY_TRY(validate_image_size(file_size, max_bytes));

    const auto close_file = [](std::FILE* handle) { std::fclose(handle); };
    const std::unique_ptr<std::FILE, decltype(close_file)> file{std::fopen(path.c_str(), "rbe"), close_file};
    if (!file) return make_errno_error();
    std::string contents;
    contents.reserve(stat_error ? 0 : file_size);
    std::array<char, 1 << 14> chunk{};
    while (const std::size_t bytes_read = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
        // A pipe has no file size, so the limit is also checked while reading.
        CUSTODY_TRY(validate_image_size(contents.size() + bytes_read, max_bytes));
        contents.append(chunk.data(), bytes_read);
    }
    if (std::ferror(file.get()) != 0) return make_errno_error();
    return contents;
}

}  // namespace custody::detail
