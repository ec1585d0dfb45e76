// Device, managed and host memory. Stream-ordered allocation is in pool.cpp.
#include "simulator/driver_api/memory.hpp"

#include "common/saturating_math.hpp"
#include "common/string_format.hpp"
#include "simulator/driver_api/capture.hpp"
#include "simulator/driver_api/context.hpp"
#include "simulator/driver_api/entry_points.hpp"

#include <fstream>

namespace custody::mock {
namespace {

allocation_ptr allocate_in_context(thread_registry& threads, const capture_registry& captures,
                                   address_space& memory, memory_kind kind, std::size_t byte_count) {
    context_ptr context = threads.get_current_context();
    reject_unsafe_call_during_capture(threads, captures);
    const int device = context->device;
    return memory.allocate(kind, byte_count, device, std::move(context));
}

/// Frees pinned or registered memory. The real driver first waits for all work, but cuda.h does not guarantee
/// that, so a use by queued work is still a finding.
void free_host_memory(driver_model& model, void* address, memory_kind kind) {
    const auto start = std::bit_cast<CUdeviceptr>(address);
    model.get_memory().resolve_for_free(start, {kind});
    reject_unsafe_call_during_capture(model.get_threads(), model.get_captures());
    // Every context can access the memory, and the program may reuse the bytes as soon as this returns.
    model.get_objects().contexts.for_each([&](CUcontext handle, const simulated_context&) {
        if (const context_ptr context = model.get_objects().contexts.find(handle))
            wait_for_context(model.get_scheduler(), context, sync_guarantee::undocumented);
    });
    free_immediately(model.get_memory(), model.get_scheduler(), model.get_access_checker(),
                     model.get_memory().resolve_for_free(start, {kind}));
}

/// Returns true if the process has [begin, end) mapped with the permissions that registration requires, or if
/// /proc/self/maps is unavailable.
bool is_host_range_accessible(std::uint64_t begin, std::uint64_t end, bool needs_write_access) {
    std::ifstream maps{"/proc/self/maps"};
    if (!maps) return true;
    std::uint64_t region_begin = 0;
    std::uint64_t region_end = 0;
    char dash = 0;
    for (std::string permissions; begin < end &&
                                  maps >> std::hex >> region_begin >> dash >> region_end >> std::ws &&
                                  std::getline(maps, permissions);) {
        if (region_begin <= begin && begin < region_end &&
            permissions.starts_with(needs_write_access ? "rw" : "r"))
            begin = region_end;
    }
    return begin >= end;
}

allocation_ptr resolve_host_visible(thread_registry& threads, const address_space& memory, void* address) {
    threads.require_current_context();
    allocation_ptr block = memory.find_live(std::bit_cast<CUdeviceptr>(address));
    require(block && block->is_host_visible());
    return block;
}

}  // namespace

void free_immediately(address_space& memory, scheduler& work_scheduler, access_checker& checker,
                      const allocation_ptr& block) {
    // After a device fault no queued work runs, so none can conflict with the free.
    if (work_scheduler.get_sticky_error() == CUDA_SUCCESS)
        checker.record_access(*block, work_scheduler.create_call_operation(), access_kind::free, 0,
                              block->size);
    memory.release(block);
}

void entry_points::mem_get_info(driver_model& model, std::size_t* free, std::size_t* total) {
    write_optional_output(
        free, model.get_memory().get_free_bytes(model.get_threads().get_current_context()->device));
    write_optional_output(total, model.get_memory().get_device_capacity());
}

void entry_points::mem_alloc(driver_model& model, CUdeviceptr* address, std::size_t byte_count) {
    model.get_threads().require_current_context();
    require_pointee(address) = 0;
    reject_unsafe_call_during_capture(model.get_threads(), model.get_captures());
    require(byte_count != 0);
    *address = allocate_in_context(model.get_threads(), model.get_captures(), model.get_memory(),
                                   memory_kind::device, byte_count)
                   ->base;
}

void entry_points::mem_alloc_pitch(driver_model& model, CUdeviceptr* address, std::size_t* pitch,
                                   std::size_t width, std::size_t height, unsigned element_bytes) {
    model.get_threads().require_current_context();
    require(pitch != nullptr && (element_bytes == 4 || element_bytes == 8 || element_bytes == 16));
    const std::size_t row_pitch = round_up(width, backing_store::alignment);
    if (row_pitch < width || saturating_multiply(row_pitch, height) != row_pitch * height)
        model.get_findings().report_current_call(
            finding_kind::invalid_call, concatenate("is passed width ", width, " and height ", height,
                                                    ", whose padded size overflows size_t"));
    mem_alloc(model, address, row_pitch * height);
    *pitch = row_pitch;
}

void entry_points::mem_alloc_managed(driver_model& model, CUdeviceptr* address, std::size_t byte_count,
                                     unsigned flags) {
    model.get_threads().require_current_context();
    require(model.get_devices().get_attribute(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY) != 0,
            CUDA_ERROR_NOT_SUPPORTED);
    require(address != nullptr && byte_count != 0 &&
            (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST));
    const allocation_ptr block = allocate_in_context(model.get_threads(), model.get_captures(),
                                                     model.get_memory(), memory_kind::managed, byte_count);
    block->write_zeros(0, byte_count);
    block->advice = std::make_unique<managed_advice>();
    block->synchronizes_memory_operations = true;
    *address = block->base;
}

// cuda.h allows this call to synchronize, except for pool memory. Every driver synchronizes, and programs
// rely on that, so the wait counts as documented.
void entry_points::mem_free(driver_model& model, CUdeviceptr address) {
    reject_unsafe_call_during_capture(model.get_threads(), model.get_captures());
    if (address == 0) return;
    const auto allowed_kinds = {memory_kind::device, memory_kind::managed, memory_kind::pooled,
                                memory_kind::graph};
    const context_ptr owner =
        get_owning_context(*model.get_memory().resolve_for_free(address, allowed_kinds));
    if (owner) wait_for_context(model.get_scheduler(), owner, sync_guarantee::documented);
    free_immediately(model.get_memory(), model.get_scheduler(), model.get_access_checker(),
                     model.get_memory().resolve_for_free(address, allowed_kinds));
}

void entry_points::mem_host_alloc(driver_model& model, void** address, std::size_t byte_count,
                                  unsigned flags) {
    model.get_threads().require_current_context();
    require(flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED);
    require_pointee(address) = nullptr;
    if (byte_count == 0) return;
    const allocation_ptr block = allocate_in_context(model.get_threads(), model.get_captures(),
                                                     model.get_memory(), memory_kind::pinned, byte_count);
    block->host_flags = flags;
    *address = block->data();
}

void entry_points::mem_alloc_host(driver_model& model, void** address, std::size_t byte_count) {
    mem_host_alloc(model, address, byte_count, 0);
}

void entry_points::mem_free_host(driver_model& model, void* address) {
    if (address != nullptr) free_host_memory(model, address, memory_kind::pinned);
}

void entry_points::mem_host_register(driver_model& model, void* address, std::size_t byte_count,
                                     unsigned flags) {
    context_ptr context = model.get_threads().get_current_context();
    const auto start = std::bit_cast<CUdeviceptr>(address);
    require(model.get_devices().get_attribute(CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED) != 0,
            CUDA_ERROR_NOT_SUPPORTED);
    require(address != nullptr && byte_count != 0 && start + byte_count > start &&
            flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY);
    if ((flags & CU_MEMHOSTREGISTER_IOMEMORY) != 0)
        model.get_findings().fail_unmodeled_call("sets CU_MEMHOSTREGISTER_IOMEMORY in flags");
    if (const allocation_ptr existing = model.get_memory().find_overlapping(start, byte_count))
        throw driver_error{existing->kind == memory_kind::registered
                               ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                               : CUDA_ERROR_INVALID_VALUE};
    require(is_host_range_accessible(start, start + byte_count, (flags & CU_MEMHOSTREGISTER_READ_ONLY) == 0));
    reject_unsafe_call_during_capture(model.get_threads(), model.get_captures());
    const int device = context->device;
    model.get_memory().register_host_memory({static_cast<std::byte*>(address), byte_count}, flags, device,
                                            std::move(context));
}

void entry_points::mem_host_unregister(driver_model& model, void* address) {
    require(address != nullptr);
    if (!model.get_memory().find_live(std::bit_cast<CUdeviceptr>(address)))
        model.get_findings().fail_call(
            CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, finding_kind::double_free,
            concatenate("is passed address ", address, ", which is not registered"));
    free_host_memory(model, address, memory_kind::registered);
}

// With unified addressing, all pinned memory is mapped at its host address.
void entry_points::mem_host_get_device_pointer(driver_model& model, CUdeviceptr* mapped, void* address,
                                               unsigned flags) {
    require(resolve_host_visible(model.get_threads(), model.get_memory(), address)->is_host_memory() &&
            flags == 0);
    require_pointee(mapped) = std::bit_cast<CUdeviceptr>(address);
}

void entry_points::mem_host_get_flags(driver_model& model, unsigned* flags, void* address) {
    const allocation_ptr block = resolve_host_visible(model.get_threads(), model.get_memory(), address);
    const unsigned reported_flags =
        block->kind == memory_kind::registered ? CU_MEMHOSTREGISTER_PORTABLE : CU_MEMHOSTALLOC_WRITECOMBINED;
    require_pointee(flags) = (block->host_flags & reported_flags) | CU_MEMHOSTALLOC_DEVICEMAP;
}

void entry_points::mem_get_address_range(driver_model& model, CUdeviceptr* base, std::size_t* byte_count,
                                         CUdeviceptr address) {
    model.get_threads().require_current_context();
    const allocation_ptr block = model.get_memory().find_live(address);
    require(block != nullptr, CUDA_ERROR_NOT_FOUND);
    write_optional_output(base, block->base);
    write_optional_output(byte_count, block->size);
}

}  // namespace custody::mock
