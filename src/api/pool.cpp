#include "api/api_call.hpp"
#include "context/context_state.hpp"
#include "memory/pool_state.hpp"

#include <custody/context.hpp>

namespace custody {

using detail::pool_state;
using detail::with_state;

result<pool> context::make_pool(const pool_options& options, call_site site) const noexcept {
    return detail::with_context(state_, site, [&](auto&) -> result<pool> {
        auto state = std::make_shared<pool_state>(state_);
        CUSTODY_TRY(state->open(options));
        return detail::private_access::make<pool>(std::move(state));
    });
}

result<void> context::grant_access(const context& peer, call_site site) const noexcept {
    return detail::with_context(state_, site, [&](auto&) -> result<void> {
        CUSTODY_TRY_ASSIGN(const auto gpu, peer.device());
        return detail::get_context_state(*state_).resources.pool.grant_access(gpu);
    });
}

result<void> pool::grant_access(const custody::context& peer, call_site site) const noexcept {
    return with_state<pool_state>(*this, site, [&](auto& self) -> result<void> {
        CUSTODY_TRY_ASSIGN(const auto gpu, peer.device());
        return self.grant_access(gpu);
    });
}

result<pool_usage> pool::usage(call_site site) const noexcept {
    return with_state<pool_state>(*this, site, [](auto& self) -> result<pool_usage> {
        self.release_deferred_blocks(detail::blocking_policy::forbidden);
        // The used size comes from custody's quota, because the driver's counter lags behind frees, even
        // completed ones.
        pool_usage usage{.used = self.get_quota().used_bytes,
                         .peak_used_bytes = self.get_quota().peak_used_bytes};
        for (const auto& [key, output] :
             {std::pair{CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &usage.reserved},
              std::pair{CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, &usage.peak_reserved_bytes}}) {
            static_assert(sizeof *output == sizeof(cuuint64_t));
            CUSTODY_TRY(
                self.context->device.cuda.call(call::mem_pool_get_attribute, self.handle.get(), key, output));
        }
        return usage;
    });
}

result<void> pool::trim(std::size_t min_bytes_to_keep, call_site site) const noexcept {
    return with_state<pool_state>(*this, site, [&](auto& self) {
        self.release_deferred_blocks(detail::blocking_policy::forbidden);
        return self.context->device.cuda.call(call::mem_pool_trim_to, self.handle.get(), min_bytes_to_keep);
    });
}

CUmemoryPool pool::unsafe_handle() const noexcept {
    return state_ ? detail::get_state_as<pool_state>(*this)->handle.get() : nullptr;
}

}  // namespace custody
