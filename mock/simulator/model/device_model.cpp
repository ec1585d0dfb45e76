#include "simulator/model/device_model.hpp"

#include "simulator/core/driver_error.hpp"
#include "simulator/core/h200.hpp"

#include <algorithm>

namespace custody::mock {

device_model::device_model(simulator_options options)
    : options_(std::move(options)), devices_(static_cast<std::size_t>(std::max(options_.devices, 0))) {}

bool device_model::supports_entry_point(std::string_view symbol, int abi_version) const noexcept {
    return abi_version <= get_driver_version_number() &&
           std::ranges::find(options_.missing_calls, symbol) == options_.missing_calls.end();
}

int device_model::get_attribute(CUdevice_attribute attribute) const {
    const auto overridden = options_.attributes.find(attribute);
    return overridden != options_.attributes.end() ? overridden->second : h200::attributes[attribute];
}

unsigned device_model::get_architecture() const {
    return static_cast<unsigned>(10 * get_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                 get_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
}

bool device_model::are_peers(CUdevice first, CUdevice second) const {
    const auto is_matching_pair = [&](const std::pair<int, int>& peers) {
        return peers == std::pair{first, second} || peers == std::pair{second, first};
    };
    return first != second && (!options_.peers || std::ranges::any_of(*options_.peers, is_matching_pair));
}

void device_model::validate_device(CUdevice device) const {
    require(has_device(device), CUDA_ERROR_INVALID_DEVICE);
}

simulated_device& device_model::get_device(CUdevice device) {
    validate_device(device);
    return devices_[static_cast<std::size_t>(device)];
}

}  // namespace custody::mock
