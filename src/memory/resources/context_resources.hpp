#pragma once

#include "memory/resources/block_cache.hpp"
#include "memory/resources/external_resources.hpp"
#include "memory/resources/pool_resource.hpp"
#include "memory/resources/recent_size_filter.hpp"
#include "memory/resources/synchronous_resources.hpp"

namespace custody::detail {

/// The memory resources that every context has.
struct context_resources {
    explicit context_resources(context_core& context) noexcept
        : pool(context),
          unpooled(context),
          pinned(context),
          managed(context),
          arrays(context),
          registered(context),
          external(context),
          device_cache(context, pool, memory_space::device),
          pinned_cache(context, pinned, memory_space::host) {}

    /// Moves the blocks of both caches to the deferred release queue.
    void trim_caches() noexcept {
        static_cast<void>(device_cache.trim());
        static_cast<void>(pinned_cache.trim());
    }

    context_pool_resource pool;
    unpooled_resource unpooled;
    pinned_resource pinned;
    managed_resource managed;
    array_resource arrays;
    registered_resource registered;
    external_resource external;
    block_cache device_cache;
    block_cache pinned_cache;
    /// Decides which requests `device_cache` may cache.
    recent_size_filter recent_device_sizes;
};

}  // namespace custody::detail
