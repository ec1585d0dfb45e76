#include "simulator/model/driver_model.hpp"

namespace custody::mock {
namespace {

/// Returns the text that every finding ends with, which names the schedule unless it is the default.
std::string format_replay_note(const simulator_options& options) {
    if (options.schedule == schedule::earliest) return "\n  with schedule::earliest";
    if (options.schedule == schedule::random)
        return "\n  with schedule::random and seed " + std::to_string(options.seed);
    return {};
}

}  // namespace

driver_model::driver_model(std::mutex& mutex, simulator_options options)
    : devices_(std::move(options)),
      diagnostics_(format_replay_note(devices_.get_options())),
      scheduler_(mutex, diagnostics_.calls, diagnostics_.findings, devices_.get_options()),
      memory_(diagnostics_.calls, diagnostics_.findings, scheduler_.get_queues(),
              devices_.get_options().memory_bytes),
      objects_(diagnostics_.calls, diagnostics_.findings),
      kernel_runner_(devices_, objects_, memory_, diagnostics_.accesses, scheduler_.get_queues(),
                     diagnostics_.findings) {
    if (devices_.get_options().records_timeline)
        get_queues().set_completion_listener(
            [this](const operation& completed) { diagnostics_.timeline.record(completed); });
}

}  // namespace custody::mock
