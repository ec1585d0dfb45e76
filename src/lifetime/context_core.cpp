#include "lifetime/context_core.hpp"

#include "support/unique_number.hpp"
#include "sync/stream_wait.hpp"

namespace custody::detail {

object_id make_object_id(const char* kind) noexcept { return {kind, generate_unique_number<object_id>()}; }

object_state::object_state(const char* kind, std::shared_ptr<context_core> parent) noexcept
    : id(make_object_id(kind)), context(std::move(parent)) {}

result<void> context_core::take_callback_failure() const {
    if (!callback_dispatcher::is_any_failure_stored()) return success();
    CUSTODY_TRY(callbacks->take_failure());
    return streams.take_callback_failure();
}

void context_core::shut_down() noexcept {
    // At process exit work may still be running, so a pinned container must not be freed.
    if (device.cuda.is_process_epoch_expired()) return deferred_.leak_all();
    streams.for_each_unlocked([&](stream_timeline& timeline) {
        device.release([&]() -> result<progress> {
            CUSTODY_TRY(drain_stream(timeline));
            timeline.detach();  // otherwise a wait by another context's thread could keep it from closing
            return progress::done;
        });
    });
    // The driver calls every callback, even after a fault.
    if (!device.is_lost()) callbacks->wait_until_idle();
    // One pass is not enough, because a pool can be released only after its memory.
    while (reclaimer.wait_and_release_all()) {
    }
    leak_resources_in_use();
    streams.for_each_unlocked([](stream_timeline& timeline) { timeline.detach(); });
    callbacks->report_stored_failures();
}

// A resource is still deferred only if the driver failed both the wait and the query for its work.
void context_core::leak_resources_in_use() noexcept {
    deferred_.visit_each([&](std::unique_ptr<driver_resource>& resource) {
        const leak_policy policy = resource->get_leak_policy();
        if (policy != leak_policy::none) deferred_release_queue::leak(std::move(resource));
        if (policy == leak_policy::resource_and_context) {
            device.release_ownership();
            device.cuda.cleanup.report(
                error{errc::busy,
                      "context {} is not released, because another context's work may be using its memory",
                      id.number});
        }
    });
}

}  // namespace custody::detail
