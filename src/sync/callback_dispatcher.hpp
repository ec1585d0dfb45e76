#pragma once

#include "driver/driver_state.hpp"

#include <custody/detail/host_task.hpp>

namespace custody::detail {

class callback_dispatcher;

/// Identifies the stream or graph to which a callback belongs. The dispatcher keeps it alive while it has a
/// failure to report.
struct callback_source {
    explicit callback_source(const std::shared_ptr<callback_dispatcher>& owner) noexcept
        : dispatcher(owner) {}
    /// Removes and returns this source's stored failure, if its callback index is at most
    /// `max_callback_index`.
    result<void> take_failure(std::uint64_t max_callback_index = UINT64_MAX) const noexcept;

    const std::weak_ptr<callback_dispatcher> dispatcher;
};

/// Runs one context's callbacks, and stores their failures until a wait returns them. It stores the first
/// failure of each source; later ones go to the cleanup handler.
class callback_dispatcher : public std::enable_shared_from_this<callback_dispatcher> {
public:
    explicit callback_dispatcher(const driver& cuda) noexcept : cuda_(private_access::get_state(cuda)) {}

    /// Queues `task` on `stream`. The task is destroyed after it has run, or when a device fault skips it.
    result<void> enqueue(driver_state& cuda, CUstream stream, const std::shared_ptr<callback_source>& source,
                         std::shared_ptr<host_task> task) noexcept;
    /// Returns true if every queued task has been destroyed.
    bool is_idle() const noexcept { return pending_count_.load(std::memory_order_acquire) == 0; }
    void wait_until_idle() const noexcept;

    /// Runs `task` and stores its failure. Called on a driver thread.
    void run_task(host_task& task, const std::shared_ptr<callback_source>& source) noexcept;
    /// Returns true if any dispatcher in the process stores a failure. If not, a wait can skip its search.
    static bool is_any_failure_stored() noexcept {
        return process_failure_count.load(std::memory_order_acquire) != 0;
    }
    /// Removes and returns the failure of `source`, if its callback index is at most `max_callback_index`. If
    /// `source` is null, removes and returns the oldest failure.
    result<void> take_failure(const callback_source* source = nullptr,
                              std::uint64_t max_callback_index = UINT64_MAX) noexcept;
    /// Passes every stored failure to the cleanup handler.
    void report_stored_failures() noexcept;

private:
    /// Beyond this count the oldest failure goes to the cleanup handler, so that the failures of destroyed
    /// streams cannot accumulate.
    static constexpr std::size_t max_stored_failures = 1024;

    struct callback_payload;
    struct stored_failure {
        std::shared_ptr<callback_source> source;
        std::uint64_t callback_index;
        error cause;
    };

    static void dispatch_callback(CUstream stream, CUresult status, void* user_data) noexcept;
    /// Stores `failure`. If that or the oldest failure does not fit, returns it as the error.
    result<void> store_failure(const stored_failure& failure) noexcept;
    void report_cleanup_failure(const error& cause) const noexcept;

    static inline constinit std::atomic<std::size_t> process_failure_count{0};

    /// Weak, because the driver owns each queued payload, which owns this dispatcher.
    const std::weak_ptr<driver_state> cuda_;
    std::atomic<std::size_t> pending_count_{0};
    ranked_mutex<std::mutex, lock_rank::callback_dispatcher> mutex_;
    std::vector<stored_failure> failures_;  // oldest first
};

}  // namespace custody::detail
