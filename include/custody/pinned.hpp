#pragma once

#include <custody/detail/entry_point.hpp>
#include <custody/detail/operands.hpp>

namespace custody {

namespace detail {

/// Blocks until all accesses to the memory of `buffer` have completed, releases custody's ownership of the
/// memory without freeing it, and closes `buffer`.
///
/// @param container The container that was pinned, or null if the memory does not belong to a container.
result<void> release_memory_ownership(owner& buffer, const void* container, call_site site) noexcept;

}  // namespace detail

/// A `host_buffer` that owns a container whose elements are pinned in place. Created by `context::pin`.
/// Unless `unpin` returns it, the container is destroyed when the buffer's memory would be freed: after the
/// last view is destroyed and the queued work that uses it has completed.
template <class Container>
class pinned : public host_buffer<detail::value_t<Container>> {
public:
    /// Constructs a closed object, which holds no container.
    pinned() noexcept = default;

    /// Blocks until the queued work that uses the elements has completed, then unpins them, closes this
    /// object and returns the container.
    ///
    /// Fails with `errc::busy` while a view, guard or graph still refers to the elements, with
    /// `errc::invalid_argument` if another buffer was assigned to this object through its base class, or with
    /// the error of a failed callback that the wait depends on. On failure, the object stays open.
    result<Container> unpin(call_site site = {}) noexcept {
        const std::shared_ptr<Container> container = container_.lock();
        // Another buffer may have been assigned to this object through its base class.
        if (!container && this->is_open())
            return detail::with_call_site(
                error{errc::invalid_argument,
                      "the pinned object holds no container, because another host_buffer was assigned to it"},
                site);
        CUSTODY_TRY(detail::release_memory_ownership(*this, container.get(), site));
        return std::move(*container);
    }

private:
    friend detail::private_access;
    pinned(std::shared_ptr<detail::memory_state> state, const std::shared_ptr<Container>& container) noexcept
        : host_buffer<detail::value_t<Container>>(std::move(state)), container_(container) {}

    std::weak_ptr<Container> container_;
};

}  // namespace custody
