#include "driver/cleanup_reporter.hpp"

#include <custody/detail/entry_point.hpp>

#include <cstdio>

namespace custody::detail {
namespace {

constinit thread_local result<void>* active_error_sink = nullptr;
constinit thread_local bool is_deferring_cleanup = false;

/// The last resort, which allocates nothing.
void print_cleanup_status(const error& failure) noexcept {
    std::fprintf(stderr, "custody: cleanup failed: %s\n", get_status_name(failure.status()));
}

}  // namespace

scoped_cleanup_error_sink::scoped_cleanup_error_sink(result<void>* sink) noexcept
    : enclosing_sink_(std::exchange(active_error_sink, sink)) {}

scoped_cleanup_error_sink::~scoped_cleanup_error_sink() { active_error_sink = enclosing_sink_; }

scoped_cleanup_deferral::scoped_cleanup_deferral() noexcept
    : was_deferring_(std::exchange(is_deferring_cleanup, true)) {}

scoped_cleanup_deferral::~scoped_cleanup_deferral() { is_deferring_cleanup = was_deferring_; }

// The previous handler is destroyed with the parameter, after the unlock.
void cleanup_reporter::set_handler(std::shared_ptr<const cleanup_handler> handler) noexcept {
    const std::lock_guard lock{mutex_};
    handler_.swap(handler);
}

std::shared_ptr<const cleanup_handler> cleanup_reporter::get_handler() const noexcept {
    const std::lock_guard lock{mutex_};
    return handler_;
}

void cleanup_reporter::report(const error& failure) noexcept {
    if (active_error_sink != nullptr && active_error_sink->has_value()) {
        *active_error_sink = failure;
    } else if (is_deferring_cleanup) {
        defer(failure);
    } else {
        call_handler(failure);
    }
}

void cleanup_reporter::defer(const error& failure) noexcept {
    const auto defer_result = catch_exceptions([&]() -> result<void> {
        const std::lock_guard lock{mutex_};
        deferred_failures_.push_back(failure);
        has_deferred_failures_ = true;
        return success();
    });
    if (!defer_result) print_cleanup_status(failure);
}

void cleanup_reporter::drain_deferred_failures() noexcept {
    if (is_deferring_cleanup) return;
    assert_no_lock_held("the cleanup handler");
    if (!has_deferred_failures_) return;
    std::unique_lock lock{mutex_};
    const std::vector<error> failures = std::exchange(deferred_failures_, {});
    has_deferred_failures_ = false;
    lock.unlock();
    for (const error& failure : failures) call_handler(failure);
}

void cleanup_reporter::call_handler(const error& failure) const noexcept {
    assert_no_lock_held("the cleanup handler");
    const scoped_cleanup_error_sink no_sink{nullptr};
    const auto handler_result = catch_exceptions([&]() -> result<void> {
        if (const auto handler = get_handler()) {
            (*handler)(failure);
        } else {
            std::fprintf(stderr, "custody: cleanup failed: %s\n", failure.message().c_str());
        }
        return success();
    });
    if (!handler_result) print_cleanup_status(failure);
}

}  // namespace custody::detail
