#pragma once

#include <cstdint>

namespace custody::detail {

/// The order in which mutexes are locked. A thread may block on a mutex only if its rank is higher than that
/// of every mutex that the thread holds.
enum class lock_rank : std::uint8_t {
    copy_stager = 1,
    memory_reclaimer,
    recording,
    graph,
    module,
    /// Several may be held at once, in increasing order of tracker id.
    access_tracker,
    /// Two may be held at once, in increasing order of timeline id.
    stream_timeline,
    block_cache,
    pool_creation,
    linker,
    loaded_drivers,
    stream_registry,
    deferred_release_queue,
    callback_dependency_set,
    callback_dispatcher,
    context_registry,
    cleanup_handler,
};

}  // namespace custody::detail
