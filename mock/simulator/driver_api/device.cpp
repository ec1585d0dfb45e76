#include "simulator/driver_api/entry_points.hpp"

#include <cstdio>

namespace custody::mock {
namespace {

void copy_text(finding_log& findings, char* target, int capacity, std::string_view source) {
    require(target != nullptr);
    if (capacity <= 0)
        findings.fail_call(CUDA_ERROR_INVALID_VALUE, finding_kind::invalid_call,
                           "has no room, which crashes the driver");
    target[source.copy(target, static_cast<std::size_t>(capacity - 1))] = '\0';
}

/// Domain, bus and device. Each device has a bus of its own.
std::array<unsigned, 3> pci_address(driver_model& model, CUdevice device) {
    std::array<int, 3> parts{};
    entry_points::device_get_attribute(model, &parts[0], CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, device);
    entry_points::device_get_attribute(model, &parts[1], CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device);
    entry_points::device_get_attribute(model, &parts[2], CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, device);
    return std::bit_cast<std::array<unsigned, 3>>(parts);
}

/// Null for a number that is no status.
const char* known_name(const CUresult& status) noexcept {
    if (read_enum_value(status) > CUDA_ERROR_UNKNOWN) return nullptr;
    const char* const name = get_status_name(status);
    return std::string_view{name}.starts_with("CUDA_") ? name : nullptr;
}

}  // namespace

void entry_points::init(driver_model& model, unsigned flags) {
    require(flags == 0);
    require(model.get_devices().get_device_count() != 0, CUDA_ERROR_NO_DEVICE);
}

void entry_points::driver_get_version(driver_model& model, int* version) {
    require_pointee(version) = model.get_devices().get_driver_version_number();
}

void entry_points::get_error_name(driver_model& model, CUresult status, const char** name) {
    if (name == nullptr)
        model.get_findings().fail_call(CUDA_ERROR_INVALID_VALUE, finding_kind::invalid_call,
                                       "has no output, which crashes the driver");
    *name = known_name(status);
    require(*name != nullptr);
}

// The real driver's wording is its own; the name says as much.
void entry_points::get_error_string(driver_model& model, CUresult status, const char** description) {
    get_error_name(model, status, description);
    if (status == CUDA_SUCCESS) *description = "no error";
}

void entry_points::get_export_table(driver_model& model, const void** table, const CUuuid* /*id*/) {
    require_pointee(table) = nullptr;
    model.get_findings().fail_unmodeled_call(
        "asks for a private interface of the driver. The CUDA runtime (cudart) needs these, and so do the "
        "libraries built on it, so they cannot run on the simulator. Only Driver API programs can");
}

// As with no profiler attached.
void entry_points::profiler_start(driver_model& model) { model.get_threads().require_current_context(); }
void entry_points::profiler_stop(driver_model& model) { model.get_threads().require_current_context(); }

void entry_points::device_get_count(driver_model& model, int* count) {
    require_pointee(count) = static_cast<int>(model.get_devices().get_device_count());
}

void entry_points::device_get(driver_model& model, CUdevice* device, int ordinal) {
    require(device != nullptr);
    model.get_devices().validate_device(ordinal);
    *device = ordinal;
}

void entry_points::device_get_name(driver_model& model, char* name, int capacity, CUdevice device) {
    model.get_devices().validate_device(device);
    copy_text(model.get_findings(), name, capacity, "Simulated NVIDIA H200");
}

void entry_points::device_get_uuid(driver_model& model, CUuuid* uuid, CUdevice device) {
    model.get_devices().validate_device(device);
    std::memcpy(require_pointee(uuid).bytes, "custody mock GPU", sizeof uuid->bytes);
    uuid->bytes[sizeof uuid->bytes - 1] = static_cast<char>(device);
}

void entry_points::device_get_uuid_v1(driver_model& model, CUuuid* uuid, CUdevice device) {
    device_get_uuid(model, uuid, device);
}

void entry_points::device_total_mem(driver_model& model, std::size_t* bytes, CUdevice device) {
    model.get_devices().validate_device(device);
    require_pointee(bytes) = model.get_memory().get_device_capacity();
}

void entry_points::device_get_attribute(driver_model& model, int* value, CUdevice_attribute attribute,
                                        CUdevice device) {
    model.get_devices().validate_device(device);
    require(read_enum_value(attribute) != 0 && read_enum_value(attribute) < h200::attributes.size());
    require_pointee(value) = model.get_devices().get_attribute(attribute) +
                             (attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? device : 0);
}

void entry_points::device_compute_capability(driver_model& model, int* major, int* minor, CUdevice device) {
    device_get_attribute(model, major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    device_get_attribute(model, minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

void entry_points::device_get_pci_bus_id(driver_model& model, char* id, int capacity, CUdevice device) {
    const auto [domain, bus, slot] = pci_address(model, device);
    std::array<char, 32> spelled{};
    const int length = std::snprintf(spelled.data(), spelled.size(), "%04X:%02X:%02X.0", domain, bus, slot);
    require(capacity > 0);
    copy_text(model.get_findings(), id, capacity, spelled.data());
    require(capacity > length);
}

// It is [domain:]bus:device[.function], in hexadecimal.
void entry_points::device_get_by_pci_bus_id(driver_model& model, CUdevice* device, const char* id) {
    require(device != nullptr && id != nullptr);
    std::array<unsigned, 3> wanted{};
    const int parts = std::sscanf(id, "%x:%x:%x", &wanted[0], &wanted[1], &wanted[2]);
    require(parts >= 2);
    if (parts == 2) wanted = {0, wanted[0], wanted[1]};
    CUdevice candidate = 0;
    while (pci_address(model, candidate) != wanted) ++candidate;  // past the last, that refuses the call
    *device = candidate;
}

void entry_points::device_can_access_peer(driver_model& model, int* can_access, CUdevice device,
                                          CUdevice peer) {
    model.get_devices().validate_device(device);
    model.get_devices().validate_device(peer);
    require_pointee(can_access) = model.get_devices().are_peers(device, peer) ? 1 : 0;
}

void entry_points::device_get_p2p_attribute(driver_model& model, int* value, CUdevice_P2PAttribute attribute,
                                            CUdevice device, CUdevice peer) {
    require(device != peer, CUDA_ERROR_INVALID_DEVICE);
    device_can_access_peer(model, value, device, peer);
    require(read_enum_value(attribute) != 0 &&
            read_enum_value(attribute) <= CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED);
    if (attribute == CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK) *value = 0;
}

}  // namespace custody::mock
