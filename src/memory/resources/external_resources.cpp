#include "memory/resources/external_resources.hpp"

#include "memory/array_shape.hpp"
#include "memory/pointer_query.hpp"
#include "memory/resources/synchronous_resources.hpp"

#include <bit>

namespace custody::detail {

block_result registered_resource::allocate(const block_request& request) {
    driver_state& cuda = context_.device.cuda;
    auto block = make_block(request);
    if (request.bytes != 0) {
        context_.reclaimer.release_completed_blocking();
        constexpr unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
        block->address = std::bit_cast<CUdeviceptr>(request.external->address);
        CUSTODY_TRY(add_size_to_error(
            cuda.call(call::mem_host_register, std::bit_cast<void*>(block->address), request.bytes, flags),
            request.bytes));
        block->free_memory = [](driver_state& state, CUdeviceptr address) noexcept {
            return state.call(call::mem_host_unregister, std::bit_cast<void*>(address));
        };
        if (const auto validation = validate_unified_address(cuda, block->address); !validation) {
            disown(std::move(block));
            return validation.error();
        }
    }
    block->keep_alive = request.external->keep_alive;
    return block;
}

// A failure is only reported, because withholding the container from its owner would not help.
void registered_resource::disown(std::unique_ptr<memory_block> block) noexcept {
    context_.device.release([&] { return block->try_release(); });
}

block_result external_resource::allocate(const block_request& request) {
    const external_memory& external = *request.external;
    const memory_space space = request.buffer.space;
    device_context& device = context_.device;
    if (external.address != nullptr || request.bytes != 0) {
        CUSTODY_TRY(space == memory_space::array
                        ? validate_external_array(device.cuda, external.address, request.buffer)
                        : validate_external_memory(device, external.address, request.bytes, request.buffer,
                                                   external.mode));
    }
    auto block = make_block(request);
    block->address = std::bit_cast<CUdeviceptr>(external.address);
    if (space == memory_space::host && request.bytes != 0)
        CUSTODY_TRY(validate_unified_address(device.cuda, block->address));
    CUSTODY_TRY(request.stream->submit_initial_write(block->tracker, request.bytes,
                                                     [](CUstream) -> result<void> { return success(); }));

    // Ownership passes last, so that after a failure the memory is still the caller's.
    block->keep_alive = external.keep_alive;
    if (external.mode == ownership::owned && external.address != nullptr)
        block->free_memory = get_free_function(space);
    return block;
}

}  // namespace custody::detail
