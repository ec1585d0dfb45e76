#pragma once

#include "commands/copy_stager.hpp"
#include "memory/resources/context_resources.hpp"

namespace custody::detail {

/// A complete context: the core that every object references, and the services that only `api/` needs.
class context_state final : public context_core, public registered_context {
public:
    /// Returns a context whose `device` is not initialized yet. Its last reference may be released on any
    /// thread, even inside a stream callback.
    static std::shared_ptr<context_state> create(const custody::device& gpu);

    /// Destroys, in this order: the stager, the caches, the streams and deferred resources, the pool, and the
    /// CUDA context.
    ~context_state();

    /// Releases the caches, the staging buffers and the deferred resources, and blocks until the work that
    /// uses them has completed. Returns whether there was any memory to release. The pool keeps what it
    /// receives.
    bool release_unused_memory() noexcept;
    bool reclaim_memory() noexcept override;

    context_resources resources{*this};
    copy_stager stager{*this};

private:
    explicit context_state(const custody::device& gpu) : context_core(gpu) {}
};

/// Returns the complete context of which `core` is a part.
inline context_state& get_context_state(context_core& core) noexcept {
    return static_cast<context_state&>(core);
}

}  // namespace custody::detail
