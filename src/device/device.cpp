#include "device/context_flags.hpp"
#include "driver/driver_state.hpp"

#include <custody/device.hpp>

namespace custody {

using detail::with_driver;

result<int> device::count(const custody::driver& cuda, call_site site) noexcept {
    return with_driver(cuda, site, [](auto& state) { return state.get(call::device_get_count); });
}

result<device> device::at(const custody::driver& cuda, int ordinal, call_site site) noexcept {
    return with_driver(cuda, site, [&](auto& state) -> result<device> {
        CUSTODY_TRY_ASSIGN(const int device_count, state.get(call::device_get_count));
        if (ordinal < 0 || ordinal >= device_count)
            return error{errc::no_device, "ordinal {} is out of range for a device count of {}", ordinal,
                         device_count};
        CUSTODY_TRY_ASSIGN(const CUdevice handle, state.get(call::device_get, ordinal));
        return device{cuda, ordinal, handle};
    });
}

result<std::string> device::name(call_site site) const noexcept {
    return with_driver(driver_, site, [&](auto& state) -> result<std::string> {
        std::array<char, 257> text{};
        CUSTODY_TRY(
            state.call(call::device_get_name, text.data(), static_cast<int>(text.size() - 1), handle_));
        return std::string{text.data()};
    });
}

result<std::string> device::uuid(call_site site) const noexcept {
    return with_driver(driver_, site, [&](auto& state) -> result<std::string> {
        CUSTODY_TRY_ASSIGN(const CUuuid id, state.get(call::device_get_uuid, handle_));
        constexpr std::string_view hex_digits = "0123456789abcdef";
        std::string text = "GPU";
        for (std::size_t i = 0; i < sizeof id.bytes; ++i) {
            if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
            const auto byte = static_cast<unsigned char>(id.bytes[i]);
            text += {hex_digits[byte / 16], hex_digits[byte % 16]};
        }
        return text;
    });
}

result<std::size_t> device::total_memory(call_site site) const noexcept {
    return with_driver(driver_, site,
                       [&](auto& state) { return state.get(call::device_total_mem, handle_); });
}

result<architecture> device::compute_capability(call_site site) const noexcept {
    CUSTODY_TRY_ASSIGN(const auto major,
                       get(attribute::count{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR}, site));
    CUSTODY_TRY_ASSIGN(const auto minor,
                       get(attribute::count{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR}, site));
    return architecture{major, minor};
}

result<int> device::get_raw_attribute(CUdevice_attribute key, call_site site) const noexcept {
    return with_driver(driver_, site,
                       [&](auto& state) { return state.get(call::device_get_attribute, key, handle_); });
}

result<peer_access> device::query_peer_access(const device& peer, call_site site) const noexcept {
    return with_driver(driver_, site, [&](auto& state) -> result<peer_access> {
        if (peer.driver_ != driver_)
            return error{errc::context_mismatch, "peer belongs to a different driver than this device"};
        if (peer == *this) return peer_access::supported;
        CUSTODY_TRY_ASSIGN(const int can_access,
                           state.get(call::device_can_access_peer, handle_, peer.handle_));
        return can_access != 0 ? peer_access::supported : peer_access::unsupported;
    });
}

result<primary_context_state> device::get_primary_context_state(call_site site) const noexcept {
    return with_driver(driver_, site, [&](auto& state) -> result<primary_context_state> {
        unsigned flags = 0;
        int is_active = 0;
        CUSTODY_TRY(state.call(call::primary_ctx_get_state, handle_, &flags, &is_active));
        return primary_context_state{is_active != 0, detail::decode_context_flags(flags)};
    });
}

result<void> device::set_primary_flags(context_flags flags, call_site site) const noexcept {
    return with_driver(driver_, site, [&](auto& state) {
        return state.call(call::primary_ctx_set_flags, handle_, detail::encode_context_flags(flags));
    });
}

}  // namespace custody
