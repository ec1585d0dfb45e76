#pragma once

#include "support/lock_order_checker.hpp"

#include <mutex>

namespace custody::detail {

/// A `Mutex` that aborts the process when it is locked out of order. See `lock_rank`.
template <class Mutex, lock_rank Rank>
class checked_mutex {
public:
    /// `order_key` orders the mutexes of this rank, if a thread may hold several.
    explicit checked_mutex(std::uint64_t order_key = 0) noexcept : node_(Rank, order_key) {}

    void lock() noexcept {
        node_.check_order();
        mutex_.lock();
        node_.link();
    }
    /// Cannot deadlock, so it is permitted in any order.
    bool try_lock() noexcept {
        if (!mutex_.try_lock()) return false;
        node_.link();
        return true;
    }
    void unlock() noexcept {
        node_.unlink();
        mutex_.unlock();
    }

private:
    Mutex mutex_;
    held_lock node_;
};

/// A plain `Mutex` with the constructor of `checked_mutex`.
template <class Mutex>
class unchecked_mutex : public Mutex {
public:
    explicit unchecked_mutex(std::uint64_t /*order_key*/ = 0) noexcept {}
};

/// The type of every mutex in the library. It adds nothing to `Mutex` unless the build checks the lock order.
template <class Mutex, lock_rank Rank>
using ranked_mutex =
    std::conditional_t<is_lock_order_checked, checked_mutex<Mutex, Rank>, unchecked_mutex<Mutex>>;

}  // namespace custody::detail
