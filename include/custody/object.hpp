#pragma once

#include <custody/detail/private_access.hpp>
#include <custody/result.hpp>

#include <iosfwd>
#include <memory>
#include <string>

namespace custody {

class context;
class device;

/// Identifies an object within the process. Unlike driver handles and addresses, an identifier is never
/// reused.
struct object_id {
    /// The type of the object, such as "stream". The string is static.
    const char* kind = "closed object";
    /// The unique number of the object, or 0 for a closed object.
    std::uint64_t number = 0;

    /// Returns true if both identifiers have the same number.
    friend bool operator==(object_id left, object_id right) noexcept { return left.number == right.number; }
};

/// Formats `id` as its kind followed by its number, such as "stream 7".
std::string to_string(object_id id);

/// Writes `to_string(id)` to `out`.
std::ostream& operator<<(std::ostream& out, object_id id);

namespace detail {

struct context_core;

/// Who is responsible for releasing a driver handle.
enum class ownership : std::uint8_t {
    owned,     ///< Custody releases the handle.
    borrowed,  ///< The application releases the handle.
};

/// The base of every object's implementation. Owners and views share it, and destroying the last of them
/// releases the object.
struct object_state {
    /// Assigns the next unique identifier. `kind` must have static storage duration.
    object_state(const char* kind, std::shared_ptr<context_core> parent) noexcept;
    object_state(const object_state&) = delete;
    object_state& operator=(const object_state&) = delete;

    const object_id id;
    const std::shared_ptr<context_core> context;

protected:
    ~object_state() = default;
};

}  // namespace detail

/// The base of every type that belongs to a context. An object keeps its context alive.
///
/// An object that is default-constructed, closed or moved from is *closed*: every member function that
/// returns a result fails with `errc::closed`. See `errc` for the other errors that any such function can
/// return.
///
/// An object can be used from any thread, but must not be moved or closed while another thread is using it.
class object {
public:
    /// Returns true unless the object is default-constructed, closed or moved from.
    bool is_open() const noexcept { return state_ != nullptr; }

    /// Returns the object's unique identifier, whose number is 0 if the object is closed. A view has the
    /// identifier of its allocation.
    object_id id() const noexcept { return state_ ? state_->id : object_id{}; }

    /// Returns a new reference to the object's context, or a closed context if the object is closed.
    custody::context context() const noexcept;

    /// Returns the device of the object's context. Does not block. Fails with `errc::closed` if the object is
    /// closed.
    result<custody::device> device(call_site site = {}) const noexcept;

protected:
    object() noexcept = default;
    explicit object(std::shared_ptr<detail::object_state> state) noexcept : state_(std::move(state)) {}
    object(const object&) = default;
    object(object&&) noexcept = default;
    object& operator=(const object&) = default;
    object& operator=(object&&) noexcept = default;
    ~object() = default;

    friend detail::private_access;
    std::shared_ptr<detail::object_state> state_;
};

/// The base of the move-only objects. Destroying an owner never frees a resource that a view or queued work
/// still uses: the release is deferred instead. The destructor blocks only if the owner is the last object of
/// its context, in which case it waits for the context's work.
class owner : public object {
public:
    /// Deleted, because an owner is move-only.
    owner(const owner&) = delete;
    /// Deleted, because an owner is move-only.
    owner& operator=(const owner&) = delete;

    /// Releases this reference now, as the destructor would, leaving the object closed. Blocks only if this
    /// is the last object of its context. Returns the first release failure, which the destructor would pass
    /// to the cleanup handler, or `errc::closed` if the object is already closed.
    result<void> close(call_site site = {}) noexcept;

protected:
    owner() noexcept = default;
    explicit owner(std::shared_ptr<detail::object_state> state) noexcept : object(std::move(state)) {}
    owner(owner&&) noexcept = default;
    owner& operator=(owner&&) noexcept = default;
    ~owner() = default;
};

}  // namespace custody
