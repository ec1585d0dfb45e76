#pragma once

// The happens-before relation. Having run does not order an operation, because a GPU might not have run it
// yet. One operation happens before another only if a chain of queue order and waits connects them, or if the
// host had synchronized with the first before it issued the second.

#include "simulator/core/driver_object.hpp"

#include <map>
#include <memory>
#include <string>

namespace custody::mock {

/// A counter of host actions. It orders the issue of operations relative to host synchronizations.
using logical_time = std::uint64_t;
inline constexpr logical_time never = UINT64_MAX;

/// Identifies a queue whose operations run in order: a stream, or one chain of a graph's nodes.
using queue_id = std::size_t;
/// The queue of the operations that the host performs directly.
inline constexpr queue_id host_queue = 0;

/// The position of an operation in its queue.
struct queue_position {
    queue_id queue = host_queue;
    logical_time issue_time = 0;
    /// When the host learned that the operation had completed.
    logical_time observed_time = never;
};

/// Maps each queue to the last of its operations that happens before a given operation.
using vector_clock = std::map<queue_id, std::shared_ptr<const queue_position>>;

/// One queued unit of work, or one action that the host performed directly.
struct operation {
    std::shared_ptr<queue_position> position;
    /// Everything that the host had done or observed by this time happens before this operation.
    logical_time host_sync_time = 0;
    /// The operations on other queues that happen before this one, except those that `host_sync_time` covers.
    /// It is complete once the operation starts.
    std::shared_ptr<const vector_clock> predecessors;

    /// The call that issued the operation. It is empty for a direct memory access by the host.
    std::optional<call_record> call;
    /// The text that findings append to the name of the call.
    std::string detail;
    object_name stream;

    bool has_run = false;
    /// The number of operations that had run when this one completed, including itself.
    std::uint64_t run_index = 0;
    /// The end time in the timeline, where every operation starts as early as its dependencies allow.
    logical_time timeline_end_time = 0;

    logical_time get_issue_time() const noexcept { return position->issue_time; }
    /// Returns true if the host knows that this operation has completed.
    bool is_observed_by_host() const noexcept { return has_run && position->observed_time != never; }
    bool happens_before(const operation& later) const;
    /// Orders this operation after `earlier`, and therefore after everything that happens before `earlier`.
    void order_after(const operation& earlier);

    friend std::ostream& operator<<(std::ostream& out, const operation& work);
};
using operation_ptr = std::shared_ptr<operation>;

}  // namespace custody::mock
