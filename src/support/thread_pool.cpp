#include "support/thread_pool.hpp"

#include "support/polling.hpp"

#include <csignal>

namespace custody::detail {

// This uses pthreads because std::thread can report a failure only by throwing.
thread_pool::thread_pool(unsigned thread_count) {
    threads_.reserve(thread_count);
    sigset_t blocked_signals;
    sigset_t previous_mask;
    sigfillset(&blocked_signals);
    // A task may access a memory mapping whose faults the application handles.
    sigdelset(&blocked_signals, SIGSEGV);
    sigdelset(&blocked_signals, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked_signals, &previous_mask);
    const auto thread_main = [](void* pool) -> void* {
        static_cast<thread_pool*>(pool)->run_worker_loop();
        return nullptr;
    };
    for (pthread_t thread{};
         size() < thread_count && pthread_create(&thread, nullptr, thread_main, this) == 0;)
        threads_.push_back(thread);
    pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
}

thread_pool::~thread_pool() {
    stop_requested_ = true;
    ++generation_;
    generation_.notify_all();
    for (const pthread_t thread : threads_) pthread_join(thread, nullptr);
}

void thread_pool::run_on_workers(function_ref<void()> worker_task,
                                 function_ref<void()> caller_task) noexcept {
    worker_task_ = &worker_task;
    ++generation_;
    generation_.notify_all();
    caller_task();
    worker_task_ = nullptr;
    wait_until([&] { return active_count_ == 0; });
}

void thread_pool::run_worker_loop() noexcept {
    for (unsigned last_generation = 0;;) {
        generation_.wait(last_generation);
        last_generation = generation_;
        if (stop_requested_) return;
        ++active_count_;
        if (const auto* const worker_task = worker_task_.load()) (*worker_task)();
        --active_count_;
    }
}

}  // namespace custody::detail
