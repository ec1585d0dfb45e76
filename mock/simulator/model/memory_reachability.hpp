#pragma once

#include "simulator/memory/allocation.hpp"
#include "simulator/objects/context.hpp"

namespace custody::mock {

/// Returns null if work that runs in `context` can access `block`. Otherwise returns the reason, as a phrase
/// that completes "the allocation is ...".
inline const char* get_access_error(const allocation& block, const simulated_context& context) {
    if (block.is_host_visible()) return nullptr;
    if (block.context) {
        const bool is_accessible =
            block.context.get() == &context || context.peer_context_ids.contains(block.context->id);
        return is_accessible ? nullptr : "in another context, to which peer access is not enabled";
    }
    const bool is_granted = block.pool && block.pool->granted_devices.contains(context.device);
    if (block.device == context.device || is_granted) return nullptr;
    return "on another device, in a pool that has not granted access";
}

}  // namespace custody::mock
