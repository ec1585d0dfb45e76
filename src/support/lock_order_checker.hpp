#pragma once

#include "support/lock_rank.hpp"

#include <utility>

namespace custody::detail {

/// Whether the build checks the lock order. The CMake option CUSTODY_CHECK_LOCK_ORDER sets it.
#ifdef CUSTODY_CHECK_LOCK_ORDER
inline constexpr bool is_lock_order_checked = true;
#else
inline constexpr bool is_lock_order_checked = false;
#endif

/// A mutex's node in the list of locks that a thread holds. The list is intrusive, so checking allocates
/// nothing, and each operation takes constant time.
class held_lock {
public:
    /// `order_key` orders the mutexes of one rank.
    held_lock(lock_rank rank, std::uint64_t order_key) noexcept : position_(rank, order_key) {}

    /// Aborts the process if blocking on this mutex would violate the lock order.
    void check_order() const noexcept;
    /// Adds this mutex to the calling thread's list. Requires the mutex.
    void link() noexcept;
    /// Removes this mutex from the calling thread's list. Requires the mutex.
    void unlink() noexcept;

    /// Aborts the process if the calling thread holds any mutex. `user_code` names what is about to run.
    static void check_none_held(const char* user_code) noexcept;

private:
    using position = std::pair<lock_rank, std::uint64_t>;

    const position position_;
    /// The maximum position of this mutex and of all that the thread held when it locked this one.
    position max_position_;
    held_lock* older_ = nullptr;
    held_lock* newer_ = nullptr;
};

/// Call this before running user code. If the build checks the lock order, it aborts the process when the
/// calling thread holds a mutex; otherwise it does nothing.
inline void assert_no_lock_held(const char* user_code) noexcept {
    if constexpr (is_lock_order_checked) held_lock::check_none_held(user_code);
}

}  // namespace custody::detail
