#pragma once

#include "support/ranked_mutex.hpp"

#include <map>
#include <memory>
#include <vector>

namespace custody::detail {

/// What a driver needs from each of its contexts.
class registered_context {
public:
    registered_context() = default;
    registered_context(const registered_context&) = delete;
    registered_context& operator=(const registered_context&) = delete;

    /// Returns the context's cached and deferred memory to the system, and blocks until the work that uses it
    /// has completed. Returns whether there was any.
    virtual bool reclaim_memory() noexcept = 0;

protected:
    ~registered_context() = default;
};

/// The live contexts of one driver, by `cuCtxGetId`. It keeps none of them alive.
class context_registry {
public:
    /// Returns the context registered under `context_id`. If there is none, registers and returns
    /// `candidate`.
    std::shared_ptr<registered_context> find_or_add(unsigned long long context_id,
                                                    const std::shared_ptr<registered_context>& candidate);

    /// Reclaims memory from every context, because they share the devices and the host. Returns whether there
    /// was any.
    bool reclaim_memory() const;

private:
    std::vector<std::shared_ptr<registered_context>> get_live_contexts() const;

    mutable ranked_mutex<std::mutex, lock_rank::context_registry> mutex_;
    std::map<unsigned long long, std::weak_ptr<registered_context>> contexts_;
};

}  // namespace custody::detail
