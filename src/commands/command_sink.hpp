#pragma once

#include "stream/stream_state.hpp"

// The two interfaces that let copies, fills and callbacks be implemented once for both streams and
// recordings. An operation validates its operands, declares its accesses to a `command_sink`, and receives a
// `command_writer` to which it adds its driver commands.
namespace custody::detail {

/// An address and the memory space that it is in. Untracked host memory counts as `memory_space::host`.
struct memory_address {
    CUdeviceptr address;
    memory_space space;
    /// The context that owns the memory. It is set at both endpoints of a peer copy, and is otherwise null.
    CUcontext context = nullptr;
};

struct pitched_region;

/// Receives the driver commands of one operation. The commands execute in the order in which they are added.
class command_writer {
public:
    command_writer() = default;
    command_writer(const command_writer&) = delete;
    command_writer& operator=(const command_writer&) = delete;

    /// Adds a copy of `bytes` contiguous bytes.
    virtual result<void> add_linear_copy(memory_address destination, memory_address source,
                                         std::size_t bytes) = 0;
    /// Adds a 2D or 3D copy. The regions must have equal extents, and pitches that the driver accepts.
    virtual result<void> add_pitched_copy(const pitched_region& destination,
                                          const pitched_region& source) = 0;
    /// Adds a 1D or 2D memset.
    virtual result<void> add_memset(const CUDA_MEMSET_NODE_PARAMS& parameters) = 0;
    /// Adds a command that runs `task` on the host.
    virtual result<void> add_host_task(const std::shared_ptr<host_task>& task) = 0;

protected:
    ~command_writer() = default;
};

/// Classifies an operation. A stream uses it to choose when to record a completion event, and a recording
/// uses it to label and order the step.
enum class operation_kind : std::uint8_t {
    copy,
    small_copy,  ///< A copy that takes the device about as long as recording an event.
    fill,
    callback,
    launch,
    external,  ///< Work that user code queues through a raw stream handle in an `unsafe_scope`.
};

/// The target of an operation: a stream, which executes it, or a recording, which adds it to a graph.
class command_sink {
public:
    /// A function that adds the commands of one operation to a writer.
    using write_function = function_ref<result<void>(command_writer&)>;

    /// `sink_owner` is the stream or the recording, and must outlive the sink.
    explicit command_sink(const object_state& sink_owner) noexcept : owner(sink_owner) {}
    command_sink(const command_sink&) = delete;
    command_sink& operator=(const command_sink&) = delete;

    /// Orders an operation after the earlier work that conflicts with `accesses`, and calls `write_commands`
    /// to add its commands. May reorder `accesses`. `write_commands` runs under the sink's locks, so it must
    /// not run user code.
    virtual result<void> submit(operation_kind kind, std::span<access> accesses,
                                write_function write_commands) = 0;
    /// Returns true if the sink supports peer copies, which specify a context for each endpoint.
    virtual bool can_specify_contexts() const noexcept { return true; }

    /// The stream or the recording. Operands are validated against its context.
    const object_state& owner;

protected:
    ~command_sink() = default;
};

}  // namespace custody::detail
