#include "graph/recording_state.hpp"

#include "commands/pitched_region.hpp"
#include "commands/stream_sink.hpp"

#include <custody/detail/entry_point.hpp>

namespace custody::detail {
namespace {

/// Placeholder accesses, which order steps by a resource that is not memory: a module, or the internal state
/// of an external library.
constexpr range_access exclusive_access{{0, 1}, access_kind::write};
constexpr range_access shared_access{{0, 1}, access_kind::read};

error make_incomplete_step_error() noexcept {
    return error{
        errc::invalid_argument,
        "the recording is incomplete, because an earlier operation failed while it was being recorded"};
}

std::string format_step_label(std::string_view name, std::span<const access> accesses) {
    std::string label{name};
    for (const access& operand : accesses) {
        label += (operand.usage.kind == access_kind::write ? "\nwrites " : "\nreads ") +
                 to_string(operand.memory->id) + ", bytes " + std::to_string(operand.usage.range.begin) +
                 " to " + std::to_string(operand.usage.range.end);
    }
    return label;
}

}  // namespace

/// Adds the commands of one step to the graph, as a chain of nodes. Requires the recording's `mutex_`.
class recording_state::node_writer final : public command_writer {
public:
    node_writer(recording_state& recording, std::vector<CUgraphNode> dependencies) noexcept
        : recording_(recording), device_(recording.context->device), dependencies_(std::move(dependencies)) {}

    // A memcpy node takes only 3D parameters, in which a row must not exceed `max_pitch`.
    result<void> add_linear_copy(memory_address destination, memory_address source,
                                 std::size_t bytes) override {
        constexpr std::size_t max_row_bytes = (max_pitch + 1) / 2;
        for (std::size_t offset = 0; offset < bytes; offset += max_row_bytes) {
            const layout row = layout::make_linear(std::min(max_row_bytes, bytes - offset));
            CUSTODY_TRY(add_pitched_copy(pitched_region{destination.address, offset, row, destination.space},
                                         pitched_region{source.address, offset, row, source.space}));
        }
        return success();
    }
    result<void> add_pitched_copy(const pitched_region& destination, const pitched_region& source) override {
        const CUDA_MEMCPY3D parameters = make_copy_parameters(destination, source);
        return add_node(call::graph_add_memcpy_node, &parameters, device_.get_handle());
    }

    // Some drivers accept a memset of pool memory only through stream capture, as the CUDA programming guide
    // documents. If the driver rejects the node, the memset is captured and added as a child graph.
    result<void> add_memset(const CUDA_MEMSET_NODE_PARAMS& parameters) override {
        auto add_result = add_node(call::graph_add_memset_node, &parameters, device_.get_handle());
        if (add_result || add_result.error().status() != CUDA_ERROR_INVALID_VALUE) return add_result;
        owned_graph& captured_graph = recording_.captured_memsets_.emplace_front(
            *recording_.context, handle_usage::none_and_outlives_context);
        const auto enqueue = [&](CUstream stream) {
            return enqueue_memset(device_.cuda, stream, parameters);
        };
        CUSTODY_TRY(recording_.capture_graph(recording_.memset_stream_, enqueue, captured_graph));
        return add_node(call::graph_add_child_graph_node, captured_graph.get());
    }

    result<void> add_host_task(const std::shared_ptr<host_task>& task) override {
        host_node_list& nodes = *recording_.metadata_.host_nodes;
        const auto& dispatcher = recording_.context->callbacks;
        nodes.push_front(
            {dispatcher, nodes.empty() ? std::make_shared<callback_source>(dispatcher) : nodes.front().source,
             task});
        const CUDA_HOST_NODE_PARAMS parameters{host_node::run, &nodes.front()};
        return add_node(call::graph_add_host_node, &parameters);
    }

