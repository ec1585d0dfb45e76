#pragma once

#include "simulator/scheduling/task.hpp"

#include <deque>
#include <unordered_map>

namespace custody::mock {

/// The queues of pending operations. This class tracks which operations are ready and runs device work on
/// request. It never blocks; `scheduler` decides when work runs.
class work_queues {
public:
    /// A pending operation. It stays at the front of its queue until it completes.
    struct entry {
        operation_ptr work;
        task action;
        /// The operations on other queues that `work` waits for and has not been ordered after yet.
        std::vector<operation_ptr> dependencies;
        /// True once a host task has been passed to `host_function_thread`.
        bool is_dispatched = false;
    };
    using completion_listener = std::function<void(const operation&)>;

    /// The duration of every operation in the timeline.
    static constexpr logical_time nominal_duration = 10;

    queue_id create_queue() noexcept { return ++last_queue_id_; }
    /// Advances the logical clock and returns the new time.
    logical_time advance_time() noexcept { return ++current_time_; }

    /// Appends `action` to `queue` as an operation of `call` that also waits for `dependencies`. Null
    /// dependencies are ignored.
    operation_ptr enqueue(queue_id queue, object_name stream, call_record call, task action,
                          std::vector<operation_ptr> dependencies);

    /// Runs the dependencies of `target`, and then `target`. Returns null on success, and otherwise the host
    /// task or value wait that blocks progress.
    entry* run_through(const operation& target);
    /// Runs an entry that `find_ready_front` returned. Returns false, without running it, if it is a host
    /// task or an unsatisfied value wait.
    bool try_run(entry& front);
    /// Marks `front` as completed and removes it from its queue.
    void complete(entry& front);
    /// Returns the oldest queue front that was issued at or after `min_issue_time` and waits for no other
    /// queue, or null.
    entry* find_ready_front(logical_time min_issue_time);

    /// Records that the host has observed the completion of `completed` and of all its predecessors.
    void record_host_sync(const operation& completed);
    /// Records that the host has observed the completion of the predecessors of `started`.
    void record_host_sync_before(const operation& started);

    /// Sets the sticky error, unless there is one already. From then on, operations complete without running,
    /// except for callbacks.
    void set_sticky_error(CUresult status) noexcept {
        if (sticky_error_ == CUDA_SUCCESS) sticky_error_ = status;
    }
    CUresult get_sticky_error() const noexcept { return sticky_error_; }

    /// Returns the last operation of `queue`, or null if the host has observed the completion of all of them.
    operation_ptr get_last_operation(queue_id queue) const;
    std::size_t get_pending_count(queue_id queue) const;
    operation_ptr get_front_operation(queue_id queue) const { return queues_.at(queue).pending.front().work; }
    /// Returns the issue time of the oldest pending operation, or `never` if there is none.
    logical_time get_oldest_front_time() const noexcept {
        return fronts_.empty() ? never : fronts_.begin()->first;
    }
    /// Returns the latest issue time among the fronts of the queues, or 0 if no operation is pending.
    logical_time get_newest_front_time() const noexcept {
        return fronts_.empty() ? 0 : fronts_.rbegin()->first;
    }
    /// Returns the pending host tasks and signals, keyed by issue time.
    const std::map<logical_time, operation_ptr>& get_host_observable_operations() const noexcept {
        return host_observable_operations_;
    }
    /// Returns true if a pending operation can wait for the host or signal it.
    bool has_pending_host_interaction() const noexcept {
        return !host_observable_operations_.empty() || pending_value_wait_count_ != 0;
    }
    std::uint64_t get_completed_count() const noexcept { return completed_count_; }

    /// Sets a function that receives each operation as it completes.
    void set_completion_listener(completion_listener on_complete) { on_complete_ = std::move(on_complete); }

private:
    struct queue_state {
        std::deque<entry> pending;
        /// The positions of the operations whose completion the host has not observed.
        std::deque<std::shared_ptr<queue_position>> unobserved;
        operation_ptr last_enqueued;
        /// The last completed operation, until the next front has been ordered after it.
        operation_ptr last_completed;
    };

    /// Orders the front of a queue after its completed dependencies. Returns a dependency that has not run,
    /// or null if there is none.
    static const operation* resolve_dependencies(queue_state& state);
    void record_host_sync_through(queue_id queue, logical_time last_issue_time);

    /// Contains only the queues that have pending or unobserved operations.
    std::unordered_map<queue_id, queue_state> queues_;
    /// The queues that have pending operations, keyed by the issue time of their front.
    std::map<logical_time, queue_state*> fronts_;
    std::map<logical_time, operation_ptr> host_observable_operations_;
    std::size_t pending_value_wait_count_ = 0;
    queue_id last_queue_id_ = host_queue;
    logical_time current_time_ = 0;
    std::uint64_t completed_count_ = 0;
    CUresult sticky_error_ = CUDA_SUCCESS;
    completion_listener on_complete_;
};

}  // namespace custody::mock
