#pragma once

#include "stream/stream_state.hpp"
#include "support/fixtures.hpp"

#include <custody/detail/context_teardown.hpp>

#include <functional>
#include <map>
#include <mutex>
#include <optional>

namespace custody::testing {

/// Provides two simulated devices, behind a driver that counts calls and can override their status.
class intercepting_fixture : public driver_fixture {
    /// Shared with the driver, which outlives the fixture if a teardown thread is destroying a context.
    struct interceptor {
        /// Counts `call` and runs its hook. Returns the hook's status, or `CUDA_SUCCESS` if it has none.
        CUresult record_call(call_id call);

        std::mutex mutex;
        std::map<call_id, std::function<CUresult()>> hooks;
        std::map<call_id, std::size_t> call_counts;
    };
    const std::shared_ptr<interceptor> interceptor_ = std::make_shared<interceptor>();

public:
    intercepting_fixture();
    ~intercepting_fixture() {
        detail::wait_for_context_teardown();
        stop_intercepting();
    }

    /// Runs `hook` before each `call`. If it returns an error, the call returns that error and does not reach
    /// the simulator. The calling thread may hold one of custody's locks, in which case the hook must use a
    /// second thread to call custody.
    void intercept(call_id call, std::function<CUresult()> hook);
    /// Makes `call` return `status` the next `failure_count` times.
    void fail_call(call_id call, CUresult status, std::size_t failure_count = SIZE_MAX);
    /// Makes every synchronization and query of a stream or an event fail.
    void fail_waits_and_queries();
    /// Makes every query of a stream or an event return `CUDA_ERROR_NOT_READY`.
    void force_queries_pending();
    /// Removes every hook, including those that inject failures. Calls are still counted.
    void stop_intercepting();

    /// Returns how many times `call` has been made, or the number of all driver calls if it is empty.
    std::size_t get_call_count(std::optional<call_id> call = std::nullopt);
    /// Runs `action`, and returns the increase in `get_call_count(call)`.
    std::size_t count_calls_during(std::optional<call_id> call, const std::function<void()>& action);
    /// Runs `action`, and returns the number of driver calls that were made meanwhile.
    std::size_t count_calls_during(const std::function<void()>& action) {
        return count_calls_during(std::nullopt, action);
    }

    /// Removes and returns the errors that the cleanup handler has received.
    std::vector<error> take_cleanup_failures() { return std::exchange(cleanup_failures, {}); }

    /// Returns the primary context of device `ordinal`, on the `intercepted` driver.
    custody::context open_context(int ordinal) const {
        return require_value(context::primary(intercepted, ordinal));
    }
    custody::stream make_stream() const { return require_value(context.make_stream()); }

    /// Forwards to `cuda`. Calls made directly through `cuda` are neither counted nor intercepted.
    const driver intercepted = make_driver();
    custody::context context = open_context(0);
    custody::stream stream = make_stream();

private:
    driver make_driver() const;
};

/// Adds a second stream, and a buffer that only the first stream has used.
struct two_stream_fixture : intercepting_fixture {
    custody::stream other_stream = make_stream();
    buffer<int> data = require_value(stream.allocate<int>(4));
};

inline detail::context_core& get_context_core(const context& owner) {
    return *detail::private_access::get_state(owner);
}

inline const std::shared_ptr<detail::stream_timeline>& get_timeline(const stream& owner) {
    return static_cast<detail::stream_state&>(*detail::private_access::get_state(owner)).timeline;
}

/// Adds a submission that queues no work to `timeline`, and returns its sequence number.
detail::sequence_number submit_empty_work(detail::stream_timeline& timeline,
                                          detail::event_policy policy = detail::event_policy::lazy);

}  // namespace custody::testing
