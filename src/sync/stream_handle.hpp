#pragma once

#include "driver/driver_state.hpp"

#include <custody/object.hpp>

namespace custody::detail {

/// A `CUstream` and whether custody owns it. It is null before `create` or `wrap`, and after `destroy` or
/// `release`. Its timeline calls `destroy`; the destructor does not.
class stream_handle {
public:
    /// Creates an owned stream.
    result<void> create(driver_state& cuda, unsigned flags, int priority) noexcept;
    /// Adopts or borrows `external_stream`.
    void wrap(CUstream external_stream, ownership mode) noexcept;
    /// Returns the handle and becomes null, without destroying the stream.
    CUstream release() noexcept { return std::exchange(handle_, nullptr); }
    /// Destroys the stream unless it is borrowed, and becomes null.
    result<void> destroy(driver_state& cuda) noexcept;

    CUstream get() const noexcept { return handle_; }
    bool is_borrowed() const noexcept { return is_borrowed_; }
    /// Returns true if the stream is open and owned, in which case `validate` cannot fail.
    bool is_open_and_owned() const noexcept { return handle_ != nullptr && !is_borrowed_; }

    /// Fails with `errc::closed` if the handle is null, and with `errc::unsupported` if the stream is
    /// borrowed and its owner is capturing it.
    result<void> validate(driver_state& cuda) const noexcept;
    /// Blocks until the stream is idle. If the driver fails the wait, this polls instead.
    result<void> synchronize_or_poll(driver_state& cuda) const noexcept;

private:
    CUstream handle_ = nullptr;
    bool is_borrowed_ = false;
};

}  // namespace custody::detail
