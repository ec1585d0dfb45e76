#pragma once

#include <custody/result.hpp>
#include <custody/wait_timeout.hpp>

#include <algorithm>
#include <thread>

namespace custody::detail {

/// Calls `poll`, at least once, until it returns `done`, fails, or `timeout` expires. The driver has no timed
/// wait, so this spins briefly and then sleeps for a tenth of the elapsed time between calls.
template <class Poll>
result<progress> poll_until(wait_timeout timeout, Poll&& poll) {
    using namespace std::chrono_literals;
    using seconds = std::chrono::duration<double>;
    const auto start_time = std::chrono::steady_clock::now();
    for (;;) {
        auto status = poll();
        const seconds elapsed = std::chrono::steady_clock::now() - start_time;
        if (!status || status.value() == progress::done || !(elapsed < timeout.get_duration())) return status;
        if (elapsed < 200us) {
            std::this_thread::yield();
        } else {
            std::this_thread::sleep_for(
                std::min<seconds>({elapsed / 10, timeout.get_duration() - elapsed, 1ms}));
        }
    }
}

/// Calls `poll` until it returns `done` or fails, with no timeout.
template <class Poll>
result<void> poll_until_done(Poll&& poll) {
    return map(poll_until(std::chrono::hours::max(), poll), [](progress) {});
}

/// Returns `wait_result`, unless that wait failed and polling shows that the work has completed. A driver
/// that fails a blocking wait may still answer a query.
template <class Poll>
result<void> poll_if_wait_failed(result<void> wait_result, Poll poll) noexcept {
    if (wait_result || wait_result.error() == errc::device_fault || !poll_until_done(poll))
        return wait_result;
    return success();
}

/// Polls `condition` until it returns true, with no timeout.
template <class Condition>
void wait_until(Condition&& condition) noexcept {
    static_cast<void>(poll_until_done(
        [&]() -> result<progress> { return condition() ? progress::done : progress::pending; }));
}

}  // namespace custody::detail
