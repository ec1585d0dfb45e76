#include "memory/pointer_query.hpp"

#include <custody/detail/entry_point.hpp>

#include <bit>

namespace custody {
namespace detail {

// Unlike cuPointerGetAttribute, cuPointerGetAttributes succeeds for any address. It reports memory type 0 for
// an unknown address.
result<std::optional<pointer_info>> query_pointer_info(driver_state& cuda, const void* address) noexcept {
    unsigned memory_type = 0;
    unsigned is_managed = 0;
    CUdeviceptr allocation_start = 0;
    pointer_info info;
    std::array keys{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                    CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    std::array<void*, keys.size()> values{&memory_type, &is_managed, &info.ordinal, &allocation_start,
                                          &info.allocation_bytes};
    const auto queried_address = std::bit_cast<CUdeviceptr>(address);
    CUSTODY_TRY(cuda.call(call::pointer_get_attributes, unsigned{keys.size()}, keys.data(), values.data(),
                          queried_address));
    if (memory_type == 0) return std::optional<pointer_info>{};
    info.space = is_managed != 0                     ? memory_space::managed
                 : memory_type == CU_MEMORYTYPE_HOST ? memory_space::host
                                                     : memory_space::device;
    info.offset = queried_address - allocation_start;
    return std::optional{info};
}

result<void> validate_external_memory(device_context& context, const void* address, std::size_t bytes,
                                      const allocation_request& request,
                                      ownership memory_ownership) noexcept {
    CUSTODY_TRY_ASSIGN(const auto info, query_pointer_info(context.cuda, address));
    if (!info)
        return error{errc::invalid_argument,
                     "the address is not in any allocation that is known to the driver"};
    if (info->space != request.space) {
        constexpr std::array<static_string, 3> reasons{
            "the address is in device memory, which is not the requested memory space",
            "the address is in pinned memory, which is not the requested memory space",
            "the address is in managed memory, which is not the requested memory space"};
        return error{errc::invalid_argument, reasons[static_cast<std::size_t>(info->space)]};
    }
    if (info->space == memory_space::device && info->ordinal != context.gpu.ordinal())
        return error{errc::context_mismatch, "the memory is on device {}, but the context is on device {}",
                     info->ordinal, context.gpu.ordinal()};
    if (std::bit_cast<std::uintptr_t>(address) % request.alignment != 0)
        return error{errc::invalid_argument,
                     "the address is not a multiple of {}, the alignment of the element type",
                     request.alignment};
    if (memory_ownership == ownership::owned && info->offset != 0)
        return error{errc::invalid_argument,
                     "the address is at offset {} of its allocation, so it cannot be freed; an adopted "
                     "address must be at offset 0",
                     info->offset};
    if (bytes > info->allocation_bytes - info->offset)
        return error{errc::out_of_range,
                     "a range of {} bytes at offset {} exceeds the allocation size of {} bytes", bytes,
                     info->offset, info->allocation_bytes};
    return success();
}

}  // namespace detail

result<std::optional<pointer_info>> query_pointer(const driver& cuda, const void* address,
                                                  call_site site) noexcept {
    return detail::with_driver(
        cuda, site, [&](detail::driver_state& state) { return detail::query_pointer_info(state, address); });
}

}  // namespace custody
