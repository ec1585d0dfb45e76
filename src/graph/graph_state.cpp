#include "graph/graph_state.hpp"

namespace custody::detail {
namespace {

/// Keeps a replay's host nodes alive until the stream is idle, if the driver can neither queue a callback nor
/// synchronize the stream. It is only a fallback because the user's closures may keep the context alive, and
/// the context owns this resource.
struct host_node_resource final : driver_resource {
    host_node_resource(std::shared_ptr<stream_timeline> replay_timeline,
                       std::shared_ptr<host_node_list> nodes) noexcept
        : timeline(std::move(replay_timeline)), host_nodes(std::move(nodes)) {}
    result<progress> try_release() override {
        return timeline->poll_completion(timeline->get_last_submitted()) ? progress::done : progress::pending;
    }
    leak_policy get_leak_policy() noexcept override { return leak_policy::resource; }

    std::shared_ptr<stream_timeline> timeline;
    std::shared_ptr<host_node_list> host_nodes;
};

}  // namespace

result<graph_update> graph_state::update_from(recording_state& recording) {
    driver_state& cuda = context->device.cuda;
    owned_handle<call::graph_exec_destroy> replaced_executable{*context};
    graph_update update_kind = graph_update::in_place;
    CUSTODY_TRY(
        recording.finish([&](CUgraph recorded_graph, graph_metadata& recorded_metadata) -> result<void> {
            const std::lock_guard lock{mutex_};
            CUgraphExecUpdateResultInfo update_info{};
            const CUresult status =
                executable_.get() == nullptr
                    ? CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE
                    : cuda.table(call::graph_exec_update, executable_.get(), recorded_graph, &update_info);
            if (status == CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE) {
                CUSTODY_TRY_ASSIGN(CUgraphExec executable,
                                   cuda.get(call::graph_instantiate, recorded_graph, 0ULL));
                replaced_executable.set(executable);
                executable_.swap(replaced_executable);
                update_kind = graph_update::rebuilt;
            } else if (status != CUDA_SUCCESS) {
                return cuda.make_error(status, call::graph_exec_update);
            }
            std::swap(metadata_, recorded_metadata);
            cached_accesses_.reset();
            return success();
        }));
    return update_kind;
}

void graph_state::wrap(CUgraphExec external_handle, std::span<const access> accesses,
                       ownership handle_ownership) {
    metadata_.accesses = retained_accesses(accesses.begin(), accesses.end());
    metadata_.find_cross_context_operands(*this);
    metadata_.steps.push_back({"external graph", {}});
    executable_.set(external_handle, handle_ownership);
}

result<CUgraphExec> graph_state::release_handle() noexcept {
    if (!metadata_.host_nodes->empty())
        return error{errc::unsupported,
                     "the handle of a graph with host nodes (callbacks, host copies or host fills) cannot be "
                     "released"};
    return executable_.release_handle();
}

bool graph_state::is_access_cache_valid() const noexcept {
    return cached_accesses_ && std::ranges::all_of(cached_variable_heads_, [](const auto& entry) {
               return entry.first->get_tracked_variables() == entry.second;
           });
}

[[gnu::noinline]] void graph_state::rebuild_access_cache() {
    cached_accesses_.reset();
    cached_variable_heads_.clear();
    std::vector<access> accesses;
    for (const retained_access& retained : metadata_.accesses) accesses.push_back(retained.borrow());
    for (const auto& [module_pointer, keep_alive] : metadata_.modules) {
        cached_variable_heads_.emplace_back(module_pointer, module_pointer->get_tracked_variables());
        module_state::add_variable_accesses(accesses, cached_variable_heads_.back().second, &keep_alive);
    }
    cached_accesses_ = std::move(accesses);
}

[[gnu::flatten]] result<void> graph_state::replay(const stream_state& stream) {
    driver_state& cuda = context->device.cuda;
    std::shared_ptr<host_task> keep_alive_task;
    std::unique_ptr<driver_resource> fallback_resource;
    std::unique_lock lock{mutex_};
    CUSTODY_TRY(metadata_.validate_cross_context_operands(*this));
    // The host nodes must outlive the replay, so a callback that is queued after it holds a reference to
    // them. That callback also reports their failure to this stream, so the next replay must not start before
    // it runs.
    if (!metadata_.host_nodes->empty()) {
        keep_alive_task =
            make_host_task([nodes = metadata_.host_nodes] { return nodes->front().source->take_failure(); });
        fallback_resource = std::make_unique<host_node_resource>(stream.timeline, metadata_.host_nodes);
        stream.timeline->callbacks.register_fallible_task(*keep_alive_task);
        if (last_replay_.timeline && last_replay_.timeline != stream.timeline)
            CUSTODY_TRY(stream.timeline->order_after(*last_replay_.timeline, last_replay_.sequence));
    }

    // Another thread may start tracking a module variable at any time. As in `submit_launch`, that must be
    // detected under the timeline's lock, and the replay is then resubmitted with an access to the variable.
    bool is_cache_valid = is_access_cache_valid();
    bool are_host_nodes_retained = true;
    const auto enqueue = [&](CUstream stream_handle) -> result<void> {
        is_cache_valid = is_access_cache_valid();
        if (!is_cache_valid) return error{};
        if (keep_alive_task) CUSTODY_TRY(stream.timeline->record_event_before_blocking());
        CUSTODY_TRY(cuda.call(call::graph_launch, executable_.get(), stream_handle));
        if (keep_alive_task)
            are_host_nodes_retained = stream.timeline->enqueue_task(keep_alive_task).has_value();
        return success();
    };
    result<void> replay_result = success();
    do {
        if (!is_cache_valid) rebuild_access_cache();
        is_cache_valid = true;
        replay_result = stream.submit(*cached_accesses_, enqueue);
    } while (!is_cache_valid);
    if (keep_alive_task && replay_result)
        last_replay_ = {stream.timeline, stream.timeline->sequences.peek_last_submitted()};
    lock.unlock();

    if (are_host_nodes_retained) return replay_result;
    const auto wait_result = synchronize_or_poll(*stream.timeline);
    if (wait_result) return keep_alive_task->run();
    stream.context->releases.defer(std::move(fallback_resource));
    return wait_result.error().as_partly_queued();
}

CUgraphExec graph_state::get_handle() noexcept {
    const std::lock_guard lock{mutex_};
    return executable_.get();
}

std::string graph_state::format_dot() {
    const std::lock_guard lock{mutex_};
    return metadata_.format_dot();
}

}  // namespace custody::detail
