#pragma once

#include "lifetime/memory_reclaimer.hpp"

#include <custody/object.hpp>

namespace custody::detail {

/// Returns an id with a number that no other object of the process has.
object_id make_object_id(const char* kind) noexcept;

/// The part of a context that every object references: the CUDA context, its streams and its deferred
/// releases. The most derived class adds the services of later layers, and calls `shut_down`.
struct context_core {
    context_core(const context_core&) = delete;
    context_core& operator=(const context_core&) = delete;

    /// Removes and returns the failure of a callback of this context, or of one on which any of its streams
    /// depends.
    result<void> take_callback_failure() const;

    const object_id id = make_object_id("context");

private:
    /// Declared before `device`, so that the host data of a resource that could not be released outlives the
    /// CUDA context.
    deferred_release_queue deferred_;

public:
    device_context device;
    const std::shared_ptr<callback_dispatcher> callbacks;
    stream_registry streams;
    release_manager releases{device, streams, deferred_};
    memory_reclaimer reclaimer{device, streams, releases, deferred_};

protected:
    explicit context_core(const custody::device& gpu)
        : device(gpu), callbacks(std::make_shared<callback_dispatcher>(gpu.driver())) {}
    ~context_core() = default;

    /// Waits for every stream, and releases every deferred resource. Leaks those that may still be in use.
    void shut_down() noexcept;

private:
    void leak_resources_in_use() noexcept;
};

}  // namespace custody::detail
