#include "unit/intercepting_fixture.hpp"

namespace custody::testing {

intercepting_fixture::intercepting_fixture() : driver_fixture({.devices = 2}) {
    intercepted.on_cleanup_failure([this](const error& failure) { cleanup_failures.push_back(failure); });
}

driver intercepting_fixture::make_driver() const {
    auto handler = [base = cuda, shared_interceptor = interceptor_](auto call, auto... arguments) {
        const CUresult status = shared_interceptor->record_call(call);
        return status != CUDA_SUCCESS ? status : base.unsafe_table()(call, arguments...);
    };
    return driver::from_handler(std::make_shared<decltype(handler)>(handler));
}

CUresult intercepting_fixture::interceptor::record_call(call_id call) {
    std::unique_lock lock{mutex};
    ++call_counts[call];
    const auto hook = hooks[call];
    lock.unlock();
    return hook ? hook() : CUDA_SUCCESS;
}

void intercepting_fixture::intercept(call_id call, std::function<CUresult()> hook) {
    const std::lock_guard lock{interceptor_->mutex};
    interceptor_->hooks[call] = std::move(hook);
}

void intercepting_fixture::fail_call(call_id call, CUresult status, std::size_t failure_count) {
    intercept(call, [=, call_count = std::make_shared<std::atomic<std::size_t>>(0)] {
        return (*call_count)++ < failure_count ? status : CUDA_SUCCESS;
    });
}

void intercepting_fixture::fail_waits_and_queries() {
    for (const call_id call : std::initializer_list<call_id>{call::event_synchronize, call::event_query,
                                                             call::stream_synchronize, call::stream_query})
        fail_call(call, CUDA_ERROR_UNKNOWN);
}

void intercepting_fixture::force_queries_pending() {
    fail_call(call::event_query, CUDA_ERROR_NOT_READY);
    fail_call(call::stream_query, CUDA_ERROR_NOT_READY);
}

void intercepting_fixture::stop_intercepting() {
    const std::lock_guard lock{interceptor_->mutex};
    interceptor_->hooks.clear();
}

std::size_t intercepting_fixture::get_call_count(std::optional<call_id> call) {
    const std::lock_guard lock{interceptor_->mutex};
    std::size_t total_count = 0;
    for (const auto& [counted_call, count] : interceptor_->call_counts) {
        if (!call || counted_call == *call) total_count += count;
    }
    return total_count;
}

std::size_t intercepting_fixture::count_calls_during(std::optional<call_id> call,
                                                     const std::function<void()>& action) {
    const std::size_t initial_count = get_call_count(call);
    action();
    return get_call_count(call) - initial_count;
}

detail::sequence_number submit_empty_work(detail::stream_timeline& timeline, detail::event_policy policy) {
    detail::sequence_number sequence = 0;
    require_value(timeline.submit([](CUstream) -> result<void> { return success(); }, policy, sequence));
    return sequence;
}

}  // namespace custody::testing
