#include "graph/graph_dependency_builder.hpp"

#include <algorithm>
#include <utility>

namespace custody::detail {

void graph_dependency_builder::add_access(const void* key, const range_access& usage) {
    if (usage.range.empty()) return;
    auto& segments = segments_[key];
    segments.try_emplace(0);
    const auto split_at = [&](std::size_t offset) {
        return segments.try_emplace(offset, std::prev(segments.upper_bound(offset))->second).first;
    };
    const auto first = split_at(usage.range.begin);
    const auto last = split_at(usage.range.end);
    // A read that spans many segments, or a segment with many readers, is treated as a write, which merges
    // the segments. Otherwise the number of edges and readers would be quadratic in the number of steps.
    constexpr std::ptrdiff_t max_read_segments = 64;
    const auto has_max_readers = [](const auto& entry) {
        constexpr std::size_t max_readers = 256;
        return entry.second.readers.size() >= max_readers;
    };
    const bool is_write = usage.kind == access_kind::write ||
                          std::distance(first, last) > max_read_segments ||
                          std::any_of(first, last, has_max_readers);
    for (auto entry = first; entry != last; ++entry) {
        auto& [writer, readers] = entry->second;
        if (writer) dependencies_.insert(*writer);
        if (is_write) {
            dependencies_.insert(readers.begin(), readers.end());
        } else {
            readers.push_back(get_current_step());
        }
    }
    if (!is_write) return;
    first->second = {get_current_step(), {}};
    segments.erase(std::next(first), last);
}

std::vector<std::size_t> graph_dependency_builder::finish_step() {
    dependencies_.erase(get_current_step());
    std::vector<std::size_t> direct_dependencies;
    // Every step below `first_unordered` is already ordered before the current step, so it needs no edge.
    std::size_t first_unordered = 0;
    for (auto step = dependencies_.rbegin(); step != dependencies_.rend() && *step >= first_unordered;
         ++step) {
        direct_dependencies.push_back(*step);
        first_unordered = std::max(first_unordered, first_unordered_steps_[*step]);
    }
    while (dependencies_.contains(first_unordered) || first_unordered == get_current_step())
        ++first_unordered;

    for (const std::size_t step : std::exchange(dependencies_, {})) leaf_steps_.erase(step);
    leaf_steps_.insert(get_current_step());
    first_unordered_steps_.push_back(first_unordered);
    return direct_dependencies;
}

}  // namespace custody::detail
