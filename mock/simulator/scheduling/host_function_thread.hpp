#pragma once

#include "simulator/scheduling/work_queues.hpp"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace custody::mock {

/// The thread that runs host functions and callbacks. It also advances host-observable operations once the
/// program is idle, because a program may wait for those without calling the driver.
///
/// Every method except `is_current_thread` and `shut_down` requires the dispatcher's mutex.
class host_function_thread {
public:
    using clock = std::chrono::steady_clock;

    /// The scheduling decisions that the thread delegates. They are called with the mutex locked.
    struct scheduling_hooks {
        /// Runs as much of an operation and its dependencies as possible without waiting.
        std::function<void(const operation&)> advance_to;
        /// Is called after each host task completes.
        std::function<void()> after_host_task;
    };

    host_function_thread(std::mutex& mutex, const call_tracker& calls, work_queues& queues,
                         scheduling_hooks hooks) noexcept
        : mutex_(mutex), calls_(calls), queues_(queues), hooks_(std::move(hooks)) {}

    /// Starts or wakes the thread. Call this just before enqueuing a host-observable task.
    void prepare_for_task();
    /// Passes a ready host task to the thread, unless it has been passed already.
    void dispatch(work_queues::entry& host_task);
    /// Unlocks the mutex until a host task completes or `timeout` expires.
    void wait_for_host_task(std::chrono::microseconds timeout);

    /// Returns the dispatched tasks that have not completed, oldest first. The first may be running.
    const std::deque<work_queues::entry*>& get_dispatched_tasks() const noexcept { return dispatched_tasks_; }
    bool has_dispatched_tasks() const noexcept { return !dispatched_tasks_.empty(); }
    clock::time_point get_last_dispatch_time() const noexcept { return last_dispatch_time_; }

    /// Records that the running task was reported as a deadlock. The flag is cleared if the task returns.
    void mark_deadlocked() noexcept { is_deadlocked_ = true; }
    bool is_deadlocked() const noexcept { return is_deadlocked_; }
    bool is_current_thread() const noexcept;

    /// Runs the remaining callbacks, stops the thread, and then calls `destroy_owner`. If the caller is this
    /// thread, or the thread is deadlocked, it returns immediately and the thread calls `destroy_owner` on
    /// exit.
    void shut_down(std::function<void()> destroy_owner) noexcept;

private:
    void run_loop();
    void run_next_task(std::unique_lock<std::mutex>& lock);
    void wait_for_idle(std::unique_lock<std::mutex>& lock);
    /// Advances the host-observable operations issued up to `expiry_time_`, until a host task is dispatched.
    void advance_expired_operations();

    std::mutex& mutex_;
    const call_tracker& calls_;
    work_queues& queues_;
    scheduling_hooks hooks_;

    std::thread thread_;
    /// The process that started `thread_`.
    int process_id_ = 0;
    std::condition_variable work_available_;
    std::condition_variable task_completed_;
    std::deque<work_queues::entry*> dispatched_tasks_;
    clock::time_point last_dispatch_time_;
    bool is_deadlocked_ = false;
    /// Host-observable operations issued up to this time run even if no driver call waits for them.
    logical_time expiry_time_ = 0;
    /// The time without a driver call after which the program counts as idle.
    std::chrono::microseconds idle_period_{10'000};
    bool is_shutting_down_ = false;
    std::function<void()> destroy_owner_;
};

}  // namespace custody::mock
