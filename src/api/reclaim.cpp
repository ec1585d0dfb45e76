// The methods that report and release the memory that a context caches.
#include "api/api_call.hpp"
#include "context/context_state.hpp"

#include <custody/context.hpp>

namespace custody {

result<cache_usage> context::cached(call_site site) const noexcept {
    return detail::with_context(state_, site, [&](auto&) -> result<cache_usage> {
        const detail::context_state& state = detail::get_context_state(*state_);
        cache_usage usage{state.resources.device_cache.get_cached_bytes(),
                          state.resources.pinned_cache.get_cached_bytes()};
        state.stager.report_usage(usage);
        return usage;
    });
}

result<void> context::trim(call_site site) const noexcept {
    return detail::with_context(state_, site, [&](auto&) {
        detail::context_state& state = detail::get_context_state(*state_);
        state.release_unused_memory();
        return state.resources.pool.trim();
    });
}

}  // namespace custody
