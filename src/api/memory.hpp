#pragma once

#include "api/api_call.hpp"
#include "context/context_state.hpp"
#include "memory/allocation.hpp"
#include "memory/pool_state.hpp"

// Operations that need both the memory layer and the command layer.
namespace custody::detail {

/// Allocates the memory that `request` specifies and, if it asks for zeroed contents, queues a fill on
/// `stream`. Pooled device memory comes from `pool`, or from the context's own pool if `pool` is null. The
/// context is made current only if a driver call is needed.
memory_result allocate_memory(const stream_state& stream, const pool_state* pool,
                              const allocation_request& request);

/// Queues an operation that sets each element of `destination` to the bytes in `element`. Unlike
/// `fill_region`, it supports arrays.
result<void> fill_on_stream(const stream_state& stream, const region& destination,
                            std::span<const std::byte> element);

}  // namespace custody::detail
