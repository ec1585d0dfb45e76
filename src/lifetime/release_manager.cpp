#include "lifetime/release_manager.hpp"

#include <algorithm>

namespace custody::detail {

progress release_manager::try_release(driver_resource& resource, blocking_policy policy) noexcept {
    const auto release_step = [&]() -> result<progress> {
        if (policy == blocking_policy::forbidden && resource.is_release_blocking() && !streams_.poll_idle())
            return progress::pending;
        return resource.try_release();
    };
    return device_.release(
        release_step, [&] { return resource.try_release_after_loss(); }, resource.get_context_requirement());
}

void release_manager::retire(std::unique_ptr<driver_resource> resource) noexcept {
    if (device_.cuda.is_process_epoch_expired()) return deferred_release_queue::leak(std::move(resource));
    release_completed();
    if (try_release(*resource, blocking_policy::forbidden) == progress::pending) defer(std::move(resource));
}

void release_manager::release_completed_and_destroy() noexcept {
    release_completed_batch(blocking_policy::forbidden, [](std::unique_ptr<driver_resource> /*released*/) {});
}

void release_manager::release_completed_batch(
    blocking_policy policy, function_ref<void(std::unique_ptr<driver_resource>)> dispose) noexcept {
    constexpr std::size_t max_failed_attempts = 3;
    const scoped_cleanup_error_sink no_sink{nullptr};
    for (std::size_t attempts_left = std::min(max_failed_attempts, deferred_.size()); attempts_left > 0;) {
        auto resource = deferred_.pop_front();
        if (!resource) break;
        if (try_release(*resource, policy) == progress::done) {
            dispose(std::move(resource));
        } else {
            defer(std::move(resource));
            --attempts_left;
        }
    }
}

}  // namespace custody::detail
