#pragma once

#include "simulator/core/finding_log.hpp"
#include "simulator/scheduling/host_function_thread.hpp"

#include <custody/mock/simulator.hpp>

#include <unordered_set>

namespace custody::mock {

/// Decides when queued work runs. Device work runs on the thread that needs its result, and host tasks run on
/// the `host_function_thread`.
///
/// Every method except `is_in_host_function` and `shut_down` requires the dispatcher's mutex. The methods
/// that wait unlock it while they do.
class scheduler {
public:
    scheduler(std::mutex& mutex, call_tracker& calls, finding_log& findings,
              const simulator_options& options);

    work_queues& get_queues() noexcept { return queues_; }
    const work_queues& get_queues() const noexcept { return queues_; }
    CUresult get_sticky_error() const noexcept { return queues_.get_sticky_error(); }

    /// Appends `action` to `queue` as an operation of the current call. It also waits for `dependencies`.
    operation_ptr enqueue(queue_id queue, object_name stream, task action,
                          std::vector<operation_ptr> dependencies = {});
    /// Creates a completed operation for something that the current driver call does on the host.
    operation_ptr create_call_operation() { return create_completed_operation(calls_.get_current_call()); }
    /// Creates a completed operation for something that the program does outside a driver call.
    operation_ptr create_host_operation() { return create_completed_operation(std::nullopt); }
    /// Runs the work that the schedule selects at the end of a driver call.
    void run_scheduled_work();

    /// Waits for `target` without ordering later host actions after it. Use this where the real driver waits
    /// but cuda.h does not guarantee it. A null `target` is complete.
    void wait_without_host_sync(const operation_ptr& target);
    /// Waits for `target`, and records that the host observed its completion. A null `target` is complete.
    void synchronize(const operation_ptr& target);
    /// Returns true if `target` has completed. The first poll of pending work returns false, and the next one
    /// runs the work.
    bool poll(const operation_ptr& target);
    /// Runs all device work that no host task or value wait blocks, without synchronizing the host.
    void run_ready_device_work();
    /// Runs all work that no value wait blocks, and waits for the host tasks among it.
    void run_all_work();
    /// Returns the value waits that are at the front of their queues.
    std::vector<operation_ptr> list_blocked_value_waits();

    /// Counts a stream, event or context synchronization. Memory pools release memory at each one.
    void count_synchronization() noexcept { ++synchronization_count_; }
    std::uint64_t get_synchronization_count() const noexcept { return synchronization_count_; }

    bool is_in_host_function() const noexcept { return host_thread_.is_current_thread(); }
    /// Stops the `host_function_thread`, and calls `destroy_owner` once that thread no longer uses this
    /// object.
    void shut_down(std::function<void()> destroy_owner) noexcept {
        host_thread_.shut_down(std::move(destroy_owner));
    }

private:
    using entry = work_queues::entry;
    using clock = host_function_thread::clock;

    /// Whether a search for runnable work passes the ready host tasks to the `host_function_thread`.
    enum class host_task_policy : std::uint8_t { skip, dispatch };

    /// A real stream is bounded too: when it is full, the host blocks until the device catches up.
    static constexpr std::size_t max_queue_depth = 4096;

    operation_ptr create_completed_operation(std::optional<call_record> call);
    /// Runs as much of `target` and its dependencies as possible without waiting. Returns the entry that
    /// blocks `target`, or null if it has completed.
    entry* advance_to(const operation& target);
    /// Runs the oldest ready device operation issued at or after `min_issue_time`. Returns false if none can
    /// run.
    bool run_next_operation(logical_time min_issue_time, host_task_policy policy);
    /// Runs one ready device operation, selected with the seed. Returns false if none can run.
    bool run_random_operation();
    std::uint64_t generate_random_below(std::uint64_t limit) noexcept;
    /// Unlocks the mutex until a host task completes or a short timeout expires.
    void wait_for_progress();
    std::chrono::milliseconds get_deadlock_timeout() const noexcept;
    void report_deadlock(const entry& blocking_entry);

    call_tracker& calls_;
    finding_log& findings_;
    const simulator_options& options_;
    std::uint64_t random_state_;
    std::uint64_t synchronization_count_ = 0;
    /// The queues whose last poll returned false without running anything.
    std::unordered_set<queue_id> polled_queues_;
    work_queues queues_;
    host_function_thread host_thread_;
};

/// Returns the name of the enumerator.
const char* get_schedule_name(schedule policy) noexcept;

}  // namespace custody::mock
