// Graph construction and queries. Instantiation and launch are in graph_exec.cpp.
#include "simulator/driver_api/graph.hpp"

#include "common/string_format.hpp"
#include "simulator/driver_api/copy.hpp"
#include "simulator/driver_api/entry_points.hpp"
#include "simulator/driver_api/fill.hpp"
#include "simulator/driver_api/launch.hpp"
#include "simulator/driver_api/stream.hpp"

namespace custody::mock {
namespace {

node_id get_node_id(const object_registry& objects, CUgraph graph, CUgraphNode node) {
    const simulated_node& node_object = objects.nodes[node];
    require(node_object.graph == graph);
    return node_object.id;
}

CUgraphNode create_node_handle(object_registry& objects, CUgraph graph, node_id id) {
    const auto node_object = std::make_shared<simulated_node>();
    node_object->graph = graph;
    node_object->id = id;
    return objects.nodes.add(node_object);
}

void add_node_with_dependencies(object_registry& objects, CUgraphNode* node, CUgraph graph,
                                const CUgraphNode* dependencies, std::size_t dependency_count,
                                graph_node new_node) {
    const graph_nodes& nodes = objects.graphs[graph].nodes;
    require(node != nullptr && (dependencies != nullptr || dependency_count == 0));
    for (CUgraphNode dependency : std::span{dependencies, dependency_count})
        new_node.dependencies.push_back(get_node_id(objects, graph, dependency));
    require(std::set(new_node.dependencies.begin(), new_node.dependencies.end()).size() == dependency_count);
    *node = nodes.at(add_node(objects, graph, std::move(new_node))).handle;
}

kernel_call make_node_kernel_call(const object_registry& objects, finding_log& findings,
                                  const CUDA_KERNEL_NODE_PARAMS* parameters) {
    require(parameters != nullptr);
    if (parameters->func == nullptr && parameters->kern != nullptr)
        findings.fail_unmodeled_call("sets kern instead of func, to launch a CUkernel from a library");
    const launch_config config{{parameters->gridDimX, parameters->gridDimY, parameters->gridDimZ},
                               {parameters->blockDimX, parameters->blockDimY, parameters->blockDimZ},
                               parameters->sharedMemBytes};
    return make_kernel_call(objects, findings, parameters->func, config, parameters->kernelParams,
                            parameters->extra);
}

/// Returns `replacement` with the dependencies and the handle of `node`.
graph_node inherit_graph_position(const graph_node& node, graph_node replacement) {
    replacement.dependencies = node.dependencies;
    replacement.handle = node.handle;
    return replacement;
}

/// Copies `handles` to `output` and pads it with nulls. Sets `count` to the number copied, or to the total if
/// `output` is null.
void write_handles(const std::vector<CUgraphNode>& handles, CUgraphNode* output, std::size_t capacity,
                   std::size_t& count) {
    count = output == nullptr ? handles.size() : std::min(capacity, handles.size());
    if (output != nullptr) std::fill(std::copy_n(handles.begin(), count, output), output + capacity, nullptr);
}

void write_node_list(const object_registry& objects, CUgraph graph, bool only_roots, CUgraphNode* output,
                     std::size_t* count) {
    std::vector<CUgraphNode> handles;
    for (const auto& [id, node] : objects.graphs[graph].nodes) {
        if (!only_roots || node.dependencies.empty()) handles.push_back(node.handle);
    }
    require(count != nullptr);
    write_handles(handles, output, *count, *count);
}

}  // namespace

node_id add_node(object_registry& objects, CUgraph graph, graph_node node) {
    graph_nodes& nodes = objects.graphs[graph].nodes;
    const node_id id = objects.generate_id();
    node.handle = create_node_handle(objects, graph, id);
    for (task& action : node.tasks)
        action.detail = concatenate(" in ", objects.nodes[node.handle], action.detail);
    nodes.emplace_hint(nodes.end(), id, std::move(node));
    return id;
}

std::shared_ptr<simulated_graph> destroy_graph(object_registry& objects, address_space& memory,
                                               CUgraph graph) {
    auto destroyed_graph = objects.graphs.remove(graph);
    for (const auto& [id, node] : destroyed_graph->nodes) {
        objects.nodes.remove(node.handle);
        // No launch has allocated this memory; its address was only reserved so that later nodes could use
        // it.
        if (node.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC && !node.memory->is_freed() &&
            !node.memory->is_allocated_by_launch)
            memory.release(node.memory);
    }
    return destroyed_graph;
}

graph_node& resolve_node(const object_registry& objects, CUgraphNode node) {
    const simulated_node& node_object = objects.nodes[node];
    return objects.graphs[node_object.graph].nodes.at(node_object.id);
}

bool has_memory_nodes(const graph_nodes& nodes) {
    return std::ranges::any_of(nodes, [](const auto& entry) { return entry.second.memory != nullptr; });
}

graph_node make_updated_kernel_node(driver_model& model, const graph_node& node,
                                    const CUDA_KERNEL_NODE_PARAMS* parameters) {
    require(node.type == CU_GRAPH_NODE_TYPE_KERNEL);
    kernel_call call = make_node_kernel_call(model.get_objects(), model.get_findings(), parameters);
    call.config.cooperative = node.launch.config.cooperative;
    call.config.cluster = node.launch.config.cluster;
    return inherit_graph_position(
        node, make_kernel_node(model.get_devices(), model.get_kernel_runner(), std::move(call)));
}

void entry_points::graph_create(driver_model& model, CUgraph* graph, unsigned flags) {
    require(graph != nullptr && flags == 0);
    *graph = model.get_objects().graphs.add(std::make_shared<simulated_graph>());
}

void entry_points::graph_destroy(driver_model& model, CUgraph graph) {
    require(std::ranges::find(model.get_captures().get_active_captures(), graph, &stream_capture::graph) ==
                model.get_captures().get_active_captures().end(),
            CUDA_ERROR_ILLEGAL_STATE);
    destroy_graph(model.get_objects(), model.get_memory(), graph);
}

void entry_points::graph_clone(driver_model& model, CUgraph* clone, CUgraph graph) {
    graph_nodes nodes = model.get_objects().graphs[graph].nodes;
    require(!has_memory_nodes(nodes), CUDA_ERROR_NOT_SUPPORTED);
    graph_create(model, clone, 0);
    for (auto& [id, node] : nodes) node.handle = create_node_handle(model.get_objects(), *clone, id);
    model.get_objects().graphs[*clone].nodes = std::move(nodes);
}

void entry_points::graph_add_empty_node(driver_model& model, CUgraphNode* node, CUgraph graph,
                                        const CUgraphNode* dependencies, std::size_t dependency_count) {
    add_node_with_dependencies(model.get_objects(), node, graph, dependencies, dependency_count, {});
}

void entry_points::graph_add_kernel_node(driver_model& model, CUgraphNode* node, CUgraph graph,
                                         const CUgraphNode* dependencies, std::size_t dependency_count,
                                         const CUDA_KERNEL_NODE_PARAMS* parameters) {
    add_node_with_dependencies(
        model.get_objects(), node, graph, dependencies, dependency_count,
        make_kernel_node(model.get_devices(), model.get_kernel_runner(),
                         make_node_kernel_call(model.get_objects(), model.get_findings(), parameters)));
}

void entry_points::graph_add_memcpy_node(driver_model& model, CUgraphNode* node, CUgraph graph,
                                         const CUgraphNode* dependencies, std::size_t dependency_count,
                                         const CUDA_MEMCPY3D* copy, CUcontext context) {
    if (context == nullptr)
        model.get_threads().require_current_context();
    else
        model.get_objects().contexts.validate(context);
    add_node_with_dependencies(model.get_objects(), node, graph, dependencies, dependency_count,
                               make_copy_node(model, require_pointee(copy)));
}

void entry_points::graph_add_memset_node(driver_model& model, CUgraphNode* node, CUgraph graph,
                                         const CUgraphNode* dependencies, std::size_t dependency_count,
                                         const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext context) {
    const context_ptr resolved_context = context == nullptr
                                             ? model.get_threads().get_current_context()
                                             : model.get_objects().contexts.get_shared(context);
    require(require_pointee(fill).width != 0 && fill->height != 0);
    add_node_with_dependencies(model.get_objects(), node, graph, dependencies, dependency_count,
                               make_fill_node(model.get_memory(), model.get_findings(),
                                              model.get_access_checker(), *fill, *resolved_context));
}

void entry_points::graph_add_host_node(driver_model& model, CUgraphNode* node, CUgraph graph,
                                       const CUgraphNode* dependencies, std::size_t dependency_count,
                                       const CUDA_HOST_NODE_PARAMS* function) {
    require(function != nullptr);
    add_node_with_dependencies(model.get_objects(), node, graph, dependencies, dependency_count,
                               make_host_node(function->fn, function->userData));
}

void entry_points::graph_add_child_graph_node(driver_model& model, CUgraphNode* node, CUgraph graph,
                                              const CUgraphNode* dependencies, std::size_t dependency_count,
                                              CUgraph child) {
    const graph_nodes& nodes = model.get_objects().graphs[child].nodes;
    if (child == graph)
        model.get_findings().fail_call(CUDA_ERROR_INVALID_VALUE, finding_kind::invalid_call,
                                       concatenate("adds ", model.get_objects().graphs[graph],
                                                   " as its own child, which crashes the driver"));
    require(!has_memory_nodes(nodes), CUDA_ERROR_NOT_SUPPORTED);
    add_node_with_dependencies(
        model.get_objects(), node, graph, dependencies, dependency_count,
        {.type = CU_GRAPH_NODE_TYPE_GRAPH, .child_graph = std::make_shared<const graph_nodes>(nodes)});
}

void entry_points::graph_add_event_record_node(driver_model& model, CUgraphNode* node, CUgraph graph,
                                               const CUgraphNode* dependencies, std::size_t dependency_count,
                                               CUevent event) {
    add_node_with_dependencies(
        model.get_objects(), node, graph, dependencies, dependency_count,
        {.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = model.get_objects().events.get_shared(event)});
}

void entry_points::graph_add_event_wait_node(driver_model& model, CUgraphNode* node, CUgraph graph,
                                             const CUgraphNode* dependencies, std::size_t dependency_count,
                                             CUevent event) {
    add_node_with_dependencies(
        model.get_objects(), node, graph, dependencies, dependency_count,
        {.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .event = model.get_objects().events.get_shared(event)});
}

// Cycles are not detected until the graph is instantiated.
void entry_points::graph_add_dependencies(driver_model& model, CUgraph graph, const CUgraphNode* from,
                                          const CUgraphNode* to, const CUgraphEdgeData* edges,
                                          std::size_t count) {
    graph_nodes& nodes = model.get_objects().graphs[graph].nodes;
    require(count == 0 || (from != nullptr && to != nullptr));
    std::set<std::pair<node_id, node_id>> new_edges;
    for (std::size_t i = 0; i < count; ++i) {
        if (edges != nullptr && (edges[i].type != 0 || edges[i].from_port != 0))
            model.get_findings().fail_unmodeled_call(
                concatenate("adds a programmatic edge at index ", i,
                            "; only edges whose type and from_port are 0 are supported"));
        const node_id predecessor = get_node_id(model.get_objects(), graph, from[i]);
        const node_id successor = get_node_id(model.get_objects(), graph, to[i]);
        require(predecessor != successor &&
                std::ranges::count(nodes.at(successor).dependencies, predecessor) == 0 &&
                new_edges.emplace(predecessor, successor).second);
    }
    for (const auto& [predecessor, successor] : new_edges)
        nodes.at(successor).dependencies.push_back(predecessor);
}

void entry_points::graph_add_dependencies_v1(driver_model& model, CUgraph graph, const CUgraphNode* from,
                                             const CUgraphNode* to, std::size_t count) {
    graph_add_dependencies(model, graph, from, to, nullptr, count);
}

void entry_points::graph_get_nodes(driver_model& model, CUgraph graph, CUgraphNode* nodes,
                                   std::size_t* count) {
    write_node_list(model.get_objects(), graph, false, nodes, count);
}

void entry_points::graph_get_root_nodes(driver_model& model, CUgraph graph, CUgraphNode* nodes,
                                        std::size_t* count) {
    write_node_list(model.get_objects(), graph, true, nodes, count);
}

void entry_points::graph_get_edges(driver_model& model, CUgraph graph, CUgraphNode* from, CUgraphNode* to,
                                   CUgraphEdgeData* edges, std::size_t* count) {
    const graph_nodes& nodes = model.get_objects().graphs[graph].nodes;
    const std::size_t capacity = require_pointee(count);
    require((from == nullptr) == (to == nullptr) && (edges == nullptr || from != nullptr));
    std::vector<CUgraphNode> sources;
    std::vector<CUgraphNode> targets;
    for (const auto& [id, node] : nodes) {
        for (const node_id dependency : node.dependencies) {
            sources.push_back(nodes.at(dependency).handle);
            targets.push_back(node.handle);
        }
    }
    write_handles(sources, from, capacity, *count);
    write_handles(targets, to, capacity, *count);
    if (edges != nullptr) std::fill_n(edges, capacity, CUgraphEdgeData{});
}

void entry_points::graph_get_edges_v1(driver_model& model, CUgraph graph, CUgraphNode* from, CUgraphNode* to,
                                      std::size_t* count) {
    graph_get_edges(model, graph, from, to, nullptr, count);
}

void entry_points::graph_node_get_type(driver_model& model, CUgraphNode node, CUgraphNodeType* type) {
    require_pointee(type) = resolve_node(model.get_objects(), node).type;
}

void entry_points::graph_kernel_node_set_params(driver_model& model, CUgraphNode node,
                                                const CUDA_KERNEL_NODE_PARAMS* parameters) {
    graph_node& target_node = resolve_node(model.get_objects(), node);
    target_node = make_updated_kernel_node(model, target_node, parameters);
}

void entry_points::graph_kernel_node_set_attribute(driver_model& model, CUgraphNode node,
                                                   CUkernelNodeAttrID attribute,
                                                   const CUkernelNodeAttrValue* value) {
    graph_node& target_node = resolve_node(model.get_objects(), node);
    require(target_node.type == CU_GRAPH_NODE_TYPE_KERNEL);
    require(read_enum_value(attribute) != CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
    kernel_call call = target_node.launch;
    apply_launch_attribute(model.get_findings(), call.config, read_enum_value(attribute),
                           require_pointee(value));
    target_node = inherit_graph_position(
        target_node, make_kernel_node(model.get_devices(), model.get_kernel_runner(), std::move(call)));
}

}  // namespace custody::mock
