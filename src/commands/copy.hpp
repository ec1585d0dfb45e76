#pragma once

#include "commands/copy_stager.hpp"
#include "commands/pitched_region.hpp"
#include "stream/operand_validation.hpp"

#include <custody/detail/operands.hpp>

// Copies. The fast path is inline in this header, and the slow paths are in copy.cpp.
namespace custody::detail {

/// Copies between tracked memory and untracked host memory, such as a `std::vector`. Exactly one endpoint
/// must be tracked. Blocks until the copy has completed. The caller must hold no lock.
result<void> copy_untracked(const stream_state& stream, copy_stager& stager, copy_endpoint source,
                            copy_endpoint destination, std::size_t element_bytes);

/// Returns the `errc::size_mismatch` error for the first axis on which the two layouts differ.
error make_extent_mismatch_error(const layout& source, const layout& destination,
                                 std::size_t element_bytes) noexcept;

/// Fails with `errc::overlap` if two regions of the same physical memory have a byte in common.
result<void> validate_disjoint(const region& destination, const region& source,
                               std::size_t element_bytes) noexcept;

/// Sets the `context` of `source_region` and `destination_region` if the driver needs both contexts to copy
/// between devices. If `sink` cannot specify contexts, fails with `errc::context_mismatch` unless the copy is
/// possible without them.
result<void> assign_peer_contexts(const command_sink& sink, const memory_state& source,
                                  const memory_state& destination, pitched_region& source_region,
                                  pitched_region& destination_region) noexcept;

/// Submits a host-to-host copy as a host task, because the driver's own copy would block the calling thread.
result<void> submit_host_copy(command_sink& sink, std::span<access> accesses,
                              const pitched_region& destination, const pitched_region& source);

/// Validates that `memory` can be an endpoint of a copy on `target`, a stream or a recording. An array must
/// belong to the context of `target`. Other memory may belong to any context of the same driver, with or
/// without an access grant. `memory` is null if the operand is closed.
inline result<void> validate_copy_endpoint(const object_state& target, const memory_state* memory) noexcept {
    if (is_valid_operand(target, memory)) [[likely]]
        return success();
    const bool is_array = memory != nullptr && memory->space == memory_space::array;
    return is_array ? make_operand_error(target, memory) : validate_shared_operand(target, memory);
}

/// Fails with `errc::size_mismatch` unless the layouts have equal extents. Their pitches may differ.
inline result<void> validate_equal_extents(const layout& source, const layout& destination,
                                           std::size_t element_bytes) noexcept {
    if (source.row_bytes == destination.row_bytes && source.row_count == destination.row_count &&
        source.slice_count == destination.slice_count) [[likely]]
        return success();
    return make_extent_mismatch_error(source, destination, element_bytes);
}

/// Submits a copy between two validated regions. `Sink` is the static type of the `command_sink`, so that a
/// copy on a `stream_sink` needs no indirect call.
template <class Sink>
result<void> submit_copy(Sink& sink, std::span<access> accesses, const pitched_region& destination,
                         const pitched_region& source) {
    if (destination.space == memory_space::host && source.space == memory_space::host) [[unlikely]]
        return submit_host_copy(sink, accesses, destination, source);
    constexpr std::size_t max_small_copy_bytes = std::size_t{128} << 10;
    const operation_kind kind = destination.shape.get_volume_bytes() <= max_small_copy_bytes
                                    ? operation_kind::small_copy
                                    : operation_kind::copy;
    return sink.submit(kind, accesses, [&](auto& writer) { return write_copy(writer, destination, source); });
}

/// Validates and submits a copy between two regions of tracked memory (buffers or views). Does not block.
template <class Sink>
result<void> copy_tracked(Sink& sink, const region& source, const region& destination,
                          std::size_t element_bytes) {
    CUSTODY_TRY(validate_copy_endpoint(sink.owner, source.memory));
    CUSTODY_TRY(validate_copy_endpoint(sink.owner, destination.memory));
    CUSTODY_TRY(validate_equal_extents(source.shape, destination.shape, element_bytes));
    if (destination.shape.empty()) [[unlikely]]
        return success();
    pitched_region source_region = pitched_region::from_region(source);
    pitched_region destination_region = pitched_region::from_region(destination);
    if (!is_valid_operand(sink.owner, source.memory) || !is_valid_operand(sink.owner, destination.memory))
        [[unlikely]]
        CUSTODY_TRY(assign_peer_contexts(sink, *source.memory, *destination.memory, source_region,
                                         destination_region));
    if (source.memory->tracker == destination.memory->tracker) [[unlikely]]
        CUSTODY_TRY(validate_disjoint(destination, source, element_bytes));
    std::array accesses{source.get_access(access_kind::read), destination.get_access(access_kind::write)};
    return submit_copy(sink, accesses, destination_region, source_region);
}

}  // namespace custody::detail
