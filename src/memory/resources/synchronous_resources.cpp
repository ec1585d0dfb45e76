#include "memory/resources/synchronous_resources.hpp"

#include "memory/array_shape.hpp"

#include <bit>

namespace custody::detail {

memory_block::free_function get_free_function(memory_space space) noexcept {
    switch (space) {
        case memory_space::host:
            return [](driver_state& cuda, CUdeviceptr address) noexcept {
                return cuda.call(call::mem_free_host, std::bit_cast<void*>(address));
            };
        case memory_space::array:
            return [](driver_state& cuda, CUdeviceptr handle) noexcept {
                return cuda.call(call::array_destroy, std::bit_cast<CUarray>(handle));
            };
        default:
            return [](driver_state& cuda, CUdeviceptr address) noexcept {
                return cuda.call(call::mem_free, address);
            };
    }
}

result<void> validate_unified_address(driver_state& cuda, CUdeviceptr host_address) noexcept {
    CUSTODY_TRY_ASSIGN(const CUdeviceptr device_address,
                       cuda.get(call::mem_host_get_device_pointer, std::bit_cast<void*>(host_address), 0U));
    if (device_address == host_address) return success();
    return error{errc::unsupported,
                 "the device maps the memory at host address {} to address {}, but the two must be equal",
                 host_address, device_address};
}

template <class Call, class... Arguments>
block_result synchronous_resource::allocate_with(const block_request& request, Call tag,
                                                 Arguments... arguments) {
    auto block = make_block(request);
    if (request.bytes == 0) return block;
    context_.reclaimer.release_completed_blocking();
    CUSTODY_TRY_ASSIGN(const auto handle,
                       add_size_to_error(context_.device.cuda.get(tag, arguments...), request.bytes));
    block->address = std::bit_cast<CUdeviceptr>(handle);
    block->free_memory = get_free_function(request.buffer.space);
    return block;
}

block_result unpooled_resource::allocate(const block_request& request) {
    return allocate_with(request, call::mem_alloc, request.bytes);
}

block_result pinned_resource::allocate(const block_request& request) {
    const unsigned flags = request.buffer.host_flags;
    CUSTODY_TRY_ASSIGN(auto block, allocate_with(request, call::mem_host_alloc, request.bytes, flags));
    if (request.bytes == 0 || flags == 0) return block;
    const auto validation = validate_unified_address(context_.device.cuda, block->address);
    if (validation) return block;
    deallocate(std::move(block));
    return validation.error();
}

block_result managed_resource::allocate(const block_request& request) {
    const custody::device& gpu = context_.device.gpu;
    CUSTODY_TRY_ASSIGN(const bool has_concurrent_access, gpu.get(attribute::concurrent_managed_access));
    if (!has_concurrent_access)
        return error{errc::unsupported,
                     "device {} lacks concurrent_managed_access, so the host cannot access managed memory "
                     "while any kernel runs",
                     gpu.ordinal()};
    return allocate_with(request, call::mem_alloc_managed, request.bytes, unsigned{CU_MEM_ATTACH_GLOBAL});
}

block_result array_resource::allocate(const block_request& request) {
    if (request.bytes != 0) CUSTODY_TRY(validate_array_limits(context_.device.gpu, request.buffer));
    const CUDA_ARRAY3D_DESCRIPTOR descriptor = make_array_descriptor(request.buffer);
    return allocate_with(request, call::array_create, &descriptor);
}

}  // namespace custody::detail
