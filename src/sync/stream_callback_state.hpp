#pragma once

#include "sync/callback_dependency_set.hpp"

namespace custody::detail {

/// One stream's callbacks, and the callbacks on which its work depends.
class stream_callback_state {
public:
    explicit stream_callback_state(std::shared_ptr<callback_dispatcher> dispatcher)
        : dispatcher_(std::move(dispatcher)), source_(std::make_shared<callback_source>(dispatcher_)) {}

    /// Numbers `task` and makes the stream depend on it. Call this before submitting a task that can fail.
    void register_fallible_task(host_task& task) {
        task.callback_index = ++fallible_task_count_;
        dependencies.add(source_, task.callback_index);
    }
    /// Queues `task` on `stream`, which is this stream's handle.
    result<void> enqueue_task(driver_state& cuda, CUstream stream, std::shared_ptr<host_task> task) noexcept {
        return dispatcher_->enqueue(cuda, stream, source_, std::move(task));
    }
    /// Returns true if no stream of the context has a callback queued or running.
    bool is_dispatcher_idle() const noexcept { return dispatcher_->is_idle(); }

    callback_dependency_set dependencies;

private:
    const std::shared_ptr<callback_dispatcher> dispatcher_;
    const std::shared_ptr<callback_source> source_;
    std::atomic<std::uint64_t> fallible_task_count_{0};
};

}  // namespace custody::detail
