#pragma once

#include "driver/cleanup_reporter.hpp"
#include "driver/context_registry.hpp"
#include "driver/process_epoch.hpp"

#include <custody/detail/entry_point.hpp>
#include <custody/driver.hpp>
#include <custody/wait_timeout.hpp>

#include <atomic>
#include <limits>

namespace custody::detail {

/// The state that all copies of a `driver` share: its call table, its sticky error and its settings.
class driver_state {
public:
    /// `table_owner` keeps alive whatever the entries of `call_table` point to.
    driver_state(const driver_table& call_table, std::shared_ptr<void> table_owner) noexcept
        : table_owner_(std::move(table_owner)), table(call_table) {}

    /// Makes the driver call that `tag` names, and converts its status to a result.
    template <class Call, class... Arguments>
    result<void> call(Call tag, Arguments... arguments) noexcept {
        const CUresult status = table(tag, arguments...);
        if (status == CUDA_SUCCESS) [[likely]]
            return success();
        return make_error(status, tag);
    }

    /// Makes a driver call whose first parameter is its only output, and returns that output.
    template <call_id Id, class Output, class... Parameters>
    result<Output> get(driver_call<Id, CUresult(Output*, Parameters...)> tag,
                       std::type_identity_t<Parameters>... arguments) noexcept {
        Output output{};
        CUSTODY_TRY(call(tag, &output, arguments...));
        return output;
    }

    /// Makes a driver call that returns `CUDA_ERROR_NOT_READY` while work is pending.
    template <class Call, class Handle>
    result<progress> poll(Call tag, Handle handle) noexcept {
        const CUresult status = table(tag, handle);
        if (status == CUDA_SUCCESS) return progress::done;
        if (status == CUDA_ERROR_NOT_READY) return progress::pending;
        return make_error(status, tag);
    }

    /// Converts the `status` that `call` returned to an error, and records it if it is sticky.
    error make_error(CUresult status, call_id call) noexcept;

    /// Returns true in a forked child and during process exit. No code may then call the driver or lock a
    /// mutex.
    bool is_process_epoch_expired() const noexcept { return epoch_.is_expired(); }
    /// Returns true if the process epoch has expired, or the calling thread is in a stream callback.
    bool is_call_forbidden() const noexcept { return is_process_epoch_expired() || is_running_callback; }
    /// Returns true once any call has returned a sticky error.
    bool has_faulted() const noexcept {
        return sticky_status_.load(std::memory_order_relaxed) != CUDA_SUCCESS;
    }
    /// Returns the error for a call made while `is_call_forbidden` or `has_faulted` is true.
    error get_unavailable_error() const noexcept;

    void set_tuning(const tuning& limits) noexcept;
    tuning get_tuning() const noexcept {
        return {device_cache_bytes_.get(), pinned_cache_bytes_.load(std::memory_order_relaxed),
                copy_threads_.get()};
    }

private:
    /// An atomic `std::optional<Number>`. The maximum of `Number` represents `std::nullopt`.
    template <class Number>
    class atomic_optional {
    public:
        void set(std::optional<Number> value) noexcept {
            value_ = value ? std::min<Number>(*value, unset - 1) : unset;
        }
        std::optional<Number> get() const noexcept {
            const Number value = value_.load(std::memory_order_relaxed);
            return value == unset ? std::nullopt : std::optional{value};
        }

    private:
        static constexpr Number unset = std::numeric_limits<Number>::max();
        std::atomic<Number> value_{0};
    };

    atomic_optional<std::size_t> device_cache_bytes_;
    std::atomic<std::size_t> pinned_cache_bytes_{0};
    atomic_optional<unsigned> copy_threads_;
    /// Declared before `cleanup`, so that the handler is destroyed first.
    std::shared_ptr<void> table_owner_;
    process_epoch epoch_;
    std::atomic<CUresult> sticky_status_{CUDA_SUCCESS};

public:
    cleanup_reporter cleanup;
    context_registry contexts;
    const driver_table table;
};

inline driver_state& get_state(const driver& cuda) noexcept { return *private_access::get_state(cuda); }

/// Runs `body(driver_state&)` as an API call that needs no context, and therefore still works after a fault.
template <class Body>
auto with_driver(const driver& cuda, call_site site, Body&& body) noexcept {
    driver_state& state = get_state(cuda);
    return run_api_call(site, [&]() -> decltype(body(state)) {
        if (state.is_call_forbidden()) return state.get_unavailable_error();
        return body(state);
    });
}

/// Decodes the integer that `cuDriverGetVersion` returns.
constexpr version decode_version(int encoded_version) noexcept {
    return {encoded_version / 1000, encoded_version % 1000 / 10};
}

}  // namespace custody::detail
