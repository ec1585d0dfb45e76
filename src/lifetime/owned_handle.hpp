#pragma once

#include "lifetime/context_core.hpp"
#include "sync/access_tracker.hpp"
#include "sync/stream_wait.hpp"

#include <custody/detail/entry_point.hpp>

namespace custody::detail {

/// Which queued work may need a handle to stay valid.
enum class handle_usage : std::uint8_t {
    none,
    /// Its uses are not tracked individually. Everything that any stream has queued when its owner is
    /// destroyed counts as a use.
    any_submission,
    /// None, and the handle belongs to the device, so it must be released even if the context is lost.
    none_and_outlives_context,
};

/// Declared only to deduce the parameter type of a release call.
template <call_id Id, class Handle>
Handle deduce_handle_type(driver_call<Id, CUresult(Handle)>);

/// Owns a driver handle. The destructor retires the handle, which is released through the driver call
/// `Release` once no queued work needs it. The destructor may therefore run user code: hold no lock.
template <auto Release>
class owned_handle {
public:
    using handle_type = decltype(deduce_handle_type(Release));

    /// Constructs a null handle. `context` must outlive this object.
    explicit owned_handle(context_core& context, handle_usage usage = handle_usage::none)
        : resource_(std::make_unique<handle_resource>(context, usage)) {}
    owned_handle(const owned_handle&) = delete;
    owned_handle& operator=(const owned_handle&) = delete;
    ~owned_handle() {
        release_manager& releases = resource_->context.releases;
        if (resource_->is_owned) releases.retire(std::move(resource_));
    }

    handle_type get() const noexcept { return resource_->handle; }
    /// Stores `handle`. The current handle must not be owned.
    void set(handle_type handle, ownership mode = ownership::owned) noexcept {
        resource_->handle = handle;
        resource_->is_owned = mode == ownership::owned;
    }
    /// Returns the handle, which the caller must then release.
    handle_type release_handle() noexcept {
        resource_->is_owned = false;
        return get();
    }

    /// Adds a tracker for memory that is freed with the handle, such as a module's variable. The release
    /// waits for its accesses, which may come from any context.
    access_tracker& add_tracker() { return resource_->trackers.emplace_front(memory_space::device); }
    /// Blocks until no work uses the memory that the release would free.
    result<void> wait_for_memory_accesses() const noexcept { return resource_->wait_for_memory_accesses(); }

    /// Marks the handle as a memory pool, which belongs to the device. It is released only after
    /// `*allocated_bytes` is zero and the queued frees have completed.
    void set_pool_usage(const std::shared_ptr<const std::atomic<std::size_t>>& allocated_bytes) noexcept {
        resource_->usage = handle_usage::any_submission;
        resource_->pool_allocated_bytes = allocated_bytes;
    }

    void set_usage(handle_usage usage) noexcept { resource_->usage = usage; }
    void swap(owned_handle& other) noexcept { resource_.swap(other.resource_); }

private:
    struct handle_resource final : driver_resource {
        handle_resource(context_core& parent, handle_usage initial_usage) noexcept
            : context(parent), usage(initial_usage) {}

        result<progress> try_release() override {
            if (pool_allocated_bytes && *pool_allocated_bytes != 0) return progress::pending;
            if (usage == handle_usage::any_submission) {
                if (!pending_uses) pending_uses = context.streams.get_pending_submissions();
                while (!pending_uses->empty() && pending_uses->back().poll_completion())
                    pending_uses->pop_back();
                if (!pending_uses->empty()) return progress::pending;
            }
            if (!std::ranges::all_of(trackers, &access_tracker::poll_idle)) return progress::pending;
            CUSTODY_TRY(context.device.cuda.call(Release, handle));
            return progress::done;
        }
        result<progress> try_release_after_loss() override {
            const bool outlives_context =
                usage == handle_usage::none_and_outlives_context || pool_allocated_bytes;
            return outlives_context ? try_release() : progress::done;
        }
        bool is_release_blocking() const noexcept override {
            return Release.id == call_id::module_unload || Release.id == call_id::mem_free_host;
        }

        result<void> wait_for_memory_accesses() noexcept override {
            for (access_tracker& tracker : trackers) CUSTODY_TRY(tracker.wait_for_all_accesses());
            if (is_release_blocking())
                return catch_exceptions(
                    [&] { return wait_for_all(context.streams.get_pending_submissions()); });
            return pool_allocated_bytes && pending_uses ? wait_for_all(*pending_uses) : success();
        }
        leak_policy get_leak_policy() noexcept override {
            const bool is_shared = std::ranges::any_of(trackers, [&](access_tracker& tracker) {
                return tracker.is_used_by_other_context(context.device);
            });
            return is_shared ? leak_policy::resource_and_context : leak_policy::none;
        }

        context_core& context;
        handle_usage usage;
        handle_type handle{};
        bool is_owned = false;
        /// For `any_submission`: the work that was queued at the first attempt to release the handle.
        std::optional<std::vector<submission_ref>> pending_uses;
        std::forward_list<access_tracker> trackers;
        std::shared_ptr<const std::atomic<std::size_t>> pool_allocated_bytes;
    };

    std::unique_ptr<handle_resource> resource_;
};

}  // namespace custody::detail
