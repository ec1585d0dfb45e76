#include "simulator/scheduling/scheduler.hpp"

#include <utility>

namespace custody::mock {

scheduler::scheduler(std::mutex& mutex, call_tracker& calls, finding_log& findings,
                     const simulator_options& options)
    : calls_(calls),
      findings_(findings),
      options_(options),
      random_state_(options.seed),
      host_thread_(mutex, calls, queues_,
                   {.advance_to = [this](const operation& target) { advance_to(target); },
                    .after_host_task =
                        [this] {
                            if (options_.schedule == schedule::earliest) run_scheduled_work();
                        }}) {}

operation_ptr scheduler::enqueue(queue_id queue, object_name stream, task action,
                                 std::vector<operation_ptr> dependencies) {
    if (queues_.get_pending_count(queue) >= max_queue_depth) advance_to(*queues_.get_front_operation(queue));
    if (action.is_host_observable()) host_thread_.prepare_for_task();
    return queues_.enqueue(queue, stream, calls_.get_current_call(), std::move(action),
                           std::move(dependencies));
}

// An action inside a host function has the ordering of that function. The function may also notify the host
// immediately, by means that the simulator cannot see, so the action counts as observed by the host.
operation_ptr scheduler::create_completed_operation(std::optional<call_record> call) {
    const logical_time now = queues_.advance_time();
    auto work = std::make_shared<operation>();
    if (is_in_host_function()) {
        *work = *host_thread_.get_dispatched_tasks().front()->work;
        work->position = std::make_shared<queue_position>(
            queue_position{work->position->queue, work->get_issue_time(), now});
    } else {
        work->position = std::make_shared<queue_position>(queue_position{host_queue, now, now});
        work->host_sync_time = now;
        work->call = call;
    }
    work->has_run = true;
    return work;
}

// This is SplitMix64. The standard distributions differ between libraries, and a seed must replay everywhere.
std::uint64_t scheduler::generate_random_below(std::uint64_t limit) noexcept {
    std::uint64_t bits = random_state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits ^ bits >> 31) % limit;
}

bool scheduler::run_next_operation(logical_time min_issue_time, host_task_policy policy) {
    while (entry* const front = queues_.find_ready_front(min_issue_time)) {
        if (queues_.try_run(*front)) return true;
        if (policy == host_task_policy::dispatch && front->action.is_host_task())
            host_thread_.dispatch(*front);
        min_issue_time = front->work->get_issue_time() + 1;
    }
    return false;
}

bool scheduler::run_random_operation() {
    const logical_time oldest_time = queues_.get_oldest_front_time();
    if (oldest_time == never) return false;
    const logical_time random_time =
        oldest_time + generate_random_below(queues_.get_newest_front_time() - oldest_time + 1);
    return run_next_operation(random_time, host_task_policy::skip) ||
           run_next_operation(0, host_task_policy::skip);
}

void scheduler::run_scheduled_work() {
    if (options_.schedule == schedule::earliest) {
        while (run_next_operation(0, host_task_policy::dispatch)) continue;
    } else if (options_.schedule == schedule::random) {
        // With some seeds the device nearly keeps up with the host, and with others it falls far behind.
        const std::uint64_t run_probability_in_eighths = 1 + options_.seed % 5;
        while (generate_random_below(8) < run_probability_in_eighths && run_random_operation()) continue;
    }
}

scheduler::entry* scheduler::advance_to(const operation& target) {
    while (options_.schedule == schedule::random && !target.has_run && run_random_operation()) continue;
    for (;;) {
        entry* const blocking_entry = queues_.run_through(target);
        if (blocking_entry == nullptr) return nullptr;
        if (blocking_entry->action.is_host_task()) {
            host_thread_.dispatch(*blocking_entry);
            return blocking_entry;
        }
        // The entry is a value wait, which an operation on any other queue may satisfy.
        if (!run_next_operation(0, host_task_policy::dispatch)) return blocking_entry;
    }
}

