#pragma once

#include "module/module_state.hpp"
#include "stream/operand_validation.hpp"

namespace custody::detail {

/// The user data of a graph's host node, which runs a task on each replay.
struct host_node {
    /// The function that the driver calls. `user_data` points to the `host_node`.
    static void run(void* user_data) noexcept {
        auto& node = *static_cast<host_node*>(user_data);
        node.dispatcher->run_task(*node.task, node.source);
    }

    std::shared_ptr<callback_dispatcher> dispatcher;
    /// Stores the task's failure. All host nodes of a graph share one source.
    std::shared_ptr<callback_source> source;
    std::shared_ptr<host_task> task;
};

/// A list whose elements never move, because the driver stores their addresses.
using host_node_list = std::forward_list<host_node>;

/// Describes the work in a graph, and holds a reference to every object that the work needs. It is guarded by
/// the mutex of the `recording_state` or `graph_state` that contains it.
struct graph_metadata {
    /// One recorded operation.
    struct step {
        std::string label;
        /// The indices of the steps on which this step directly depends.
        std::vector<std::size_t> dependencies;
    };

    /// Sorts `accesses` by allocation, and replaces them with fewer accesses that cover the same bytes.
    void merge_accesses();

    /// Fills `cross_context_operands` from the `accesses` that are outside the context of `owner`, which is
    /// the recording or the graph.
    void find_cross_context_operands(const object_state& owner);

    /// Fails if the context of an operand has been lost since the operand was recorded.
    result<void> validate_cross_context_operands(const object_state& owner) const noexcept {
        for (const memory_state* operand : cross_context_operands)
            CUSTODY_TRY(validate_shared_operand(owner, operand));
        return success();
    }

    /// Returns the steps and their dependencies in the Graphviz DOT language.
    std::string format_dot() const;

    std::vector<step> steps;
    /// The memory accesses of all steps.
    retained_accesses accesses;
    /// One operand from each other context whose memory the graph accesses.
    std::vector<const memory_state*> cross_context_operands;
    /// Maps each module whose kernels the graph launches to a reference that keeps the module alive.
    std::map<const module_state*, std::shared_ptr<object_state>> modules;
    /// Queued replays share ownership of this list.
    std::shared_ptr<host_node_list> host_nodes = std::make_shared<host_node_list>();
};

}  // namespace custody::detail
