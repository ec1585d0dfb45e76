#include "sync/callback_dispatcher.hpp"

#include "support/polling.hpp"

#include <custody/detail/entry_point.hpp>

#include <algorithm>
#include <new>

namespace custody::detail {
namespace {

/// Sets `is_running_callback` for its lifetime.
class scoped_callback_flag {
public:
    scoped_callback_flag() noexcept : was_running_(std::exchange(is_running_callback, true)) {}
    scoped_callback_flag(const scoped_callback_flag&) = delete;
    scoped_callback_flag& operator=(const scoped_callback_flag&) = delete;
    ~scoped_callback_flag() { is_running_callback = was_running_; }

private:
    bool was_running_;
};

}  // namespace

/// The user data of one `cuStreamAddCallback` call.
struct callback_dispatcher::callback_payload {
    std::shared_ptr<callback_dispatcher> dispatcher;
    std::shared_ptr<callback_source> source;
    std::shared_ptr<host_task> task;
};

result<void> callback_source::take_failure(std::uint64_t max_callback_index) const noexcept {
    const auto owner = dispatcher.lock();
    return owner ? owner->take_failure(this, max_callback_index) : success();
}

// cuLaunchHostFunc is unsuitable: after a device fault it never calls back, so the task would leak.
result<void> callback_dispatcher::enqueue(driver_state& cuda, CUstream stream,
                                          const std::shared_ptr<callback_source>& source,
                                          std::shared_ptr<host_task> task) noexcept {
    auto* const payload = new (std::nothrow) callback_payload{shared_from_this(), source, std::move(task)};
    if (payload == nullptr) return error{errc::out_of_host_memory};
    ++pending_count_;
    auto enqueue_result =
        cuda.call(call::stream_add_callback, stream, dispatch_callback, static_cast<void*>(payload), 0U);
    if (!enqueue_result) {
        --pending_count_;
        delete payload;
    }
    return enqueue_result;
}

void callback_dispatcher::dispatch_callback(CUstream /*stream*/, CUresult status, void* user_data) noexcept {
    const scoped_callback_flag flag;  // also covers the objects that the task's destructor destroys
    const std::unique_ptr<callback_payload> payload{static_cast<callback_payload*>(user_data)};
    if (status == CUDA_SUCCESS) payload->dispatcher->run_task(*payload->task, payload->source);
    payload->task.reset();
    --payload->dispatcher->pending_count_;
}

void callback_dispatcher::wait_until_idle() const noexcept {
    wait_until([&] { return is_idle(); });
}

void callback_dispatcher::run_task(host_task& task, const std::shared_ptr<callback_source>& source) noexcept {
    assert_no_lock_held("a stream callback");
    const scoped_callback_flag flag;
    const auto task_result = task.run();
    if (task_result) return;
    if (const auto store_result = store_failure({source, task.callback_index, task_result.error()});
        !store_result)
        report_cleanup_failure(store_result.error());
}

result<void> callback_dispatcher::store_failure(const stored_failure& failure) noexcept {
    const std::lock_guard lock{mutex_};
    if (std::ranges::find(failures_, failure.source, &stored_failure::source) != failures_.end())
        return failure.cause;
    const auto append_result = catch_exceptions([&]() -> result<void> {
        failures_.push_back(failure);
        return success();
    });
    if (!append_result) return failure.cause;
    if (failures_.size() > max_stored_failures) {
        const error oldest_cause = failures_.front().cause;
        failures_.erase(failures_.begin());
        return oldest_cause;
    }
    ++process_failure_count;
    return success();
}

void callback_dispatcher::report_cleanup_failure(const error& cause) const noexcept {
    if (const auto cuda = cuda_.lock()) cuda->cleanup.report(cause);
}

void callback_dispatcher::report_stored_failures() noexcept {
    for (auto failure = take_failure(); !failure; failure = take_failure())
        report_cleanup_failure(failure.error());
}

result<void> callback_dispatcher::take_failure(const callback_source* source,
                                               std::uint64_t max_callback_index) noexcept {
    const std::lock_guard lock{mutex_};
    const auto match = std::ranges::find_if(failures_, [&](const stored_failure& failure) {
        return source == nullptr ||
               (failure.source.get() == source && failure.callback_index <= max_callback_index);
    });
    if (match == failures_.end()) return success();
    const error cause = match->cause.as_partly_queued();
    failures_.erase(match);
    --process_failure_count;
    return cause;
}

}  // namespace custody::detail
