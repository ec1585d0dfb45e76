#include "memory/pool_quota.hpp"

#include "support/polling.hpp"
#include "support/unique_number.hpp"

namespace custody::detail {

pool_quota::pool_quota() noexcept : id_(quota_id{generate_unique_number<quota_id>()}) {}

// This loops because another thread may have taken a deferred block out of the queue to release it.
result<void> pool_quota::reserve_bytes(std::size_t bytes, memory_reclaimer& reclaimer) noexcept {
    const auto exceeds_limit = [&] { return bytes > max_bytes - used_bytes; };
    return poll_until_done([&]() -> result<progress> {
        std::size_t current_bytes = used_bytes;
        while (bytes <= max_bytes - current_bytes) {
            if (!used_bytes.compare_exchange_weak(current_bytes, current_bytes + bytes)) continue;
            live_bytes_ += bytes;
            return progress::done;
        }
        if (bytes <= max_bytes - live_bytes_ && reclaimer.reclaim_quota(id_, exceeds_limit))
            return progress::pending;
        return error{errc::out_of_memory,
                     "the requested {} bytes and the {} in use exceed the pool's max_bytes of {}", bytes,
                     current_bytes, max_bytes};
    });
}

}  // namespace custody::detail
