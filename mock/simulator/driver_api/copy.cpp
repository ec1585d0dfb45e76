// Every copy becomes a CUDA_MEMCPY3D, and one set of rules says what that does and who waits for it.
#include "simulator/driver_api/copy.hpp"

#include "common/saturating_math.hpp"
#include "simulator/driver_api/capture.hpp"
#include "simulator/driver_api/entry_points.hpp"
#include "simulator/driver_api/stream.hpp"
#include "simulator/memory/transfer.hpp"

namespace custody::mock {
namespace {

/// One end of a copy, as the caller describes it.
struct copy_end {
    unsigned type = CU_MEMORYTYPE_UNIFIED;
    std::uint64_t address = 0;
    CUarray array = nullptr;
    std::uint64_t x = 0;
    std::uint64_t y = 0;
    std::uint64_t z = 0;
    std::uint64_t pitch = 0;
    std::uint64_t height = 0;
};

struct copy_request {
    copy_end from;
    copy_end to;
    copy_extent shape;
    bool names_contexts = false;
};

copy_end host_end(const void* address) { return {CU_MEMORYTYPE_HOST, std::bit_cast<std::uint64_t>(address)}; }
copy_end device_end(CUdeviceptr address) { return {CU_MEMORYTYPE_DEVICE, address}; }
copy_end unified_end(CUdeviceptr address) { return {CU_MEMORYTYPE_UNIFIED, address}; }
copy_end array_end(CUarray array, std::size_t offset) { return {CU_MEMORYTYPE_ARRAY, 0, array, offset}; }

template <class Descriptor>
copy_request request_from(const Descriptor* described) {
    const Descriptor& copy = require_pointee(described);
    const auto end = [](const CUmemorytype& type, const void* host, CUdeviceptr device) {
        return read_enum_value(type) == CU_MEMORYTYPE_HOST ? std::bit_cast<std::uint64_t>(host) : device;
    };
    copy_request request{
        {read_enum_value(copy.srcMemoryType), end(copy.srcMemoryType, copy.srcHost, copy.srcDevice),
         copy.srcArray, copy.srcXInBytes, copy.srcY, 0, copy.srcPitch},
        {read_enum_value(copy.dstMemoryType), end(copy.dstMemoryType, copy.dstHost, copy.dstDevice),
         copy.dstArray, copy.dstXInBytes, copy.dstY, 0, copy.dstPitch},
        {copy.WidthInBytes, copy.Height}};
    if constexpr (requires { copy.Depth; }) {
        request.shape.depth = copy.Depth;
        request.from.z = copy.srcZ;
        request.from.height = copy.srcHeight;
        request.to.z = copy.dstZ;
        request.to.height = copy.dstHeight;
    }
    request.names_contexts = std::is_same_v<Descriptor, CUDA_MEMCPY3D_PEER>;
    return request;
}

copy_endpoint place_in_array(const object_registry& objects, finding_log& findings, const copy_end& end,
                             const copy_extent& shape) {
    require(end.array != nullptr);
    const simulated_array& array = objects.arrays[end.array];
    if (saturating_add(end.x, shape.width) > array.row_bytes ||
        saturating_add(end.y, shape.height) > array.get_row_count() ||
        saturating_add(end.z, shape.depth) > array.get_slice_count()) {
        findings.fail_call(
            CUDA_ERROR_INVALID_VALUE, finding_kind::out_of_bounds,
            concatenate("uses ", shape.width, " x ", shape.height, " x ", shape.depth, " bytes at (", end.x, ", ",
                 end.y, ", ", end.z, ") of ", array, ", which has ", array.row_bytes, " x ",
                 array.get_row_count(), " x ", array.get_slice_count()));
    }
    const std::uint64_t slice = array.row_bytes * array.get_row_count();
    return {array.storage->base + end.x + end.y * array.row_bytes + end.z * slice, array.row_bytes, slice,
            array.storage};
}

// A pitch or a height of 0 means that there is no padding.
copy_endpoint place(const object_registry& objects, const address_space& memory, finding_log& findings,
                    const copy_end& end, const copy_extent& shape) {
    if (end.type == CU_MEMORYTYPE_ARRAY) return place_in_array(objects, findings, end, shape);
    require(end.type >= CU_MEMORYTYPE_HOST && end.type <= CU_MEMORYTYPE_UNIFIED && end.address != 0);
    require(end.pitch == 0 || saturating_add(end.x, shape.width) <= end.pitch);
    require(end.height == 0 || saturating_add(end.y, shape.height) <= end.height);
    copy_endpoint found{0, end.pitch != 0 ? end.pitch : shape.width};
    found.slice_pitch = saturating_multiply(found.row_pitch, end.height != 0 ? end.height : shape.height);
    const std::uint64_t skipped =
        found.get_span_bytes({end.x, saturating_add(end.y, 1), saturating_add(end.z, 1)});
    const std::uint64_t reach = saturating_add(skipped, found.get_span_bytes(shape));
    found.address = end.address + skipped;
    found.block = end.type == CU_MEMORYTYPE_DEVICE ? memory.resolve_device_range(end.address, reach)
                                                   : memory.resolve_range(end.address, reach);
    require(saturating_add(end.address, reach) != UINT64_MAX);
    return found;
}

/// Only a call that names the contexts takes a pool's memory between devices that are not peers.
void check_route(const device_model& devices, finding_log& findings, const transfer& copy) {
    if (copy.source.is_on_host() || copy.destination.is_on_host()) return;
    const allocation& from = *copy.source.block;
    const allocation& to = *copy.destination.block;
    if ((from.pool || to.pool) && from.device != to.device && !devices.are_peers(from.device, to.device)) {
        findings.fail_call(
            CUDA_ERROR_INVALID_VALUE, finding_kind::invalid_call,
            concatenate("copies from ", from, " to ", to,
                 " on devices that are not peers, which for a pool's memory takes cuMemcpyPeerAsync"));
    }
}

transfer check_copy(driver_model& model, const copy_request& request) {
    transfer copy{
        place(model.get_objects(), model.get_memory(), model.get_findings(), request.from, request.shape),
        place(model.get_objects(), model.get_memory(), model.get_findings(), request.to, request.shape),
        request.shape};
    if (!request.names_contexts) check_route(model.get_devices(), model.get_findings(), copy);
    if (copy.has_overlap())
        model.get_findings().report_current_call(
            finding_kind::invalid_call, concatenate("copies between overlapping bytes of ", *copy.source.block));
    return copy;
}

/// It touches both ends when it runs, ordinary memory too.
graph_node node_for(finding_log& findings, access_checker& checker, const transfer& copy) {
    graph_node node{
        CU_GRAPH_NODE_TYPE_MEMCPY,
        {{.run = [&findings, &checker, copy](const operation_ptr& by) { copy.run(checker, findings, by); }}}};
    for (const copy_endpoint* end : {&copy.source, &copy.destination}) {
        if (end->block) node.tasks[0].required_objects.push_back(end->block);
        node.immutable_parameters.push_back(end->is_on_host()                        ? 0
                                            : end->block->kind == memory_kind::array ? 1
                                                                                     : 2);
        node.immutable_parameters.push_back(
            end->is_on_host() ? 0 : static_cast<std::uint64_t>(end->block->device));
        // Only a copy of one row can be changed.
        if (copy.extent.get_byte_count() != copy.extent.width)
            node.immutable_parameters.insert(node.immutable_parameters.end(),
                                             {end->address, end->row_pitch, end->slice_pitch,
                                              copy.extent.width, copy.extent.height, copy.extent.depth});
    }
    return node;
}

/// Finds a change by the host that no test declared. Once a host function or a wait for a value is queued,
/// the host may have a right to make one.
void watch_source(work_queues& queues, finding_log& findings, access_checker& checker, const transfer& copy,
                  task& action) {
    constexpr std::uint64_t most_hashed = 16 << 20;
    if (!copy.source.block->is_host_visible() || copy.extent.get_byte_count() > most_hashed ||
        queues.has_pending_host_interaction())
        return;
    action.run = [&findings, &checker, copy, writes = copy.source.block->physical->get_write_count(),
                  hash = copy.hash_source()](const operation_ptr& by) {
        const allocation& source = *copy.source.block;
        if (source.physical->get_write_count() == writes && copy.hash_source() != hash)
            findings.report(finding_kind::race, concatenate("the host changed ", source, " while ", *by,
                                                     " had yet to read ", copy.extent.get_byte_count(),
                                                     " bytes at offset ", copy.source.to_block_offset(0),
                                                     "\n  ", source, " was made by ", source.created_by));
        copy.run(checker, findings, by);
    };
}

enum class copy_form : std::uint8_t { synchronous, asynchronous };

// "API synchronization behavior" in the driver's manual, with the real driver's limit on what it stages.
void submit_copy(driver_model& model, const copy_request& request, CUstream stream, copy_form form) {
    constexpr std::uint64_t most_staged = 2 << 20;
    const stream_ptr on = resolve_stream_for_work(model, stream);
    if (request.shape.get_byte_count() == 0) return;
    transfer copy = check_copy(model, request);
    const bool is_synchronous = form == copy_form::synchronous;
    if (is_synchronous) reject_if_capturing(*on);
    if (on->capture_state.capture)
        return add_to_capture(model.get_objects(), model.get_call_tracker(), model.get_findings(), *on,
                              node_for(model.get_findings(), model.get_access_checker(), copy));

    if (!copy.destination.block || (copy.source.is_on_host() && copy.destination.is_on_host()) ||
        (is_synchronous &&
         (copy.source.is_accessed_synchronously() || copy.destination.is_accessed_synchronously())))
        return model.get_scheduler().synchronize(
            submit_node(model, *on, node_for(model.get_findings(), model.get_access_checker(), copy)));
    if (!copy.source.block && copy.extent.get_byte_count() > most_staged)
        return model.get_scheduler().wait_without_host_sync(
            submit_node(model, *on, node_for(model.get_findings(), model.get_access_checker(), copy)));

    const auto staged = copy.source.block ? nullptr : copy.stage_source();
    task action{.run = [&model, copy, staged](const operation_ptr& by) {
        copy.run(model.get_access_checker(), model.get_findings(), by);
    }};
    if (!staged)
        watch_source(model.get_queues(), model.get_findings(), model.get_access_checker(), copy, action);
    enqueue_task(model.get_scheduler(), *on, std::move(action));
}

void copy_now(driver_model& model, const copy_request& request) {
    submit_copy(model, request, nullptr, copy_form::synchronous);
}

void copy_on(driver_model& model, CUstream stream, const copy_request& request) {
    submit_copy(model, request, stream, copy_form::asynchronous);
}

// With unified addressing a pointer says whose it is.
void check_peer_contexts(const object_registry& objects, CUcontext one, CUcontext other) {
    for (CUcontext context : {one, other}) {
        if (context != nullptr) objects.contexts.validate(context);
    }
}

}  // namespace

graph_node make_copy_node(driver_model& model, const CUDA_MEMCPY3D& copy) {
    const copy_request request = request_from(&copy);
    require(request.shape.get_byte_count() != 0);
    return node_for(model.get_findings(), model.get_access_checker(), check_copy(model, request));
}

void entry_points::memcpy_async(driver_model& model, CUdeviceptr to, CUdeviceptr from, std::size_t bytes,
                                CUstream stream) {
    copy_on(model, stream, {unified_end(from), unified_end(to), {bytes}});
}
void entry_points::memcpy_unified(driver_model& model, CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
    copy_now(model, {unified_end(from), unified_end(to), {bytes}});
}

void entry_points::memcpy_htod_async(driver_model& model, CUdeviceptr to, const void* from, std::size_t bytes,
                                     CUstream stream) {
    copy_on(model, stream, {host_end(from), device_end(to), {bytes}});
}
void entry_points::memcpy_htod(driver_model& model, CUdeviceptr to, const void* from, std::size_t bytes) {
    copy_now(model, {host_end(from), device_end(to), {bytes}});
}

void entry_points::memcpy_dtoh_async(driver_model& model, void* to, CUdeviceptr from, std::size_t bytes,
                                     CUstream stream) {
    copy_on(model, stream, {device_end(from), host_end(to), {bytes}});
}
void entry_points::memcpy_dtoh(driver_model& model, void* to, CUdeviceptr from, std::size_t bytes) {
    copy_now(model, {device_end(from), host_end(to), {bytes}});
}

void entry_points::memcpy_dtod_async(driver_model& model, CUdeviceptr to, CUdeviceptr from, std::size_t bytes,
                                     CUstream stream) {
    copy_on(model, stream, {device_end(from), device_end(to), {bytes}});
}
void entry_points::memcpy_dtod(driver_model& model, CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
    copy_now(model, {device_end(from), device_end(to), {bytes}});
}

void entry_points::memcpy_peer_async(driver_model& model, CUdeviceptr to, CUcontext to_context,
                                     CUdeviceptr from, CUcontext from_context, std::size_t bytes,
                                     CUstream stream) {
    check_peer_contexts(model.get_objects(), to_context, from_context);
    copy_on(model, stream, {device_end(from), device_end(to), {bytes}, true});
}
void entry_points::memcpy_peer(driver_model& model, CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                               CUcontext from_context, std::size_t bytes) {
    check_peer_contexts(model.get_objects(), to_context, from_context);
    copy_now(model, {device_end(from), device_end(to), {bytes}, true});
}

void entry_points::memcpy_htoa_async(driver_model& model, CUarray to, std::size_t offset, const void* from,
                                     std::size_t bytes, CUstream stream) {
    copy_on(model, stream, {host_end(from), array_end(to, offset), {bytes}});
}
void entry_points::memcpy_htoa(driver_model& model, CUarray to, std::size_t offset, const void* from,
                               std::size_t bytes) {
    copy_now(model, {host_end(from), array_end(to, offset), {bytes}});
}

void entry_points::memcpy_atoh_async(driver_model& model, void* to, CUarray from, std::size_t offset,
                                     std::size_t bytes, CUstream stream) {
    copy_on(model, stream, {array_end(from, offset), host_end(to), {bytes}});
}
void entry_points::memcpy_atoh(driver_model& model, void* to, CUarray from, std::size_t offset,
                               std::size_t bytes) {
    copy_now(model, {array_end(from, offset), host_end(to), {bytes}});
}

void entry_points::memcpy_dtoa(driver_model& model, CUarray to, std::size_t offset, CUdeviceptr from,
                               std::size_t bytes) {
    copy_now(model, {device_end(from), array_end(to, offset), {bytes}});
}
void entry_points::memcpy_atod(driver_model& model, CUdeviceptr to, CUarray from, std::size_t offset,
                               std::size_t bytes) {
    copy_now(model, {array_end(from, offset), device_end(to), {bytes}});
}
void entry_points::memcpy_atoa(driver_model& model, CUarray to, std::size_t to_offset, CUarray from,
                               std::size_t from_offset, std::size_t bytes) {
    copy_now(model, {array_end(from, from_offset), array_end(to, to_offset), {bytes}});
}

void entry_points::memcpy_2d_async(driver_model& model, const CUDA_MEMCPY2D* copy, CUstream stream) {
    copy_on(model, stream, request_from(copy));
}
void entry_points::memcpy_2d(driver_model& model, const CUDA_MEMCPY2D* copy) {
    copy_now(model, request_from(copy));
}
void entry_points::memcpy_2d_unaligned(driver_model& model, const CUDA_MEMCPY2D* copy) {
    memcpy_2d(model, copy);
}

void entry_points::memcpy_3d_async(driver_model& model, const CUDA_MEMCPY3D* copy, CUstream stream) {
    copy_on(model, stream, request_from(copy));
}
void entry_points::memcpy_3d(driver_model& model, const CUDA_MEMCPY3D* copy) {
    copy_now(model, request_from(copy));
}

void entry_points::memcpy_3d_peer_async(driver_model& model, const CUDA_MEMCPY3D_PEER* copy,
                                        CUstream stream) {
    copy_on(model, stream, request_from(copy));
}
void entry_points::memcpy_3d_peer(driver_model& model, const CUDA_MEMCPY3D_PEER* copy) {
    copy_now(model, request_from(copy));
}

}  // namespace custody::mock
