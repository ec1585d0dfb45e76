#include "simulator/core/call_format.hpp"

#include <custody/mock/tracer.hpp>

#include <array>
#include <atomic>
#include <mutex>
#include <numeric>

namespace custody::mock {

struct tracer::state {
    state(const custody::driver& traced, logger log) : traced_driver(traced), log_line(std::move(log)) {}

    template <class Call, class... Arguments>
    CUresult operator()(Call call, Arguments... arguments) noexcept {
        call_counts[static_cast<std::size_t>(Call::id)].fetch_add(1, std::memory_order_relaxed);
        const CUresult status = traced_driver.unsafe_table()(call, arguments...);
        if (log_line)
            log_call(Call::id,
                     std::array<traced_argument, sizeof...(arguments)>{make_traced_argument(arguments)...},
                     status);
        return status;
    }

    [[gnu::noinline]] void log_call(call_id call, std::span<const traced_argument> arguments,
                                    CUresult status) {
        const std::string line = format_call(static_cast<api_id>(call), arguments, status);
        const std::lock_guard lock{log_mutex};
        log_line(line);
    }

    custody::driver traced_driver;
    logger log_line;
    /// Serializes the calls of `log_line`.
    std::mutex log_mutex;
    std::array<std::atomic<std::size_t>, call_descriptions.size()> call_counts{};
};

tracer::tracer(const custody::driver& traced, logger log)
    : state_(std::make_shared<state>(traced, std::move(log))), driver_(driver::from_handler(state_)) {
    for (std::size_t index = 0; index < call_descriptions.size(); ++index) {
        if (const auto call = static_cast<call_id>(index); !traced.unsafe_table().has(call))
            driver_ = driver_.without(call);
    }
}

std::size_t tracer::calls_made() const noexcept {
    return std::accumulate(state_->call_counts.begin(), state_->call_counts.end(), std::size_t{0});
}

std::size_t tracer::calls_made(call_id call) const noexcept {
    return state_->call_counts[static_cast<std::size_t>(call)];
}

}  // namespace custody::mock
