#pragma once

#include "simulator/core/driver_object.hpp"
#include "simulator/core/h200.hpp"
#include "simulator/scheduling/operation.hpp"

#include <set>

namespace custody::mock {

/// The object behind a `CUcontext`.
struct simulated_context : context_base {
    bool is_primary = false;
    /// False for a destroyed context, and for a primary context that is released or reset but keeps its
    /// handle.
    bool is_active = true;
    unsigned flags = 0;
    h200::limit_table limits = h200::default_limits;
    /// The bytes that kernels have allocated with `malloc`.
    std::size_t used_heap_bytes = 0;
    CUfunc_cache cache_preference = CU_FUNC_CACHE_PREFER_NONE;
    /// The ids of the contexts whose memory this context's kernels may access.
    std::set<unsigned long long> peer_context_ids;

    /// The queues of this context's streams that may have pending work, including those of destroyed streams.
    std::set<queue_id> busy_queues;
    /// The operation that the next operation on a blocking stream must wait for.
    operation_ptr last_legacy_operation;
    /// The blocking streams that have received work since `last_legacy_operation`. The next operation on the
    /// legacy stream must wait for them.
    std::set<queue_id> blocking_queues_since_legacy;
};
using context_ptr = std::shared_ptr<simulated_context>;

/// Returns the context that owns `object`, or null if it does not belong to one.
inline context_ptr get_owning_context(const driver_object& object) noexcept {
    return std::static_pointer_cast<simulated_context>(object.context);
}

}  // namespace custody::mock
