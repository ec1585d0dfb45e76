#include "lifetime/memory_reclaimer.hpp"

#include "sync/stream_wait.hpp"

namespace custody::detail {

bool memory_reclaimer::run_exclusively(function_ref<bool(deferred_release_queue&)> step) noexcept {
    deferred_release_queue released;
    const bool was_any_reclaimed = [&] {
        const scoped_cleanup_deferral deferral;
        const std::lock_guard lock{mutex_};
        if (!step(released)) return false;
        last_reclaiming_thread_ = std::this_thread::get_id();
        return true;
    }();
    device_.cuda.cleanup.report_deferred();
    return was_any_reclaimed;
}

void memory_reclaimer::release_completed_blocking() noexcept {
    if (deferred_.size() == 0) return;
    const scoped_cleanup_error_sink no_sink{nullptr};
    run_exclusively([&](deferred_release_queue& released) {
        releases_.release_completed_batch(blocking_policy::allowed,
                                          [&](auto resource) { released.push_back(std::move(resource)); });
        return released.size() != 0;
    });
}

bool memory_reclaimer::wait_and_release_all() noexcept {
    return run_exclusively([&](deferred_release_queue& released) {
        deferred_.visit_each([&](std::unique_ptr<driver_resource>& resource) {
            wait_for_memory_accesses(*resource);
            if (releases_.try_release(*resource, blocking_policy::allowed) == progress::done)
                released.push_back(std::move(resource));
        });
        return released.size() != 0;
    });
}

// The frees come second, because a deleter that the first step runs may queue one.
bool memory_reclaimer::reclaim_memory() noexcept {
    const bool was_any_released = wait_and_release_all();
    const bool was_any_freed =
        run_exclusively([&](deferred_release_queue&) { return wait_for_queued_frees(); });
    const std::thread::id last_thread = last_reclaiming_thread_;
    return was_any_released || was_any_freed ||
           (last_thread != std::thread::id{} && last_thread != std::this_thread::get_id());
}

bool memory_reclaimer::wait_for_queued_frees() noexcept {
    bool was_any_freed = false;
    device_.release([&]() -> result<progress> {
        for (const submission_ref& submission : streams_.get_pending_submissions()) {
            const submission_ref last_free{submission.timeline,
                                           submission.timeline->sequences.get_last_free()};
            if (!last_free.is_completed() && wait_for_completion(*last_free.timeline, last_free.sequence))
                was_any_freed = true;
        }
        return progress::done;
    });
    return was_any_freed;
}

// A wait would also invalidate another library's capture, so it uses the guarded release path.
void memory_reclaimer::wait_for_memory_accesses(driver_resource& resource) noexcept {
    const auto wait_step = [&]() -> result<progress> {
        // If the wait fails, the release that follows finds the resource still in use.
        static_cast<void>(resource.wait_for_memory_accesses());
        return progress::done;
    };
    device_.release(wait_step, wait_step);
}

bool memory_reclaimer::reclaim_quota(quota_id quota, function_ref<bool()> should_wait) noexcept {
    const scoped_cleanup_error_sink no_sink{nullptr};
    bool did_all_waits_succeed = true;
    deferred_.visit_each([&](std::unique_ptr<driver_resource>& resource) {
        if (resource->get_quota_id() != quota) return;
        const bool is_waiting = should_wait();
        if (is_waiting) wait_for_memory_accesses(*resource);
        if (releases_.try_release(*resource, blocking_policy::forbidden) == progress::done) {
            resource.reset();
        } else if (is_waiting) {
            did_all_waits_succeed = false;
        }
    });
    return did_all_waits_succeed;
}

}  // namespace custody::detail
