#pragma once

#include <custody/image.hpp>
#include <custody/link_options.hpp>
#include <custody/object.hpp>

namespace custody {

/// The result of calling `unsafe_release` on a `linker`.
struct released_link {
    /// The driver handle, which the caller must destroy with `cuLinkDestroy`.
    CUlinkState handle = nullptr;
    /// The inputs, option arrays and log buffers that the driver points into. It must stay alive until
    /// `handle` has been destroyed.
    std::shared_ptr<void> storage;
};

/// Links relocatable device code into one cubin. Created by `context::make_linker`. No member function waits
/// for the device.
class linker : public owner {
public:
    /// Constructs a closed linker.
    linker() noexcept = default;

    /// Adds `input` to the link, with `options` that apply only to that input. The linker keeps the image
    /// alive.
    ///
    /// Fails with `errc::invalid_options`, with `errc::closed` if the link is finished, or with
    /// `errc::invalid_image`, `errc::compile_failed` or `errc::link_failed` and the driver's log in
    /// `error::detail()`. After a duplicate or mismatched symbol, the link can no longer succeed.
    result<void> add(const image& input, const link_options& options = {},
                     call_site site = {}) const noexcept;

    /// Reads the image at `path` with `image::read_file`, and adds it to the link with `options` that apply
    /// only to that input.
    ///
    /// Fails with `errc::file_error`, with `errc::invalid_image`, with `errc::invalid_options`, with
    /// `errc::closed` if the link is finished, or with `errc::compile_failed` or `errc::link_failed` and the
    /// driver's log in `error::detail()`.
    result<void> add_file(const std::filesystem::path& path, const link_options& options = {},
                          call_site site = {}) const noexcept;

    /// Links the inputs into a cubin image, which may outlive the linker. Fails with `errc::link_failed` and
    /// the driver's log in `error::detail()`.
    ///
    /// The link is finished whether or not this succeeds: later calls to `add`, `add_file` and `finish` fail
    /// with `errc::closed`.
    result<image> finish(call_site site = {}) const noexcept;

    /// Returns the logs and the wall-clock time of the link so far. It can also be called after `finish`.
    result<link_report> report(call_site site = {}) const noexcept;

    /// Returns the driver handle without transferring ownership, or null if the linker is closed.
    CUlinkState unsafe_handle() const noexcept;

private:
    friend detail::private_access;
    explicit linker(std::shared_ptr<detail::object_state> state) noexcept : owner(std::move(state)) {}
};

}  // namespace custody
