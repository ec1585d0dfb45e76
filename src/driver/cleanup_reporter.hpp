#pragma once

#include "support/ranked_mutex.hpp"

#include <custody/result.hpp>

#include <atomic>
#include <functional>
#include <vector>

namespace custody::detail {

/// The function that `driver::on_cleanup_failure` sets.
using cleanup_handler = std::function<void(const error&)>;

/// Reports the failures that no call can return, such as that of a release in a destructor.
class cleanup_reporter {
public:
    /// A null `handler` restores the default, which prints to standard error.
    void set_handler(std::shared_ptr<const cleanup_handler> handler) noexcept;
    std::shared_ptr<const cleanup_handler> get_handler() const noexcept;

    /// Passes `failure` to the thread's `scoped_cleanup_error_sink` if that has no failure yet, and otherwise
    /// to the handler. The caller must hold no lock, or have a `scoped_cleanup_deferral`.
    void report(const error& failure) noexcept;

    /// Passes the failures that were deferred to the handler. It has the same requirement as `report`, and
    /// does nothing inside a `scoped_cleanup_deferral`.
    void report_deferred() noexcept {
        if (is_lock_order_checked || has_deferred_failures_.load(std::memory_order_relaxed)) [[unlikely]]
            drain_deferred_failures();
    }

private:
    void defer(const error& failure) noexcept;
    void drain_deferred_failures() noexcept;
    void call_handler(const error& failure) const noexcept;

    std::atomic<bool> has_deferred_failures_{false};
    mutable ranked_mutex<std::mutex, lock_rank::cleanup_handler> mutex_;
    std::shared_ptr<const cleanup_handler> handler_;
    std::vector<error> deferred_failures_;
};

/// For its lifetime, stores the calling thread's first cleanup failure in `*sink` instead of calling the
/// handler. `close` uses it to return that failure. A null `sink` hides an enclosing one, for cleanup that is
/// unrelated to the object being closed.
class scoped_cleanup_error_sink {
public:
    explicit scoped_cleanup_error_sink(result<void>* sink) noexcept;
    scoped_cleanup_error_sink(const scoped_cleanup_error_sink&) = delete;
    scoped_cleanup_error_sink& operator=(const scoped_cleanup_error_sink&) = delete;
    ~scoped_cleanup_error_sink();

private:
    result<void>* enclosing_sink_;
};

/// For its lifetime, queues the calling thread's cleanup failures instead of calling the handler, which is
/// user code. Code that may report a failure while it holds a lock needs one. The next API call on any thread
/// to restore its current context reports the queued failures; at the latest, that is the enclosing one.
class scoped_cleanup_deferral {
public:
    scoped_cleanup_deferral() noexcept;
    scoped_cleanup_deferral(const scoped_cleanup_deferral&) = delete;
    scoped_cleanup_deferral& operator=(const scoped_cleanup_deferral&) = delete;
    ~scoped_cleanup_deferral();

private:
    bool was_deferring_;
};

}  // namespace custody::detail