    /// Adds a kernel node. It ignores `unsafe_overlaps_previous`, which permits overlap but does not require
    /// it.
    result<void> add_launch(const kernel_state& kernel, launch_config config, void** arguments) noexcept {
        const CUDA_KERNEL_NODE_PARAMS parameters{kernel.handle,
                                                 to_unsigned(config.grid.x),
                                                 to_unsigned(config.grid.y),
                                                 to_unsigned(config.grid.z),
                                                 to_unsigned(config.block.x),
                                                 to_unsigned(config.block.y),
                                                 to_unsigned(config.block.z),
                                                 to_unsigned(config.shared_bytes),
                                                 arguments,
                                                 nullptr,
                                                 nullptr,
                                                 nullptr};
        CUSTODY_TRY(add_node(call::graph_add_kernel_node, &parameters));
        config.unsafe_overlaps_previous = false;
        launch_attributes attributes{config};
        for (const CUlaunchAttribute& node_attribute : attributes.as_span())
            CUSTODY_TRY(device_.cuda.call(call::graph_kernel_node_set_attribute, last_node, node_attribute.id,
                                          &node_attribute.value));
        return success();
    }

    /// Adds a node with the driver call `tag`. The first node of the step depends on `dependencies_`, and
    /// each later node depends on the previous one.
    template <class Call, class... Arguments>
    result<void> add_node(Call tag, Arguments... arguments) noexcept {
        const auto dependencies = last_node == nullptr ? std::span{dependencies_} : std::span{&last_node, 1};
        CUSTODY_TRY_ASSIGN(last_node, device_.cuda.get(tag, recording_.graph_.get(), dependencies.data(),
                                                       dependencies.size(), arguments...));
        return success();
    }

