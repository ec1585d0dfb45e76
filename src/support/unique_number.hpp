#pragma once

#include <atomic>
#include <cstdint>

namespace custody::detail {

/// Returns a nonzero number that no other call with the same `Tag` returns. Each thread reserves numbers in
/// batches, so that threads rarely write to the same cache line.
template <class Tag>
std::uint64_t generate_unique_number() noexcept {
    constexpr std::uint64_t batch_size = 1024;
    static constinit std::atomic<std::uint64_t> last_reserved_number{0};
    [[gnu::tls_model("initial-exec")]] static constinit thread_local std::uint64_t last_number = 0;
    if (last_number % batch_size == 0)
        last_number = last_reserved_number.fetch_add(batch_size, std::memory_order_relaxed);
    return ++last_number;
}

}  // namespace custody::detail
