#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

namespace custody::detail {

/// A set-associative cache of about a thousand recently requested sizes. It keeps blocks whose size never
/// recurs out of the block cache.
class recent_size_filter {
public:
    /// Inserts `bytes`, and returns whether it was already present. Concurrent calls can return a wrong
    /// result, which affects only speed.
    bool test_and_insert(std::size_t bytes) noexcept {
        const std::uint64_t hash = bytes * 0x9e3779b97f4a7c15;
        const auto fingerprint = static_cast<std::uint32_t>(hash >> 24) | 1;
        auto& set = sets_[hash >> 56];
        constexpr auto relaxed = std::memory_order_relaxed;
        if (std::ranges::any_of(set, [&](const auto& entry) { return entry.load(relaxed) == fingerprint; }))
            return true;
        for (std::size_t way = set.size() - 1; way > 0; --way)
            set[way].store(set[way - 1].load(relaxed), relaxed);
        set[0].store(fingerprint, relaxed);
        return false;
    }

private:
    std::array<std::array<std::atomic<std::uint32_t>, 4>, 256> sets_{};
};

}  // namespace custody::detail