    /// The node that was added most recently.
    CUgraphNode last_node = nullptr;

private:
    recording_state& recording_;
    device_context& device_;
    std::vector<CUgraphNode> dependencies_;
};

result<void> recording_state::open() noexcept {
    CUSTODY_TRY_ASSIGN(CUgraph handle, context->device.cuda.get(call::graph_create, 0U));
    graph_.set(handle);
    return success();
}

void recording_state::add_dependencies(const access& operand) {
    dependency_builder_.add_access(operand.memory->tracker, get_physical_usage(operand));
    // If the operand is a module variable, a launch that was recorded before the variable was looked up did
    // not declare an access to it. The step is therefore also ordered against the module's launches.
    for (const auto& entry : metadata_.modules) {
        for (const variable_state* variable = entry.first->get_tracked_variables(); variable != nullptr;
             variable = variable->next) {
            if (variable == operand.memory)
                dependency_builder_.add_access(entry.first, {exclusive_access.range, operand.usage.kind});
        }
    }
}

result<void> recording_state::add_step(operation_kind kind, std::string_view name,
                                       std::span<const access> accesses,
                                       const std::shared_ptr<object_state>& kernel_owner,
                                       function_ref<result<void>(node_writer&)> write_nodes) {
    const std::lock_guard lock{mutex_};
    if (closed_error_) return *closed_error_;
    // Any failure below leaves an incomplete step, so the recording is closed until the step is complete.
    closed_error_ = make_incomplete_step_error();
    auto step_result = catch_exceptions([&]() -> result<void> {
        if (kernel_owner) {
            const module_state& parent_module = static_cast<const kernel_state&>(*kernel_owner).parent_module;
            metadata_.modules.try_emplace(&parent_module, kernel_owner);
            dependency_builder_.add_access(
                &parent_module, parent_module.has_writable_variables() ? exclusive_access : shared_access);
        }
        if (kind == operation_kind::callback) dependency_builder_.add_barrier();
        // External steps are serialized, because the library that they call may have internal state.
        if (kind == operation_kind::external) dependency_builder_.add_access(this, exclusive_access);
        for (const access& operand : accesses) {
            add_dependencies(operand);
            metadata_.accesses.emplace_back(operand);
        }
        metadata_.steps.push_back({format_step_label(name, accesses), dependency_builder_.finish_step()});

        std::vector<CUgraphNode> dependencies;
        for (const std::size_t dependency : metadata_.steps.back().dependencies)
            dependencies.push_back(last_nodes_[dependency]);
        node_writer writer{*this, std::move(dependencies)};
        CUSTODY_TRY(write_nodes(writer));
        last_nodes_.push_back(writer.last_node);
        return success();
    });
    if (!step_result) return step_result.error().as_partly_queued();
    closed_error_.reset();
    return step_result;
}

result<void> recording_state::submit(operation_kind kind, std::span<access> accesses,
                                     write_function write_commands) {
    const char* const name = kind == operation_kind::callback ? "callback"
                             : kind == operation_kind::fill   ? "fill"
                                                              : "copy";
    return add_step(kind, name, accesses, nullptr,
                    [&](node_writer& writer) { return write_commands(writer); });
}

result<void> recording_state::record_launch(const std::shared_ptr<object_state>& kernel_owner,
                                            const launch_config& config, void** arguments,
                                            std::span<access> argument_accesses) {
    const auto* const kernel = static_cast<const kernel_state*>(kernel_owner.get());
    CUSTODY_TRY(validate_launch(*this, kernel, config, argument_accesses));
    if (is_empty(config.grid)) return success();
    std::vector<access> accesses{argument_accesses.begin(), argument_accesses.end()};
    module_state::add_variable_accesses(accesses, kernel->parent_module.get_tracked_variables(),
                                        &kernel_owner);
    return add_step(operation_kind::launch, kernel->name.qualified_name, accesses, kernel_owner,
                    [&](node_writer& writer) { return writer.add_launch(*kernel, config, arguments); });
}

// The capture uses relaxed mode, so that it is not invalidated when any thread releases an object.
result<void> recording_state::capture_graph(std::shared_ptr<stream_state>& capture_stream,
                                            enqueue_function enqueue, owned_graph& captured_graph) {
    driver_state& cuda = context->device.cuda;
    if (!capture_stream) {
        CUSTODY_TRY_ASSIGN(capture_stream, stream_state::create(context, CU_STREAM_NON_BLOCKING, 0));
    }
    CUstream stream = capture_stream->timeline->get_handle().get();
    CUSTODY_TRY(cuda.call(call::stream_begin_capture, stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    const auto enqueue_result = enqueue(stream);
    CUgraph graph_handle = nullptr;
    const auto end_result = cuda.call(call::stream_end_capture, stream, &graph_handle);
    if (graph_handle != nullptr) captured_graph.set(graph_handle);
    if (enqueue_result && end_result) return success();
    return (enqueue_result ? end_result : enqueue_result).error().as_partly_queued();
}

result<void> recording_state::validate_open() {
    const std::lock_guard lock{mutex_};
    if (closed_error_) return *closed_error_;
    return success();
}

result<void> recording_state::submit_external(std::span<access> accesses, enqueue_function enqueue) {
    CUSTODY_TRY(validate_open());
    std::shared_ptr<stream_state> stream;
    owned_graph captured_graph{*context, handle_usage::none_and_outlives_context};
    if (auto capture_result = capture_graph(stream, enqueue, captured_graph); !capture_result) {
        const std::lock_guard lock{mutex_};
        if (capture_result.error().partly_queued() && !closed_error_)
            closed_error_ = make_incomplete_step_error();
        return capture_result;
    }
    return add_step(operation_kind::external, "unsafe_scope", accesses, nullptr, [&](node_writer& writer) {
        return writer.add_node(call::graph_add_child_graph_node, captured_graph.get());
    });
}

result<void> recording_state::finish(function_ref<result<void>(CUgraph, graph_metadata&)> consume) {
    // Declared before `lock` so that it is destroyed after the unlock: it runs the user's destructors.
    graph_metadata discarded_metadata;
    const std::lock_guard lock{mutex_};
    if (closed_error_) return *closed_error_;
    metadata_.merge_accesses();
    metadata_.find_cross_context_operands(*this);
    CUSTODY_TRY(metadata_.validate_cross_context_operands(*this));
    CUSTODY_TRY(consume(graph_.get(), metadata_));
    std::swap(discarded_metadata, metadata_);
    closed_error_ = error{errc::closed, "the recording has already been finished"};
    return success();
}

}  // namespace custody::detail
