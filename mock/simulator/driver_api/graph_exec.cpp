#include "simulator/driver_api/capture.hpp"
#include "simulator/driver_api/entry_points.hpp"
#include "simulator/driver_api/graph.hpp"
#include "simulator/driver_api/stream.hpp"

namespace custody::mock {
namespace {

/// The nodes in an order that respects their edges, and is otherwise the reverse of their creation, so that a
/// missing edge gives wrong values as well as a finding. Nodes on a cycle are left out.
std::vector<node_id> running_order(const graph_nodes& nodes) {
    std::map<node_id, std::size_t> unmet;
    std::map<node_id, std::vector<node_id>> dependents;
    std::vector<node_id> ready;
    for (const auto& [id, node] : nodes) {
        unmet[id] = node.dependencies.size();
        for (const node_id earlier : node.dependencies) dependents[earlier].push_back(id);
        if (node.dependencies.empty()) ready.push_back(id);
    }
    std::vector<node_id> order;
    while (!ready.empty()) {
        order.push_back(ready.back());
        ready.pop_back();
        for (const node_id later : dependents[order.back()]) {
            if (--unmet[later] == 0) ready.push_back(later);
        }
    }
    return order;
}

void require_acyclic(const graph_nodes& nodes) {
    require(running_order(nodes).size() == nodes.size());
    for (const auto& [id, node] : nodes) {
        if (node.child_graph) require_acyclic(*node.child_graph);
    }
}

/// Refuses a launch that would use what has ended. `allocated` is the memory that the graph itself brings
/// back.
void require_intact(driver_model& model, const simulated_executable_graph& graph, const graph_nodes& nodes,
                    const std::set<const driver_object*>& allocated) {
    const auto check = [&](const driver_object& needed) {
        if (!needed.destroyed_by || allocated.contains(&needed)) return;
        model.get_findings().fail_call(
            CUDA_ERROR_INVALID_VALUE, finding_kind::use_after_free,
            concatenate("launches ", graph, ", which uses ", needed, ", which was made by ", needed.created_by,
                 " and ended in ", *needed.destroyed_by));
    };
    for (const auto& [id, node] : nodes) {
        if (node.child_graph) require_intact(model, graph, *node.child_graph, allocated);
        if (node.event) check(*node.event);
        for (const task& action : node.tasks) {
            for (const auto& needed : action.required_objects) check(*needed);
        }
    }
}

/// One launch. Each chain of nodes gets a lane, so nodes are ordered only if a path joins them.
class replay {
public:
    replay(driver_model& model, simulated_executable_graph& graph, const simulated_stream& stream) noexcept
        : model_(model), graph_(graph), stream_(stream) {}

    /// Queues the nodes after `start`, and gives the operations that nothing in them follows.
    std::vector<operation_ptr> queue(const graph_nodes& nodes, const operation_ptr& start) {
        std::map<node_id, operation_ptr> queued;
        std::set<node_id> followed;
        const std::vector<node_id> order = running_order(nodes);
        for (const node_id id : order) {
            const graph_node& node = nodes.at(id);
            std::vector<operation_ptr> awaited;
            for (const node_id earlier : node.dependencies) awaited.push_back(queued.at(earlier));
            followed.insert(node.dependencies.begin(), node.dependencies.end());
            queued[id] = queue(node, awaited.empty() ? std::vector{start} : std::move(awaited));
        }
        // The last that is awaited is the first that is run.
        std::vector<operation_ptr> ends{start};
        for (auto id = order.rbegin(); id != order.rend(); ++id) {
            if (!followed.contains(*id)) ends.push_back(queued.at(*id));
        }
        return ends;
    }

private:
    operation_ptr queue(const graph_node& node, std::vector<operation_ptr> awaited) {
        if (node.child_graph)
            return queue(task{}, queue(*node.child_graph, queue(task{}, std::move(awaited))));
        if (node.type == CU_GRAPH_NODE_TYPE_WAIT_EVENT && node.event->recorded_operation)
            awaited.push_back(node.event->recorded_operation);
        if (node.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) map(*node.memory);

        operation_ptr last = queue(node.tasks.empty() ? task{} : node.tasks.front(), std::move(awaited));
        for (std::size_t i = 1; i < node.tasks.size(); ++i) last = queue(node.tasks[i], {last});

        if (node.type == CU_GRAPH_NODE_TYPE_MEM_FREE) model_.get_memory().release(node.memory);
        if (node.type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) {
            node.event->recorded_operation = last;
            node.event->capture_state = {};
        }
        return last;
    }

    operation_ptr queue(task action, std::vector<operation_ptr> awaited) {
        const auto chain = std::ranges::find_if(
            awaited, [&](const operation_ptr& earlier) { return tails_.contains(earlier.get()); });
        queue_id lane = host_queue;
        if (chain != awaited.end()) {
            lane = (*chain)->position->queue;
            tails_.erase(chain->get());
        } else {
            if (lanes_used_ == graph_.queues.size())
                graph_.queues.push_back(model_.get_queues().create_queue());
            lane = graph_.queues[lanes_used_++];
        }
        operation_ptr queued =
            model_.get_scheduler().enqueue(lane, stream_, std::move(action), std::move(awaited));
        tails_.insert(queued.get());
        return queued;
    }

    void map(allocation& block) {
        if (block.is_freed()) model_.get_memory().remap_allocation(block);
        block.is_allocated_by_launch = true;
    }

