#pragma once

#include "simulator/core/api_id.hpp"

#include <array>
#include <ostream>

namespace custody::mock {

/// The stream that a null handle refers to. It depends on which form of the entry point was called.
enum class default_stream : std::uint8_t { legacy, per_thread };

/// Identifies one driver call. Findings print it as "cuMemFree (call 9)".
struct call_record {
    /// The position of the call among all calls, starting at 1.
    std::size_t number = 0;
    api_id api = api_id::init;
    /// The stream that a null `CUstream` refers to in this call.
    default_stream null_stream = default_stream::legacy;

    friend std::ostream& operator<<(std::ostream& out, const call_record& call) {
        return out << get_call_traits(call.api).symbol << " (call " << call.number << ')';
    }
};

/// Counts driver calls and records which one is in progress.
class call_tracker {
public:
    void begin_call(api_id api, default_stream null_stream) noexcept {
        current_call_ = {++total_call_count_, api, null_stream};
        ++call_counts_[static_cast<std::size_t>(api)];
    }
    /// Makes `call` current again after it has waited with the dispatcher's mutex unlocked.
    void resume_call(call_record call) noexcept { current_call_ = call; }
    call_record get_current_call() const noexcept { return current_call_; }

    std::size_t get_call_count() const noexcept { return total_call_count_; }
    std::size_t get_call_count(api_id api) const noexcept {
        return call_counts_[static_cast<std::size_t>(api)];
    }

    /// Returns true if the current call will return an error whatever its entry point does. The entry point
    /// must then not create anything that the caller would have to release.
    bool has_forced_error() const noexcept { return has_forced_error_; }
    void set_has_forced_error(bool has_forced_error) noexcept { has_forced_error_ = has_forced_error; }

private:
    call_record current_call_;
    bool has_forced_error_ = false;
    std::size_t total_call_count_ = 0;
    std::array<std::size_t, static_cast<std::size_t>(api_id::count)> call_counts_{};
};

}  // namespace custody::mock
