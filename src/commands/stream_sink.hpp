#pragma once

#include "commands/command_sink.hpp"

#include <bit>

// The implementations of `command_sink` and `command_writer` that queue work on a stream.
namespace custody::detail {

/// Queues a memset on a raw stream handle, with no validation and no access tracking.
result<void> enqueue_memset(driver_state& cuda, CUstream stream,
                            const CUDA_MEMSET_NODE_PARAMS& parameters) noexcept;

/// Queues each command on a stream immediately. It exists only inside the enqueue function of a submission,
/// which holds the timeline's lock.
class stream_writer final : public command_writer {
public:
    /// `handle` is the driver handle of `stream`.
    stream_writer(const stream_state& stream, CUstream handle) noexcept
        : timeline_(*stream.timeline), cuda_(stream.context->device.cuda), handle_(handle) {}

    result<void> add_linear_copy(memory_address destination, memory_address source,
                                 std::size_t bytes) override {
        if (destination.context != nullptr) [[unlikely]]
            return enqueue(call::memcpy_peer_async, destination.address, destination.context, source.address,
                           source.context, bytes);
        // A call that specifies the direction saves the driver from looking up the addresses.
        const auto has_direction = [&](memory_space source_space, memory_space destination_space) {
            return source.space == source_space && destination.space == destination_space;
        };
        using enum memory_space;
        if (has_direction(device, device))
            return enqueue(call::memcpy_dtod_async, destination.address, source.address, bytes);
        if (has_direction(host, device))
            return enqueue(call::memcpy_htod_async, destination.address,
                           std::bit_cast<const void*>(source.address), bytes);
        if (has_direction(device, host))
            return enqueue(call::memcpy_dtoh_async, std::bit_cast<void*>(destination.address), source.address,
                           bytes);
        return enqueue(call::memcpy_async, destination.address, source.address, bytes);
    }

    result<void> add_pitched_copy(const pitched_region& destination, const pitched_region& source) override;

    result<void> add_memset(const CUDA_MEMSET_NODE_PARAMS& parameters) override {
        return track_partial_failure(enqueue_memset(cuda_, handle_, parameters));
    }

    result<void> add_host_task(const std::shared_ptr<host_task>& task) override {
        return timeline_.enqueue_task(task);
    }

private:
    /// Makes the driver call `tag` with `arguments` followed by the stream handle.
    template <class Call, class... Arguments>
    result<void> enqueue(Call tag, Arguments... arguments) noexcept {
        return track_partial_failure(cuda_.call(tag, arguments..., handle_));
    }

    /// Returns `command_result`, marked `partly_queued` if it is the failure of any command but the first.
    result<void> track_partial_failure(result<void> command_result) noexcept {
        if (std::exchange(has_queued_command_, true) && !command_result) [[unlikely]]
            command_result = command_result.error().as_partly_queued();
        return command_result;
    }

    stream_timeline& timeline_;
    driver_state& cuda_;
    CUstream handle_;
    bool has_queued_command_ = false;
};

/// Adapts `write_commands`, which takes a `stream_writer`, to the enqueue function that
/// `stream_state::submit` takes. The result holds references to both arguments.
template <class Write>
auto make_enqueue_function(const stream_state& stream, const Write& write_commands) noexcept {
    return [&stream, &write_commands](CUstream handle) {
        stream_writer writer{stream, handle};
        return write_commands(writer);
    };
}

/// Returns when to record the completion event of an operation on memory that the host may wait for.
constexpr event_policy get_host_event_policy(operation_kind kind) noexcept {
    return kind == operation_kind::small_copy ? event_policy::batched : event_policy::immediate;
}

/// Submits each operation to a stream. Each submission locks the access trackers of its operands, so the
/// caller must hold none of those locks.
class stream_sink final : public command_sink {
public:
    explicit stream_sink(const stream_state& target) noexcept : command_sink(target), stream(target) {}

    result<void> submit(operation_kind kind, std::span<access> accesses,
                        write_function write_commands) override;

    /// Submits an operation with no indirect call. Callers that know the static type of the sink get this
    /// overload.
    template <class Write>
    result<void> submit(operation_kind kind, std::span<access> accesses, const Write& write_commands) {
        return stream.submit(accesses, make_enqueue_function(stream, write_commands),
                             get_host_event_policy(kind));
    }

    const stream_state& stream;
};

/// Submits one operation to a stream in several parts. It holds the locks of the operands' access trackers
/// for its entire lifetime, so that no other thread can submit work on those allocations between the parts.
class locked_stream_sink final : public command_sink {
public:
    /// Locks the tracker of each allocation in `all_accesses`, which may be reordered and must outlive the
    /// sink.
    locked_stream_sink(const stream_state& target, std::span<access> all_accesses) noexcept
        : command_sink(target), stream(target), locks_(all_accesses) {}

    /// Submits one part. `accesses` may refer only to allocations that the constructor locked.
    result<void> submit(operation_kind kind, std::span<access> accesses,
                        write_function write_commands) override;

    const stream_state& stream;

private:
    tracker_lock_set locks_;
};

}  // namespace custody::detail
