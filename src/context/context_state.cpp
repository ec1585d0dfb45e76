#include "context/context_state.hpp"

#include "support/polling.hpp"

#include <custody/detail/context_teardown.hpp>

#include <pthread.h>

namespace custody::detail {
namespace {

constinit std::atomic<std::size_t> teardown_thread_count{0};

void* run_teardown_thread(void* context) noexcept {
    delete static_cast<context_state*>(context);
    --teardown_thread_count;
    return nullptr;
}

/// Inside a stream callback the driver rejects every release, and no later call on this context can retry
/// them. In that case a new thread destroys the context.
void destroy_context(context_state* context) noexcept {
    if (context->device.cuda.is_process_epoch_expired() || !context->device.is_in_callback()) {
        delete context;
        return;
    }
    ++teardown_thread_count;
    if (pthread_t thread{}; pthread_create(&thread, nullptr, run_teardown_thread, context) == 0) {
        pthread_detach(thread);
    } else {
        run_teardown_thread(context);
    }
}

}  // namespace

void wait_for_context_teardown() noexcept {
    static_cast<void>(poll_until(std::chrono::seconds{10}, []() -> result<progress> {
        return teardown_thread_count == 0 ? progress::done : progress::pending;
    }));
}

std::shared_ptr<context_state> context_state::create(const custody::device& gpu) {
    return {new context_state{gpu}, destroy_context};
}

context_state::~context_state() {
    if (!device.cuda.is_process_epoch_expired()) {
        stager.trim();
        resources.trim_caches();
    }
    shut_down();
}

bool context_state::release_unused_memory() noexcept {
    const scoped_cleanup_error_sink no_sink{nullptr};
    resources.trim_caches();
    const bool had_staging_buffers = stager.trim();
    return reclaimer.reclaim_memory() || had_staging_buffers;
}

bool context_state::reclaim_memory() noexcept {
    if (!release_unused_memory()) return false;
    static_cast<void>(device.run([&] { return resources.pool.trim(); }));
    return true;
}

}  // namespace custody::detail
