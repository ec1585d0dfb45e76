#pragma once

#include <atomic>

namespace custody::detail {

/// A mutex whose unlock is a plain store. An atomic read-modify-write would first have to drain the stores
/// with which the driver has just submitted work to the device, which adds several percent to a launch. A
/// waiting thread must poll, so use this only where contention is rare.
class spin_mutex {
public:
    bool try_lock() noexcept { return !is_locked_.exchange(true, std::memory_order_acquire); }
    void lock() noexcept {
        if (!try_lock()) [[unlikely]]
            lock_contended();
    }
    void unlock() noexcept { is_locked_.store(false, std::memory_order_release); }

private:
    void lock_contended() noexcept;

    std::atomic<bool> is_locked_{false};
};

}  // namespace custody::detail