    driver_model& model_;
    simulated_executable_graph& graph_;
    const simulated_stream& stream_;
    std::size_t lanes_used_ = 0;
    std::set<const operation*> tails_;
};

/// Pairs nodes by the order of their creation, and says why they cannot replace the executable's.
CUgraphExecUpdateResultInfo compare(const graph_nodes& present, const graph_nodes& wanted) {
    if (present.size() != wanted.size())
        return {CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, nullptr, nullptr};
    std::map<node_id, node_id> partner;
    for (auto old = present.begin(), next = wanted.begin(); next != wanted.end(); ++old, ++next)
        partner[next->first] = old->first;

    for (const auto& [id, node] : wanted) {
        const graph_node& old = present.at(partner[id]);
        const auto failure = [handle = node.handle](CUgraphExecUpdateResult why, CUgraphNode from = nullptr) {
            return CUgraphExecUpdateResultInfo{why, handle, from};
        };
        if (node.dependencies.size() != old.dependencies.size())
            return failure(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
        for (std::size_t i = 0; i < node.dependencies.size(); ++i) {
            if (partner[node.dependencies[i]] != old.dependencies[i])
                return failure(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED,
                               wanted.at(node.dependencies[i]).handle);
        }
        if (node.type != old.type) return failure(CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED);
        if (node.launch.config.cooperative != old.launch.config.cooperative)
            return failure(CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED);
        if (node.immutable_parameters != old.immutable_parameters)
            return failure(node.type == CU_GRAPH_NODE_TYPE_KERNEL
                               ? CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE
                               : CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED);
        if (node.child_graph) {
            if (const auto inner = compare(*old.child_graph, *node.child_graph);
                inner.result != CU_GRAPH_EXEC_UPDATE_SUCCESS)
                return failure(inner.result);
        }
    }
    return {CU_GRAPH_EXEC_UPDATE_SUCCESS, nullptr, nullptr};
}

}  // namespace

void entry_points::graph_instantiate(driver_model& model, CUgraphExec* executable, CUgraph graph,
                                     unsigned long long flags) {
    const auto created = std::make_shared<simulated_executable_graph>();
    simulated_graph& source = model.get_objects().graphs[graph];
    created->nodes = source.nodes;
    if ((flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0)
        model.get_findings().fail_unmodeled_call("is for launch from a kernel");
    constexpr unsigned long long known =
        CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH | CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
    require(executable != nullptr && (flags & ~known) == 0);
    require_acyclic(created->nodes);
    require(source.executable.expired() || !has_memory_nodes(source.nodes), CUDA_ERROR_NOT_SUPPORTED);
    source.executable = created;
    created->frees_on_launch = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0;
    *executable = model.get_objects().executable_graphs.add(created);
}

// Launches in flight have their own copies of its tasks.
void entry_points::graph_exec_destroy(driver_model& model, CUgraphExec executable) {
    model.get_objects().executable_graphs.remove(executable);
}

void entry_points::graph_exec_update(driver_model& model, CUgraphExec executable, CUgraph graph,
                                     CUgraphExecUpdateResultInfo* info) {
    require_pointee(info) = {CU_GRAPH_EXEC_UPDATE_ERROR, nullptr, nullptr};
    graph_nodes& present = model.get_objects().executable_graphs[executable].nodes;
    const graph_nodes& wanted = model.get_objects().graphs[graph].nodes;
    *info = compare(present, wanted);
    require(info->result == CU_GRAPH_EXEC_UPDATE_SUCCESS, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    // Its nodes keep their ids, by which the original graph's handles still name them.
    auto next = wanted.begin();
    for (auto& [id, node] : present) {
        std::vector<node_id> after = std::move(node.dependencies);
        node = next++->second;
        node.dependencies = std::move(after);
    }
}

void entry_points::graph_exec_kernel_node_set_params(driver_model& model, CUgraphExec executable,
                                                     CUgraphNode node,
                                                     const CUDA_KERNEL_NODE_PARAMS* launch) {
    graph_nodes& nodes = model.get_objects().executable_graphs[executable].nodes;
    const auto found = nodes.find(model.get_objects().nodes[node].id);
    require(found != nodes.end());
    graph_node changed = make_updated_kernel_node(model, found->second, launch);
    require(changed.immutable_parameters == found->second.immutable_parameters);
    found->second = std::move(changed);
}

void entry_points::graph_upload(driver_model& model, CUgraphExec executable, CUstream stream) {
    model.get_objects().executable_graphs.validate(executable);
    const stream_ptr on = resolve_stream_for_work(model, stream);
    reject_if_capturing(*on);
    enqueue_task(model.get_scheduler(), *on, {});
}

void entry_points::graph_launch(driver_model& model, CUgraphExec executable, CUstream stream) {
    simulated_executable_graph& graph = model.get_objects().executable_graphs[executable];
    const stream_ptr on = resolve_stream_for_work(model, stream);
    reject_if_capturing(*on);

    std::set<const driver_object*> allocated;
    std::size_t bytes_needed = 0;
    for (const auto& [id, node] : graph.nodes) {
        if (node.type != CU_GRAPH_NODE_TYPE_MEM_ALLOC) continue;
        require(node.memory->is_freed() || !node.memory->is_allocated_by_launch || graph.frees_on_launch);
        allocated.insert(node.memory.get());
        bytes_needed += node.memory->is_freed() ? node.memory->size : 0;
    }
    require(bytes_needed <= model.get_memory().get_free_bytes(on->context->device), CUDA_ERROR_OUT_OF_MEMORY);
    require_intact(model, graph, graph.nodes, allocated);

    const operation_ptr start = enqueue_task(model.get_scheduler(), *on, {}, {graph.last_launch});
    graph.last_launch =
        enqueue_task(model.get_scheduler(), *on, {}, replay{model, graph, *on}.queue(graph.nodes, start));
}

}  // namespace custody::mock
