// What the driver knows about an address, and has been told about managed memory.
#include "common/saturating_math.hpp"
#include "simulator/driver_api/capture.hpp"
#include "simulator/driver_api/entry_points.hpp"
#include "simulator/driver_api/stream.hpp"

#include <unistd.h>

namespace custody::mock {
namespace {

/// CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE, which older headers lack.
constexpr unsigned is_decompress_capable = 21;

/// With no `block`, it writes what the real driver does for ordinary memory. Returns whether it has such an
/// attribute.
bool store_attribute(finding_log& findings, void* value, unsigned key, const allocation* block,
                     CUdeviceptr address) {
    const auto answer = [&]<class Value>(Value known, Value otherwise = {}) {
        write_untyped_output<Value>(value, block != nullptr ? known : otherwise);
        return block != nullptr;
    };
    const allocation nothing{memory_kind::device, {}};
    const allocation& found = block != nullptr ? *block : nothing;
    switch (key) {
        case CU_POINTER_ATTRIBUTE_CONTEXT: return answer(found.context ? found.context->handle : nullptr);
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
            return answer(found.is_host_memory() ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
        case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return answer(address);
        case CU_POINTER_ATTRIBUTE_HOST_POINTER:
            return answer(found.is_host_visible() ? address : 0, address) && found.is_host_visible();
        case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: return answer(found.synchronizes_memory_operations ? 1 : 0);
        case CU_POINTER_ATTRIBUTE_BUFFER_ID: return answer(found.number);
        case CU_POINTER_ATTRIBUTE_IS_MANAGED: return answer(found.kind == memory_kind::managed ? 1 : 0);
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return answer(found.device, int{CU_DEVICE_INVALID});
        case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
        case is_decompress_capable: return answer(found.kind == memory_kind::device ? 1 : 0);
        case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return block != nullptr && answer(found.base);
        case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return block != nullptr && answer(found.size);
        case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID: return answer(found.number);
        case CU_POINTER_ATTRIBUTE_MAPPED: return answer(1);
        case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
            return answer(std::uint64_t{found.pool ? found.pool->handle_types : 0});
        case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS: return answer(CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE);
        case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return answer(found.pool ? found.pool->handle : nullptr);
        case CU_POINTER_ATTRIBUTE_P2P_TOKENS: findings.fail_unmodeled_call("asks for peer-to-peer tokens");
        default: throw driver_error{CUDA_ERROR_INVALID_VALUE};
    }
}

/// Part of a managed allocation, widened to whole pages as advice is.
struct managed_range {
    allocation_ptr block;
    std::uint64_t begin;
    std::uint64_t end;

    managed_advice& advice() const noexcept { return *block->advice; }
    bool lies_in(const range_set& set) const { return set.find_first_gap(begin) >= end; }
    void clear(managed_advice::ranges_by_location& places) const {
        for (auto& place : places) place.second.remove(begin, end);
    }
    void assign(managed_advice::ranges_by_location& places, managed_advice::location to) const {
        clear(places);
        places[to].add(begin, end);
    }
    managed_advice::location common(const managed_advice::ranges_by_location& places) const {
        const auto found =
            std::ranges::find_if(places, [&](const auto& place) { return lies_in(place.second); });
        return found != places.end() ? found->first
                                     : std::pair{CU_MEM_LOCATION_TYPE_INVALID, int{CU_DEVICE_INVALID}};
    }
};

managed_range managed_range_at(const address_space& memory, CUdeviceptr address, std::size_t bytes) {
    static const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
    require(bytes != 0);
    allocation_ptr block = memory.resolve_range(address, bytes);
    require(block && block->kind == memory_kind::managed);
    const std::uint64_t offset = address - block->base;
    return {std::move(block), offset / page * page, round_up(offset + bytes, page)};
}

managed_advice::location checked_location(const device_model& devices, const CUmemLocation& given) {
    switch (read_enum_value(given.type)) {
        case CU_MEM_LOCATION_TYPE_DEVICE: devices.validate_device(given.id); return {given.type, given.id};
        case CU_MEM_LOCATION_TYPE_HOST: return {given.type, CU_DEVICE_CPU};
        case CU_MEM_LOCATION_TYPE_HOST_NUMA: require(given.id == 0); [[fallthrough]];
        case CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT: return {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};
        default: throw driver_error{CUDA_ERROR_INVALID_VALUE};
    }
}

CUmemLocation location_of(CUdevice device) noexcept {
    return {device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE, device};
}

CUdevice processor_at(managed_advice::location place) noexcept {
    return place.first == CU_MEM_LOCATION_TYPE_HOST_NUMA ? CU_DEVICE_CPU : place.second;
}

/// Moving pages changes no value, so it races only with a free.
void queue_migration(scheduler& work_scheduler, access_checker& checker, simulated_stream& stream,
                     const allocation_ptr& block) {
    reject_if_capturing(stream);
    enqueue_task(work_scheduler, stream, {.run = [&checker, block](const operation_ptr& by) {
                     checker.record_access(*block, by, access_kind::poll, 0, block->size);
                 }});
}

}  // namespace

void entry_points::pointer_get_attribute(driver_model& model, void* value, CUpointer_attribute key,
                                         CUdeviceptr address) {
    const allocation_ptr block = model.get_memory().find_live(address);
    require(block &&
            store_attribute(model.get_findings(), value, read_enum_value(key), block.get(), address));
}

void entry_points::pointer_get_attributes(driver_model& model, unsigned count, CUpointer_attribute* keys,
                                          void** values, CUdeviceptr address) {
    require(count != 0 && keys != nullptr && values != nullptr);
    const allocation_ptr block = model.get_memory().find_live(address);
    for (unsigned i = 0; i < count; ++i)
        store_attribute(model.get_findings(), values[i], read_enum_value(keys[i]), block.get(), address);
}

void entry_points::pointer_set_attribute(driver_model& model, const void* value, CUpointer_attribute key,
                                         CUdeviceptr address) {
    const allocation_ptr block = model.get_memory().find_live(address);
    require(block && value != nullptr && read_enum_value(key) == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
    block->synchronizes_memory_operations = *static_cast<const unsigned*>(value) != 0;
}

void entry_points::mem_prefetch_async(driver_model& model, CUdeviceptr address, std::size_t bytes,
                                      CUmemLocation to, unsigned flags, CUstream stream) {
    const stream_ptr on = resolve_stream_for_work(model, stream);
    require(flags == 0);
    const auto place = checked_location(model.get_devices(), to);
    const managed_range range = managed_range_at(model.get_memory(), address, bytes);
    queue_migration(model.get_scheduler(), model.get_access_checker(), *on, range.block);
    range.assign(range.advice().prefetch_locations, place);
}

void entry_points::mem_prefetch_async_v1(driver_model& model, CUdeviceptr address, std::size_t bytes,
                                         CUdevice to, CUstream stream) {
    mem_prefetch_async(model, address, bytes, location_of(to), 0, stream);
}

void entry_points::mem_advise(driver_model& model, CUdeviceptr address, std::size_t bytes,
                              CUmem_advise advice, CUmemLocation location) {
    const managed_range range = managed_range_at(model.get_memory(), address, bytes);
    managed_advice& given = range.advice();
    // Advice that ignores the location still needs its type.
    const unsigned type = read_enum_value(location.type);
    require(type != CU_MEM_LOCATION_TYPE_INVALID && type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT);
    const auto where = [&] {
        require(type != CU_MEM_LOCATION_TYPE_DEVICE || model.get_devices().has_device(location.id));
        return checked_location(model.get_devices(), location);
    };
    const auto accessor = [&]() -> range_set& {
        const auto place = where();
        require(place.first != CU_MEM_LOCATION_TYPE_HOST_NUMA);
        return given.accessed_by[place.second];
    };
    switch (read_enum_value(advice)) {
        case CU_MEM_ADVISE_SET_READ_MOSTLY: return given.read_mostly.add(range.begin, range.end);
        case CU_MEM_ADVISE_UNSET_READ_MOSTLY: return given.read_mostly.remove(range.begin, range.end);
        case CU_MEM_ADVISE_SET_PREFERRED_LOCATION: return range.assign(given.preferred_locations, where());
        case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION: return range.clear(given.preferred_locations);
        case CU_MEM_ADVISE_SET_ACCESSED_BY: return accessor().add(range.begin, range.end);
        case CU_MEM_ADVISE_UNSET_ACCESSED_BY: return accessor().remove(range.begin, range.end);
        default: throw driver_error{CUDA_ERROR_INVALID_VALUE};
    }
}

void entry_points::mem_advise_v1(driver_model& model, CUdeviceptr address, std::size_t bytes,
                                 CUmem_advise advice, CUdevice device) {
    mem_advise(model, address, bytes, advice, location_of(device));
}

void entry_points::mem_range_get_attribute(driver_model& model, void* value, std::size_t value_bytes,
                                           CUmem_range_attribute attribute, CUdeviceptr address,
                                           std::size_t bytes) {
    const managed_range range = managed_range_at(model.get_memory(), address, bytes);
    const managed_advice& given = range.advice();
    const unsigned key = read_enum_value(attribute);
    require(value != nullptr && value_bytes != 0 && value_bytes % sizeof(int) == 0);
    if (key == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY) {
        std::vector<int> devices;
        for (const auto& [device, pages] : given.accessed_by) {
            if (range.lies_in(pages)) devices.push_back(device);
        }
        devices.resize(value_bytes / sizeof(int), CU_DEVICE_INVALID);
        std::memcpy(value, devices.data(), value_bytes);
        return;
    }
    require(value_bytes == sizeof(int));
    const auto preferred = range.common(given.preferred_locations);
    const auto prefetched = range.common(given.prefetch_locations);
    switch (key) {
        case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY:
            return write_untyped_output<int>(value, range.lies_in(given.read_mostly) ? 1 : 0);
        case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION:
            return write_untyped_output<int>(value, processor_at(preferred));
        case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE:
            return write_untyped_output<CUmemLocationType>(value, preferred.first);
        case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID:
            return write_untyped_output<int>(value, preferred.second);
        case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION:
            return write_untyped_output<int>(value, processor_at(prefetched));
        case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE:
            return write_untyped_output<CUmemLocationType>(value, prefetched.first);
        case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID:
            return write_untyped_output<int>(value, prefetched.second);
        default: throw driver_error{CUDA_ERROR_INVALID_VALUE};
    }
}

void entry_points::mem_range_get_attributes(driver_model& model, void** values, std::size_t* value_bytes,
                                            CUmem_range_attribute* attributes, std::size_t count,
                                            CUdeviceptr address, std::size_t bytes) {
    require(count != 0 && values != nullptr && value_bytes != nullptr && attributes != nullptr);
    for (std::size_t i = 0; i < count; ++i)
        mem_range_get_attribute(model, values[i], value_bytes[i], attributes[i], address, bytes);
}

// The host and every stream may touch managed memory at any time, so an attachment changes nothing.
void entry_points::stream_attach_mem_async(driver_model& model, CUstream stream, CUdeviceptr address,
                                           std::size_t bytes, unsigned flags) {
    const stream_ptr on = resolve_stream_for_work(model, stream);
    const allocation_ptr block =
        managed_range_at(model.get_memory(), address, std::max<std::size_t>(bytes, 1)).block;
    require(address == block->base && (bytes == 0 || bytes == block->size));
    require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST ||
            (flags == CU_MEM_ATTACH_SINGLE && !on->is_legacy));
    queue_migration(model.get_scheduler(), model.get_access_checker(), *on, block);
}

}  // namespace custody::mock
