#include "simulator/scheduling/host_function_thread.hpp"

#include <unistd.h>

#include <utility>

namespace custody::mock {
namespace {

/// The object that owns the calling thread, or null on any other thread.
thread_local const host_function_thread* current_host_function_thread = nullptr;

}  // namespace

bool host_function_thread::is_current_thread() const noexcept { return current_host_function_thread == this; }

void host_function_thread::prepare_for_task() {
    if (!thread_.joinable()) {
        process_id_ = getpid();
        thread_ = std::thread{[this] { run_loop(); }};
    }
    if (queues_.get_host_observable_operations().empty()) work_available_.notify_one();
}

void host_function_thread::dispatch(work_queues::entry& host_task) {
    if (std::exchange(host_task.is_dispatched, true)) return;
    dispatched_tasks_.push_back(&host_task);
    last_dispatch_time_ = clock::now();
    work_available_.notify_one();
}

void host_function_thread::wait_for_host_task(std::chrono::microseconds timeout) {
    std::unique_lock lock{mutex_, std::adopt_lock};
    task_completed_.wait_for(lock, timeout);
    lock.release();
}

void host_function_thread::run_next_task(std::unique_lock<std::mutex>& lock) {
    work_queues::entry& host_task = *dispatched_tasks_.front();
    const CUresult status = queues_.get_sticky_error();
    if (status == CUDA_SUCCESS || host_task.action.kind == task_kind::callback) {
        // According to cuda.h, its start has the effect of synchronizing an event recorded just before it.
        queues_.record_host_sync_before(*host_task.work);
        lock.unlock();
        host_task.action.run_on_host(status);
        lock.lock();
    }
    dispatched_tasks_.pop_front();
    is_deadlocked_ = false;
    queues_.complete(host_task);
    hooks_.after_host_task();
    task_completed_.notify_all();
}

// Starting a host function synchronizes the host with earlier work, which can hide a missing wait. A host
// function that no call waits for therefore starts only when the program has stopped making calls, or after
// `max_periods` idle periods. A program that has been idle once is probably waiting for its host functions,
// so later periods are shorter.
void host_function_thread::wait_for_idle(std::unique_lock<std::mutex>& lock) {
    constexpr int max_periods = 8;
    constexpr std::chrono::microseconds short_idle_period{200};
    for (int period = 0; period < max_periods; ++period) {
        const std::size_t call_count = calls_.get_call_count();
        if (work_available_.wait_for(lock, idle_period_,
                                     [&] { return has_dispatched_tasks() || is_shutting_down_; }) ||
            queues_.get_host_observable_operations().empty())
            return;
        if (call_count != calls_.get_call_count()) continue;
        idle_period_ = short_idle_period;
        break;
    }
    expiry_time_ = queues_.advance_time();
}

void host_function_thread::advance_expired_operations() {
    const auto& operations = queues_.get_host_observable_operations();
    for (logical_time last_issue_time = 0; !has_dispatched_tasks();) {
        const auto next = operations.upper_bound(last_issue_time);
        if (next == operations.end() || next->first > expiry_time_) return;
        const operation_ptr target = next->second;
        last_issue_time = next->first;
        hooks_.advance_to(*target);
    }
}

void host_function_thread::run_loop() {
    current_host_function_thread = this;
    std::unique_lock lock{mutex_};
    for (;;) {
        advance_expired_operations();
        if (has_dispatched_tasks()) {
            run_next_task(lock);
        } else if (is_shutting_down_) {
            break;
        } else if (queues_.get_host_observable_operations().empty()) {
            work_available_.wait(lock);
        } else {
            wait_for_idle(lock);
        }
    }
    const auto destroy_owner = std::move(destroy_owner_);
    lock.unlock();
    if (destroy_owner) destroy_owner();
}

void host_function_thread::shut_down(std::function<void()> destroy_owner) noexcept {
    if (!thread_.joinable()) return destroy_owner();
    // A forked child has no thread to stop, and may have inherited the mutex in its locked state.
    if (process_id_ != getpid()) return;
    std::unique_lock lock{mutex_};
    // Pending device work must not run, because the program may have freed the memory that it accesses.
    queues_.set_sticky_error(CUDA_ERROR_DEINITIALIZED);
    expiry_time_ = never;
    is_shutting_down_ = true;
    work_available_.notify_one();
    if (is_current_thread() || is_deadlocked_) {
        destroy_owner_ = std::move(destroy_owner);
        thread_.detach();
        return;
    }
    lock.unlock();
    thread_.join();
    destroy_owner();
}

}  // namespace custody::mock
