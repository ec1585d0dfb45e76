#pragma once

#include "simulator/scheduling/operation.hpp"

#include <functional>
#include <vector>

namespace custody::mock {

enum class task_kind : std::uint8_t {
    device_work,
    signal,         ///< A device write that the host may poll for without calling the driver.
    value_wait,     ///< Blocks its queue until `task::is_satisfied` returns true.
    host_function,  ///< User code that is skipped after a device fault.
    callback,       ///< User code that runs even after a device fault.
};

/// The action that an operation performs. A graph node stores one, and enqueues a copy at every launch.
struct task {
    task_kind kind = task_kind::device_work;
    /// The device work. It runs with the dispatcher's mutex locked.
    std::function<void(const operation_ptr&)> run{};
    /// The condition of a `task_kind::value_wait`.
    std::function<bool(const operation_ptr&)> is_satisfied{};
    /// The user's code. It runs with the dispatcher's mutex unlocked, and receives the sticky error.
    std::function<void(CUresult)> run_on_host{};
    /// The text that findings append to the name of the call.
    std::string detail{};
    /// The objects that must still be live when a graph launch enqueues this task.
    std::vector<std::shared_ptr<const driver_object>> required_objects{};

    bool is_host_task() const noexcept {
        return kind == task_kind::host_function || kind == task_kind::callback;
    }
    /// Returns true if the host can see this task run without making a driver call.
    bool is_host_observable() const noexcept { return is_host_task() || kind == task_kind::signal; }
};

}  // namespace custody::mock
