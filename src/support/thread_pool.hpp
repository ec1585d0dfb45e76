#pragma once

#include <custody/detail/function_ref.hpp>

#include <pthread.h>

#include <atomic>
#include <vector>

namespace custody::detail {

/// A fixed set of worker threads that sleep until `run_on_workers` gives all of them the same task. The
/// workers block every signal except `SIGSEGV` and `SIGBUS`.
class thread_pool {
public:
    /// Starts `thread_count` workers, or as many as the system allows.
    explicit thread_pool(unsigned thread_count);
    thread_pool(const thread_pool&) = delete;
    thread_pool& operator=(const thread_pool&) = delete;
    /// Stops and joins the workers.
    ~thread_pool();

    /// Returns the number of workers that were started.
    unsigned size() const noexcept { return static_cast<unsigned>(threads_.size()); }

    /// Wakes the workers to run `worker_task`, and runs `caller_task` on the calling thread. Returns when
    /// `caller_task` has returned and no worker is running `worker_task`. A worker that wakes after
    /// `caller_task` has returned skips `worker_task`. Only one thread may call this at a time.
    void run_on_workers(function_ref<void()> worker_task, function_ref<void()> caller_task) noexcept;

private:
    /// Runs the current task each time `generation_` changes, until a stop is requested.
    void run_worker_loop() noexcept;

    std::vector<pthread_t> threads_;
    /// Incremented to wake the workers.
    std::atomic<unsigned> generation_{0};
    std::atomic<bool> stop_requested_{false};
    /// The current task, or null if there is none.
    std::atomic<const function_ref<void()>*> worker_task_{nullptr};
    /// The number of workers that may be using `worker_task_`.
    std::atomic<unsigned> active_count_{0};
};

}  // namespace custody::detail
