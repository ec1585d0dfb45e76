#pragma once

#include <custody/detail/private_access.hpp>
#include <custody/result.hpp>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace custody {
namespace detail {
struct image_state;
}

/// The format of an `image`.
enum class image_kind : std::uint8_t {
    ptx,      ///< PTX assembly text.
    cubin,    ///< Machine code for one architecture.
    fatbin,   ///< A container of PTX and machine code for several architectures.
    object,   ///< A host object file with relocatable device code. Only a `linker` accepts it.
    library,  ///< An archive of such object files. Only a `linker` accepts it.
};

/// Immutable device code, for `context::load` or `linker::add`. Its structure is validated on creation, so
/// that the driver does not read out of bounds. An image owns its bytes, and copies share them. No member
/// function requires a driver.
class image {
public:
    /// The maximum size of an image: 2 GiB.
    static constexpr std::size_t max_bytes = std::size_t{1} << 31;

    /// Creates an image from a copy of the PTX in `text`. CRLF line endings, a UTF-8 byte-order mark, and
    /// non-ASCII characters in comments and file paths are accepted. Fails with `errc::invalid_image` if
    /// `text` is not PTX or exceeds `max_bytes`.
    static result<image> from_ptx(std::string_view text, call_site site = {}) noexcept;

    /// Creates an image from a copy of `bytes`, detecting its kind from the contents. Fails with
    /// `errc::invalid_image` if the contents are malformed or exceed `max_bytes`.
    static result<image> from_bytes(std::span<const std::byte> bytes, call_site site = {}) noexcept;

    /// Creates an image from the file at `path`, detecting its kind from the contents. Fails with
    /// `errc::file_error` if the file cannot be read, or with `errc::invalid_image` if the contents are
    /// malformed or exceed `max_bytes`.
    static result<image> read_file(const std::filesystem::path& path, call_site site = {}) noexcept;

    /// Shares the bytes of another image. A move also copies, so an image is never empty.
    image(const image&) = default;
    /// Replaces this image's bytes with a shared reference to those of another image.
    image& operator=(const image&) = default;
    /// Releases this reference to the bytes.
    ~image() = default;

    /// Returns the format of the image.
    image_kind kind() const noexcept;

    /// Returns the contents of the image. The span is valid as long as any copy of the image exists.
    std::span<const std::byte> bytes() const noexcept;

    /// Returns the text of a PTX image, or an empty string for any other kind. The view is valid as long as
    /// any copy of the image exists.
    std::string_view ptx() const noexcept;

    /// Returns the name that logs use for the image, such as its file path or `compile_options::name`. The
    /// view is valid as long as any copy of the image exists.
    std::string_view name() const noexcept;

    /// Returns the warnings of the `compile` call that created the image, or an empty string. The view is
    /// valid as long as any copy of the image exists.
    std::string_view log() const noexcept;

    /// Returns the mangled symbol name for `expression`. Fails with `errc::not_found` unless `expression` was
    /// listed, with the same spelling, in `compile_options::instantiate`.
    result<std::string> get_mangled_name(std::string_view expression, call_site site = {}) const noexcept;

private:
    friend detail::private_access;
    explicit image(std::shared_ptr<const detail::image_state> state) noexcept : state_(std::move(state)) {}

    std::shared_ptr<const detail::image_state> state_;
};

}  // namespace custody
