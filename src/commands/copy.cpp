#include "commands/copy.hpp"

#include "commands/stream_sink.hpp"

#include <bit>
#include <cstring>

namespace custody::detail {
namespace {

bool is_on_another_device(const object_state& reference, const memory_state& memory) noexcept {
    return memory.context != reference.context && memory.context->device.gpu != reference.context->device.gpu;
}

/// Returns true if a copy on `target` must specify the context of each endpoint. The driver copies pool
/// memory between devices only if it is given the contexts, or if one device can access both endpoints.
bool is_peer_copy_required(const object_state& target, const memory_state& source,
                           const memory_state& destination) noexcept {
    const bool is_source_remote = is_on_another_device(target, source);
    const bool is_destination_remote = is_on_another_device(target, destination);
    if (!(is_source_remote || is_destination_remote) || source.space == memory_space::host ||
        destination.space == memory_space::host)
        return false;
    return (is_source_remote && is_destination_remote) ||
           !is_granted_to(target, is_source_remote ? source : destination);
}

/// Fails if `memory` is pool memory on another device that the device of `recording` cannot access. A graph
/// node has only one context, so it cannot perform a peer copy.
result<void> validate_recorded_endpoint(const object_state& recording, const memory_state& memory) noexcept {
    if (memory.granted_devices == nullptr || !is_on_another_device(recording, memory) ||
        is_granted_to(recording, memory))
        return success();
    return error{errc::context_mismatch,
                 "buffer {} is on device {}, so a recorded copy needs a grant to device {}", memory.id.number,
                 memory.context->device.gpu.ordinal(), recording.context->device.gpu.ordinal()};
}

/// Fails if either endpoint is pool memory and their devices do not support peer access. A graph node cannot
/// route pool memory through the host.
result<void> validate_peer_access(const memory_state& source, const memory_state& destination) noexcept {
    if ((source.granted_devices == nullptr && destination.granted_devices == nullptr) ||
        !is_on_another_device(source, destination))
        return success();
    const custody::device& source_gpu = source.context->device.gpu;
    const custody::device& destination_gpu = destination.context->device.gpu;
    CUSTODY_TRY_ASSIGN(const peer_access peer_support, source_gpu.query_peer_access(destination_gpu));
    if (peer_support == peer_access::supported) return success();
    return error{
        errc::context_mismatch,
        "a recorded copy needs peer access, which source device {} and destination device {} do not support",
        source_gpu.ordinal(), destination_gpu.ordinal()};
}

}  // namespace

[[gnu::noinline]] error make_extent_mismatch_error(const layout& source, const layout& destination,
                                                   std::size_t element_bytes) noexcept {
    if (source.row_bytes != destination.row_bytes) {
        constexpr static_string linear_reason = "the source has {} elements, but the destination has {}";
        constexpr static_string pitched_reason =
            "the source has rows of {} elements, but the destination has rows of {}";
        const static_string reason =
            destination.row_count == 1 && destination.slice_count == 1 ? linear_reason : pitched_reason;
        return error{errc::size_mismatch, reason, source.row_bytes / element_bytes,
                     destination.row_bytes / element_bytes};
    }
    if (source.row_count != destination.row_count)
        return error{errc::size_mismatch, "the source has {} rows, but the destination has {}",
                     source.row_count, destination.row_count};
    return error{errc::size_mismatch, "the source has {} slices, but the destination has {}",
                 source.slice_count, destination.slice_count};
}

[[gnu::noinline]] result<void> validate_disjoint(const region& destination, const region& source,
                                                 std::size_t element_bytes) noexcept {
    const auto to_physical = [](const region& mapped) {
        pitched_region physical = pitched_region::from_region(mapped);
        physical.offset += mapped.memory->physical_offset;
        return physical;
    };
    if (!has_overlap(to_physical(source), to_physical(destination))) return success();
    if (!destination.shape.is_packed())
        return error{errc::overlap,
                     "the source region at byte offset {} overlaps the destination region at byte offset {}",
                     source.offset, destination.offset};
    return error{errc::overlap, "the {} source elements at index {} overlap the destination at index {}",
                 destination.shape.get_volume_bytes() / element_bytes, source.offset / element_bytes,
                 destination.offset / element_bytes};
}

[[gnu::noinline]] result<void> assign_peer_contexts(const command_sink& sink, const memory_state& source,
                                                    const memory_state& destination,
                                                    pitched_region& source_region,
                                                    pitched_region& destination_region) noexcept {
    if (!is_peer_copy_required(sink.owner, source, destination)) return success();
    if (!sink.can_specify_contexts()) {
        CUSTODY_TRY(validate_recorded_endpoint(sink.owner, source));
        CUSTODY_TRY(validate_recorded_endpoint(sink.owner, destination));
        return validate_peer_access(source, destination);
    }
    source_region.context = source.context->device.get_handle();
    destination_region.context = destination.context->device.get_handle();
    return success();
}

[[gnu::noinline]] result<void> submit_host_copy(command_sink& sink, std::span<access> accesses,
                                                const pitched_region& destination,
                                                const pitched_region& source) {
    const auto task = make_host_task([destination, source] {
        for (std::size_t row = 0; row < destination.shape.row_count * destination.shape.slice_count; ++row) {
            std::memcpy(std::bit_cast<void*>(destination.base + destination.get_row_offset(row)),
                        std::bit_cast<const void*>(source.base + source.get_row_offset(row)),
                        destination.shape.row_bytes);
        }
    });
    return sink.submit(operation_kind::copy, accesses,
                       [&](command_writer& writer) { return writer.add_host_task(task); });
}

[[gnu::noinline]] result<void> copy_untracked(const stream_state& stream, copy_stager& stager,
                                              copy_endpoint source, copy_endpoint destination,
                                              std::size_t element_bytes) {
    const bool is_upload = destination.kind == copy_endpoint::endpoint_kind::tracked;
    const region& tracked = (is_upload ? destination : source).region;
    copy_endpoint& untracked = is_upload ? source : destination;
    CUSTODY_TRY(validate_copy_endpoint(stream, tracked.memory));
    if (untracked.kind == copy_endpoint::endpoint_kind::host_range) {
        // A contiguous host range takes the extent of the tracked endpoint, with no padding.
        CUSTODY_TRY(validate_equal_extents(layout::make_linear(source.region.shape.get_volume_bytes()),
                                           layout::make_linear(destination.region.shape.get_volume_bytes()),
                                           element_bytes));
        const layout& shape = tracked.shape;
        untracked.region.shape = {shape.row_bytes, shape.row_count, shape.slice_count, shape.row_bytes,
                                  shape.row_bytes * shape.row_count};
    }
    CUSTODY_TRY(validate_equal_extents(source.region.shape, destination.region.shape, element_bytes));
    if (tracked.shape.empty()) return success();

    const pitched_region untracked_region{std::bit_cast<CUdeviceptr>(untracked.host_pointer), 0,
                                          untracked.region.shape, memory_space::host};
    const pitched_region tracked_region = pitched_region::from_region(tracked);
    access tracked_access = tracked.get_access(is_upload ? access_kind::write : access_kind::read);
    CUSTODY_TRY(stream.wait_until_ready({&tracked_access, 1}));

    stream_sink sink{stream};
    auto lease = stager.try_acquire_lease(untracked_region, tracked_region, is_upload);
    auto copy_result =
        lease ? lease->copy_staged(stream, tracked_access, untracked_region, tracked_region)
              : submit_copy(sink, {&tracked_access, 1}, is_upload ? tracked_region : untracked_region,
                            is_upload ? untracked_region : tracked_region);
    if (!copy_result && !copy_result.error().partly_queued()) return copy_result;

    // The caller may reuse the untracked range as soon as this function returns. The driver finishes with
    // pageable memory before its copy call returns, but the range may be pinned, so an explicit wait is
    // needed.
    const auto wait_result = synchronize_or_poll(*stream.timeline);
    if (!wait_result && lease) stager.defer_slot_release(std::move(lease));
    lease = nullptr;  // the releases below can run user code
    if (!wait_result && tracked_region.space == memory_space::host)
        stream.context->callbacks->wait_until_idle();
    CUSTODY_TRY(copy_result);
    if (!wait_result) return wait_result.error().as_partly_queued();
    stream.context->releases.release_completed();
    return stream.timeline->callbacks.dependencies.take_failure();
}

}  // namespace custody::detail
