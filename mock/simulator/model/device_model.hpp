#pragma once

#include "simulator/objects/device.hpp"

#include <custody/mock/simulator.hpp>

#include <string_view>
#include <vector>

namespace custody::mock {

/// The simulated hardware and driver version: the options, the device attributes, the peer topology and the
/// state of each device. All devices have the same attributes.
class device_model {
public:
    explicit device_model(simulator_options options);

    const simulator_options& get_options() const noexcept { return options_; }
    /// Returns the driver version as cuDriverGetVersion does, such as 12040 for 12.4.
    int get_driver_version_number() const noexcept {
        return options_.driver_version.major * 1000 + options_.driver_version.minor * 10;
    }
    /// Returns true if the driver provides this ABI version of the entry point `symbol`.
    bool supports_entry_point(std::string_view symbol, int abi_version) const noexcept;

    int get_attribute(CUdevice_attribute attribute) const;
    /// Returns an attribute as an unsigned value, for comparison with a size or a count.
    std::uint64_t get_limit(CUdevice_attribute attribute) const {
        return static_cast<std::uint64_t>(get_attribute(attribute));
    }
    /// Returns the compute capability, such as 90 for sm_90.
    unsigned get_architecture() const;
    /// Returns true if the two devices are distinct and can access each other's memory.
    bool are_peers(CUdevice first, CUdevice second) const;

    std::size_t get_device_count() const noexcept { return devices_.size(); }
    /// Changes the number of devices, as CUDA_VISIBLE_DEVICES does. Call it before any device is used.
    void set_device_count(std::size_t device_count) { devices_.resize(device_count); }
    bool has_device(CUdevice device) const noexcept { return device >= 0 && device < std::ssize(devices_); }
    /// Fails the call with `CUDA_ERROR_INVALID_DEVICE` unless `device` exists.
    void validate_device(CUdevice device) const;
    /// Returns the state of `device`. Fails the call with `CUDA_ERROR_INVALID_DEVICE` unless it exists.
    simulated_device& get_device(CUdevice device);

private:
    const simulator_options options_;
    std::vector<simulated_device> devices_;
};

}  // namespace custody::mock
