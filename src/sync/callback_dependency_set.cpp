#include "sync/callback_dependency_set.hpp"

#include <algorithm>

namespace custody::detail {
namespace {

constexpr auto is_source_before = [](const auto& left, const auto& right) {
    return left.source.owner_before(right.source);
};

/// Returns true if `superset` includes every unexpired dependency of `subset`.
bool includes_dependencies(const auto& superset, const auto& subset) noexcept {
    return std::ranges::all_of(subset, [&](const auto& entry) {
        const auto [match, match_end] =
            std::equal_range(superset.begin(), superset.end(), entry, is_source_before);
        return entry.source.expired() ||
               (match != match_end && match->max_callback_index >= entry.max_callback_index);
    });
}

}  // namespace

callback_dependency_set::shared_list callback_dependency_set::get_list() const noexcept {
    const std::lock_guard lock{mutex_};
    return list_;
}

void callback_dependency_set::replace_list(shared_list new_list) noexcept {
    const std::lock_guard lock{mutex_};
    list_.swap(new_list);
    list_address_ = list_.get();
}

void callback_dependency_set::add(const std::shared_ptr<callback_source>& source,
                                  std::uint64_t max_callback_index) {
    merge_list(std::make_shared<entry_list>(1, entry{source, max_callback_index}));
}

// Shares `other_list` if it includes this one, so that the next `inherit` only compares two pointers.
[[gnu::noinline]] void callback_dependency_set::merge_list(const shared_list& other_list) {
    if (!other_list) return;  // the other set is an event's, and another thread has just recorded the event
    const std::lock_guard lock{mutex_};
    if (!list_ || includes_dependencies(*other_list, *list_)) {
        list_ = other_list;
    } else if (!includes_dependencies(*list_, *other_list)) {
        entry_list sorted_entries;
        std::merge(list_->begin(), list_->end(), other_list->begin(), other_list->end(),
                   std::back_inserter(sorted_entries), is_source_before);
        entry_list unique_entries;
        for (const entry& next : sorted_entries) {
            if (!unique_entries.empty() && !is_source_before(unique_entries.back(), next)) {
                std::uint64_t& max_callback_index = unique_entries.back().max_callback_index;
                max_callback_index = std::max(max_callback_index, next.max_callback_index);
            } else if (!next.source.expired()) {
                unique_entries.push_back(next);
            }
        }
        list_ = std::make_shared<entry_list>(std::move(unique_entries));
    }
    list_address_ = list_.get();
}

result<void> callback_dependency_set::search_and_take_failure() const noexcept {
    const shared_list list = get_list();
    if (!list) return success();
    for (const entry& dependency : *list) {
        if (const auto source = dependency.source.lock())
            CUSTODY_TRY(source->take_failure(dependency.max_callback_index));
    }
    return success();
}

}  // namespace custody::detail
