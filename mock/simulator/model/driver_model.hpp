#pragma once

#include "simulator/memory/address_space.hpp"
#include "simulator/model/capture_registry.hpp"
#include "simulator/model/device_model.hpp"
#include "simulator/model/diagnostics.hpp"
#include "simulator/model/kernel_runner.hpp"
#include "simulator/model/object_registry.hpp"
#include "simulator/model/thread_registry.hpp"
#include "simulator/scheduling/scheduler.hpp"

#include <mutex>

namespace custody::mock {

/// Owns the components that make up the state of one simulated driver. The entry points in driver_api/
/// implement the rules of each call on top of it. Access requires the mutex of the owning `call_dispatcher`.
class driver_model {
public:
    /// @param mutex The dispatcher's mutex, which the scheduler unlocks while it waits.
    driver_model(std::mutex& mutex, simulator_options options);
    driver_model(const driver_model&) = delete;
    driver_model& operator=(const driver_model&) = delete;

    device_model& get_devices() noexcept { return devices_; }
    const device_model& get_devices() const noexcept { return devices_; }
    object_registry& get_objects() noexcept { return objects_; }
    thread_registry& get_threads() noexcept { return threads_; }
    capture_registry& get_captures() noexcept { return captures_; }
    address_space& get_memory() noexcept { return memory_; }
    kernel_runner& get_kernel_runner() noexcept { return kernel_runner_; }
    scheduler& get_scheduler() noexcept { return scheduler_; }
    work_queues& get_queues() noexcept { return scheduler_.get_queues(); }
    diagnostics& get_diagnostics() noexcept { return diagnostics_; }
    const call_tracker& get_call_tracker() const noexcept { return diagnostics_.calls; }
    finding_log& get_findings() noexcept { return diagnostics_.findings; }
    access_checker& get_access_checker() noexcept { return diagnostics_.accesses; }

private:
    device_model devices_;
    diagnostics diagnostics_;
    scheduler scheduler_;
    address_space memory_;
    object_registry objects_;
    capture_registry captures_;
    kernel_runner kernel_runner_;
    thread_registry threads_;
};

}  // namespace custody::mock
