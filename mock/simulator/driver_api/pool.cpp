// Memory pools and stream-ordered allocation. The bytes that a pool reserves are reported in its attributes,
// but do not count against the device's capacity.
#include "common/saturating_math.hpp"
#include "common/string_format.hpp"
#include "simulator/driver_api/capture.hpp"
#include "simulator/driver_api/entry_points.hpp"
#include "simulator/driver_api/stream.hpp"

namespace custody::mock {
namespace {

constexpr std::uint64_t pool_granularity = 32 << 20;

void trim_pool(simulated_pool& pool, std::uint64_t min_bytes_to_keep) {
    pool.reserved_bytes = round_up(
        std::max(pool.used_bytes, std::min(pool.reserved_bytes, min_bytes_to_keep)), pool_granularity);
}

/// Trims `pool` to its release threshold if there has been a synchronization since its last use, and returns
/// it.
simulated_pool& apply_release_threshold(scheduler& work_scheduler, simulated_pool& pool) {
    if (std::exchange(pool.last_synchronization_count, work_scheduler.get_synchronization_count()) !=
        work_scheduler.get_synchronization_count())
        trim_pool(pool, pool.release_threshold);
    return pool;
}

std::shared_ptr<simulated_pool> add_pool(const device_model& devices, object_registry& objects,
                                         CUdevice device) {
    devices.validate_device(device);
    require(devices.get_attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0, CUDA_ERROR_NOT_SUPPORTED);
    auto pool = std::make_shared<simulated_pool>();
    pool->device = device;
    pool->handle = objects.pools.add(pool);
    for (const auto policy :
         {CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES, CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC,
          CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES})
        pool->reuse_policies[policy] = 1;
    return pool;
}

CUdevice get_location_device(const device_model& devices, const CUmemLocation& location) {
    require(read_enum_value(location.type) == CU_MEM_LOCATION_TYPE_DEVICE);
    devices.validate_device(location.id);
    return location.id;
}

/// Returns a node that allocates or frees `block`. Either counts as an access to the entire allocation.
graph_node make_lifetime_node(access_checker& checker, CUgraphNodeType type, const allocation_ptr& block) {
    const auto run = [&checker, type, block](const operation_ptr& accessor) {
        const bool is_allocation = type == CU_GRAPH_NODE_TYPE_MEM_ALLOC;
        checker.record_access(*block, accessor, is_allocation ? access_kind::write : access_kind::free, 0,
                              block->size);
        if (is_allocation && block->kind == memory_kind::graph) block->mark_uninitialized(0, block->size);
    };
    return {.type = type, .tasks = {{.run = run, .required_objects = {block}}}, .memory = block};
}

allocation_ptr allocate_from_pool(address_space& memory, scheduler& work_scheduler,
                                  const std::shared_ptr<simulated_pool>& pool, std::size_t byte_count) {
    apply_release_threshold(work_scheduler, *pool);
    require(pool->max_size == 0 ||
                saturating_add(pool->used_bytes, byte_count) <= round_up(pool->max_size, pool_granularity),
            CUDA_ERROR_OUT_OF_MEMORY);
    allocation_ptr block = memory.allocate(memory_kind::pooled, byte_count, pool->device, nullptr);
    block->pool = pool;
    pool->used_bytes += byte_count;
    pool->reserved_bytes = std::max(pool->reserved_bytes, round_up(pool->used_bytes, pool_granularity));
    pool->peak_used_bytes = std::max(pool->peak_used_bytes, pool->used_bytes);
    pool->peak_reserved_bytes = std::max(pool->peak_reserved_bytes, pool->reserved_bytes);
    return block;
}

}  // namespace

void entry_points::mem_pool_create(driver_model& model, CUmemoryPool* pool,
                                   const CUmemPoolProps* properties) {
    require(pool != nullptr &&
            read_enum_value(require_pointee(properties).allocType) == CU_MEM_ALLOCATION_TYPE_PINNED);
    const unsigned location = read_enum_value(properties->location.type);
    if (location == CU_MEM_LOCATION_TYPE_HOST || location == CU_MEM_LOCATION_TYPE_HOST_NUMA)
        model.get_findings().fail_unmodeled_call(concatenate(
            "sets location.type to ", location, ", a host location; only device pools are supported"));
    require(location == CU_MEM_LOCATION_TYPE_DEVICE &&
            model.get_devices().has_device(properties->location.id));
    const auto new_pool = add_pool(model.get_devices(), model.get_objects(), properties->location.id);
    new_pool->max_size = properties->maxSize;
    new_pool->handle_types = read_enum_value(properties->handleTypes);
    *pool = new_pool->handle;
}

// Live allocations from the pool remain valid.
void entry_points::mem_pool_destroy(driver_model& model, CUmemoryPool pool) {
    require(!model.get_objects().pools.get_shared(pool, finding_kind::double_free)->is_default);
    reject_unsafe_call_during_capture(model.get_threads(), model.get_captures());
    simulated_device& device = model.get_devices().get_device(model.get_objects().pools.remove(pool)->device);
    if (device.current_pool == pool) device.current_pool = nullptr;
}

void entry_points::device_get_default_mem_pool(driver_model& model, CUmemoryPool* pool, CUdevice device) {
    CUmemoryPool& default_pool = model.get_devices().get_device(device).default_pool;
    if (default_pool == nullptr) {
        const auto new_pool = add_pool(model.get_devices(), model.get_objects(), device);
        new_pool->is_default = true;
        default_pool = new_pool->handle;
    }
    require_pointee(pool) = default_pool;
}

void entry_points::device_get_mem_pool(driver_model& model, CUmemoryPool* pool, CUdevice device) {
    require_pointee(pool) = model.get_devices().get_device(device).current_pool;
    if (*pool == nullptr) device_get_default_mem_pool(model, pool, device);
}

void entry_points::device_set_mem_pool(driver_model& model, CUdevice device, CUmemoryPool pool) {
    simulated_device& device_state = model.get_devices().get_device(device);
    require(model.get_objects().pools[pool].device == device);
    device_state.current_pool = pool;
}

void entry_points::mem_pool_set_attribute(driver_model& model, CUmemoryPool pool,
                                          CUmemPool_attribute attribute, void* value) {
    simulated_pool& pool_state =
        apply_release_threshold(model.get_scheduler(), model.get_objects().pools[pool]);
    require(value != nullptr);
    const auto* const byte_count = static_cast<const cuuint64_t*>(value);
    switch (read_enum_value(attribute)) {
        case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: pool_state.release_threshold = *byte_count; break;
        case CU_MEMPOOL_ATTR_USED_MEM_HIGH:
            require(*byte_count == 0);
            pool_state.peak_used_bytes = pool_state.used_bytes;
            break;
        case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH:
            require(*byte_count == 0);
            pool_state.peak_reserved_bytes = pool_state.reserved_bytes;
            break;
        default:
            require(read_enum_value(attribute) < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD &&
                    pool_state.reuse_policies.contains(attribute));
            pool_state.reuse_policies[attribute] = *static_cast<const int*>(value) != 0 ? 1 : 0;
    }
}

void entry_points::mem_pool_get_attribute(driver_model& model, CUmemoryPool pool,
                                          CUmemPool_attribute attribute, void* value) {
    const simulated_pool& pool_state =
        apply_release_threshold(model.get_scheduler(), model.get_objects().pools[pool]);
    switch (read_enum_value(attribute)) {
        case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD:
            return write_untyped_output<cuuint64_t>(value, pool_state.release_threshold);
        case CU_MEMPOOL_ATTR_USED_MEM_CURRENT:
            return write_untyped_output<cuuint64_t>(value, pool_state.used_bytes);
        case CU_MEMPOOL_ATTR_USED_MEM_HIGH:
            return write_untyped_output<cuuint64_t>(value, pool_state.peak_used_bytes);
        case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT:
            return write_untyped_output<cuuint64_t>(value, pool_state.reserved_bytes);
        case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH:
            return write_untyped_output<cuuint64_t>(value, pool_state.peak_reserved_bytes);
        default:
            require(read_enum_value(attribute) < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD &&
                    pool_state.reuse_policies.contains(attribute));
            write_untyped_output<int>(value, pool_state.reuse_policies.at(attribute));
    }
}

void entry_points::mem_pool_set_access(driver_model& model, CUmemoryPool pool, const CUmemAccessDesc* grants,
                                       std::size_t count) {
    simulated_pool& pool_state = model.get_objects().pools[pool];
    require(grants != nullptr || count == 0);
    std::set<int> granted_devices = pool_state.granted_devices;
    for (const CUmemAccessDesc& grant : std::span{grants, count}) {
        const CUdevice device = get_location_device(model.get_devices(), grant.location);
        if (read_enum_value(grant.flags) == CU_MEM_ACCESS_FLAGS_PROT_READWRITE) {
            require(device == pool_state.device || model.get_devices().are_peers(device, pool_state.device),
                    CUDA_ERROR_INVALID_DEVICE);
            granted_devices.insert(device);
        } else {
            require(read_enum_value(grant.flags) != CU_MEM_ACCESS_FLAGS_PROT_READ, CUDA_ERROR_NOT_SUPPORTED);
            require(read_enum_value(grant.flags) == CU_MEM_ACCESS_FLAGS_PROT_NONE);
            require(device != pool_state.device, CUDA_ERROR_INVALID_DEVICE);
            granted_devices.erase(device);
        }
    }
    // Queued kernels run first, so that they are checked against the access rights that applied at their
    // launch.
    if (granted_devices != pool_state.granted_devices) model.get_scheduler().run_ready_device_work();
    pool_state.granted_devices = std::move(granted_devices);
}

void entry_points::mem_pool_get_access(driver_model& model, CUmemAccess_flags* flags, CUmemoryPool pool,
                                       CUmemLocation* location) {
    const simulated_pool& pool_state = model.get_objects().pools[pool];
    const CUdevice device = get_location_device(model.get_devices(), require_pointee(location));
    const bool is_granted = device == pool_state.device || pool_state.granted_devices.contains(device);
    require_pointee(flags) = is_granted ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

void entry_points::mem_pool_trim_to(driver_model& model, CUmemoryPool pool, std::size_t min_bytes_to_keep) {
    reject_unsafe_call_during_capture(model.get_threads(), model.get_captures());
    trim_pool(apply_release_threshold(model.get_scheduler(), model.get_objects().pools[pool]),
              min_bytes_to_keep);
}

void entry_points::mem_alloc_from_pool_async(driver_model& model, CUdeviceptr* address,
                                             std::size_t byte_count, CUmemoryPool pool, CUstream stream) {
    const stream_ptr resolved_stream = resolve_stream_for_work(model, stream);
    const auto pool_state = model.get_objects().pools.get_shared(pool);
    if (!resolved_stream->capture_state.capture)
        reject_unsafe_call_during_capture(model.get_threads(), model.get_captures());
    require_pointee(address) = 0;
    if (byte_count == 0) return;
    const allocation_ptr block =
        resolved_stream->capture_state.capture
            ? model.get_memory().allocate(memory_kind::graph, byte_count, pool_state->device, nullptr)
            : allocate_from_pool(model.get_memory(), model.get_scheduler(), pool_state, byte_count);
    submit_node(model, *resolved_stream,
                make_lifetime_node(model.get_access_checker(), CU_GRAPH_NODE_TYPE_MEM_ALLOC, block));
    *address = block->base;
}

void entry_points::mem_alloc_async(driver_model& model, CUdeviceptr* address, std::size_t byte_count,
                                   CUstream stream) {
    CUmemoryPool pool = nullptr;
    device_get_mem_pool(model, &pool, resolve_stream(model, stream)->context->device);
    mem_alloc_from_pool_async(model, address, byte_count, pool, stream);
}

void entry_points::mem_free_async(driver_model& model, CUdeviceptr address, CUstream stream) {
    const stream_ptr resolved_stream = resolve_stream_for_work(model, stream);
    if (!resolved_stream->capture_state.capture)
        reject_unsafe_call_during_capture(model.get_threads(), model.get_captures());
    if (address == 0) return;
    const allocation_ptr block = model.get_memory().resolve_for_free(
        address, {memory_kind::pooled, memory_kind::graph, memory_kind::device, memory_kind::managed});
    require(block->kind != memory_kind::managed, CUDA_ERROR_NOT_SUPPORTED);
    require(!resolved_stream->capture_state.capture || block->kind == memory_kind::graph);
    if (block->pool) apply_release_threshold(model.get_scheduler(), *block->pool);
    // A captured free yields no operation: it releases the memory when the graph is launched.
    if (submit_node(model, *resolved_stream,
                    make_lifetime_node(model.get_access_checker(), CU_GRAPH_NODE_TYPE_MEM_FREE, block)))
        model.get_memory().release(block);
}

}  // namespace custody::mock
