#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>

namespace custody::mock {

/// A set of byte offsets, stored as disjoint half-open intervals.
///
/// Extending the interval that `add` last modified takes constant time, which makes sequential accesses
/// cheap.
class range_set {
public:
    range_set() = default;
    range_set(const range_set&) = delete;
    range_set& operator=(const range_set&) = delete;
    ~range_set() = default;

    /// Adds the offsets in [`begin`, `end`).
    void add(std::uint64_t begin, std::uint64_t end) {
        if (begin >= cached_begin_ && begin <= *cached_end_ && end < next_begin_) [[likely]] {
            *cached_end_ = std::max(*cached_end_, end);
        } else if (begin < end) {
            add_uncached(begin, end);
        }
    }

    /// Removes the offsets in [`begin`, `end`). Requires `begin <= end`.
    void remove(std::uint64_t begin, std::uint64_t end) {
        if (begin == end) return;
        add(begin, end);
        const auto interval = std::prev(intervals_.upper_bound(begin));
        if (interval->second > end) intervals_.emplace(end, interval->second);
        interval->second = begin;
        if (interval->first == begin) intervals_.erase(interval);
        next_begin_ = 0;
        cached_end_ = &dummy_end_;
    }

    /// Returns the smallest offset >= `begin` that is not in the set.
    std::uint64_t find_first_gap(std::uint64_t begin) const {
        const auto next = intervals_.upper_bound(begin);
        return next == intervals_.begin() ? begin : std::max(begin, std::prev(next)->second);
    }
    /// Returns the smallest offset >= `begin` that is in the set, or `UINT64_MAX` if there is none.
    std::uint64_t find_first_member(std::uint64_t begin) const {
        if (find_first_gap(begin) != begin) return begin;
        const auto next = intervals_.upper_bound(begin);
        return next == intervals_.end() ? UINT64_MAX : next->first;
    }

    /// Returns the intervals, as a map from each one's begin offset to its end offset.
    const std::map<std::uint64_t, std::uint64_t>& get_intervals() const noexcept { return intervals_; }

private:
    /// Inserts [`begin`, `end`), merges the intervals that it touches, and caches the merged interval.
    void add_uncached(std::uint64_t begin, std::uint64_t end) {
        auto next = intervals_.upper_bound(begin);
        auto interval = next == intervals_.begin() ? intervals_.end() : std::prev(next);
        if (interval == intervals_.end() || interval->second < begin)
            interval = intervals_.emplace_hint(next, begin, end);
        for (; next != intervals_.end() && next->first <= end; next = intervals_.erase(next))
            end = std::max(end, next->second);
        interval->second = std::max(interval->second, end);
        cached_begin_ = interval->first;
        cached_end_ = &interval->second;
        next_begin_ = next == intervals_.end() ? UINT64_MAX : next->first;
    }

    std::map<std::uint64_t, std::uint64_t> intervals_;
    /// The target of `cached_end_` while no interval is cached, so that `add` needs no null check.
    std::uint64_t dummy_end_ = 0;
    std::uint64_t cached_begin_ = 0;
    std::uint64_t* cached_end_ = &dummy_end_;
    /// The begin offset of the interval after the cached one, or 0 while no interval is cached.
    std::uint64_t next_begin_ = 0;
};

}  // namespace custody::mock
