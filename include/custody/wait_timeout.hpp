#pragma once

#include <chrono>
#include <cstdint>

namespace custody {

/// The result of a query, or of a wait with a timeout. Neither value is an error.
enum class progress : std::uint8_t {
    pending,  ///< The work has not completed yet.
    done,     ///< The work has completed.
};

/// The maximum duration of a wait. Any `std::chrono::duration` converts to it without overflow, so a very
/// large duration, such as `hours::max()`, means no timeout. With a zero or negative duration, the wait polls
/// once.
class wait_timeout {
public:
    /// Converts `duration` to a timeout.
    template <class Count, class Period>
    // NOLINTNEXTLINE(google-explicit-constructor)
    constexpr wait_timeout(std::chrono::duration<Count, Period> duration) noexcept : duration_(duration) {}

    /// Returns the timeout in seconds.
    constexpr std::chrono::duration<double> get_duration() const noexcept { return duration_; }

private:
    std::chrono::duration<double> duration_;
};

}  // namespace custody