void scheduler::wait_for_progress() {
    constexpr std::chrono::microseconds poll_interval{500};
    const call_record waiting_call = calls_.get_current_call();
    host_thread_.wait_for_host_task(poll_interval);
    calls_.resume_call(waiting_call);
}

void scheduler::report_deadlock(const entry& blocking_entry) {
    const bool is_host_task = host_thread_.has_dispatched_tasks();
    if (is_host_task) host_thread_.mark_deadlocked();
    const operation& cause =
        *(is_host_task ? *host_thread_.get_dispatched_tasks().front() : blocking_entry).work;
    findings_.report(
        finding_kind::deadlock,
        concatenate("the host, last in ", calls_.get_current_call(), ", waits for ", cause,
                    is_host_task ? ", whose host function does not return" : ", which is not satisfied",
                    " within the timeout of ", get_deadlock_timeout().count(), " ms"));
    queues_.set_sticky_error(CUDA_ERROR_LAUNCH_TIMEOUT);
}

std::chrono::milliseconds scheduler::get_deadlock_timeout() const noexcept {
    return host_thread_.has_dispatched_tasks() ? options_.callback_timeout : options_.value_wait_timeout;
}

// Only a timeout can detect a deadlock: another thread may still write the value or unblock the host
// function.
void scheduler::wait_without_host_sync(const operation_ptr& target) {
    if (!target) return;
    std::uint64_t last_progress_count = 0;
    clock::time_point last_progress_time;
    while (const entry* const blocking_entry = advance_to(*target)) {
        if (is_in_host_function() || host_thread_.is_deadlocked()) return;
        const std::uint64_t progress_count = calls_.get_call_count() + queues_.get_completed_count() + 1;
        if (std::exchange(last_progress_count, progress_count) != progress_count)
            last_progress_time = clock::now();
        if (clock::now() - last_progress_time > get_deadlock_timeout()) {
            report_deadlock(*blocking_entry);
        } else {
            wait_for_progress();
        }
    }
}

void scheduler::synchronize(const operation_ptr& target) {
    wait_without_host_sync(target);
    if (target && target->has_run) queues_.record_host_sync(*target);
}

bool scheduler::poll(const operation_ptr& target) {
    if (!target) return true;
    if (!target->has_run && polled_queues_.insert(target->position->queue).second) return false;
    polled_queues_.erase(target->position->queue);
    // A poll waits for host tasks, so that the number of polls depends on timing only if a task is slow.
    constexpr std::chrono::milliseconds max_host_task_wait{20};
    while (advance_to(*target) != nullptr) {
        if (is_in_host_function() || !host_thread_.has_dispatched_tasks() ||
            clock::now() - host_thread_.get_last_dispatch_time() > max_host_task_wait)
            return false;
        wait_for_progress();
    }
    queues_.record_host_sync(*target);
    return true;
}

void scheduler::run_ready_device_work() {
    while (run_next_operation(0, host_task_policy::skip)) continue;
}

void scheduler::run_all_work() {
    for (;;) {
        while (run_next_operation(0, host_task_policy::dispatch)) continue;
        if (!host_thread_.has_dispatched_tasks() || is_in_host_function() || host_thread_.is_deadlocked())
            return;
        wait_without_host_sync(operation_ptr{host_thread_.get_dispatched_tasks().back()->work});
    }
}

std::vector<operation_ptr> scheduler::list_blocked_value_waits() {
    std::vector<operation_ptr> waits;
    for (const entry* front = queues_.find_ready_front(0); front != nullptr;
         front = queues_.find_ready_front(front->work->get_issue_time() + 1)) {
        if (front->action.kind == task_kind::value_wait) waits.push_back(front->work);
    }
    return waits;
}

const char* get_schedule_name(schedule policy) noexcept {
    return policy == schedule::latest ? "latest" : policy == schedule::earliest ? "earliest" : "random";
}

}  // namespace custody::mock
