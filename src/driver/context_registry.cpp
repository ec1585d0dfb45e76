#include "driver/context_registry.hpp"

namespace custody::detail {

std::shared_ptr<registered_context> context_registry::find_or_add(
    unsigned long long context_id, const std::shared_ptr<registered_context>& candidate) {
    const std::lock_guard lock{mutex_};
    std::erase_if(contexts_, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<registered_context>& entry = contexts_[context_id];
    if (auto existing_context = entry.lock()) return existing_context;
    entry = candidate;
    return candidate;
}

bool context_registry::reclaim_memory() const {
    bool was_any_reclaimed = false;
    for (const auto& context : get_live_contexts()) was_any_reclaimed |= context->reclaim_memory();
    return was_any_reclaimed;
}

std::vector<std::shared_ptr<registered_context>> context_registry::get_live_contexts() const {
    std::vector<std::shared_ptr<registered_context>> live_contexts;
    const std::lock_guard lock{mutex_};
    live_contexts.reserve(contexts_.size());
    for (const auto& entry : contexts_) {
        if (auto context = entry.second.lock()) live_contexts.push_back(std::move(context));
    }
    return live_contexts;
}

}  // namespace custody::detail
