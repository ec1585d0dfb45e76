#pragma once

#include "graph/recording_state.hpp"

#include <custody/graph.hpp>

namespace custody::detail {

/// The state of a `custody::graph`: an executable graph and its metadata.
///
/// Destroying it, or the metadata that an update replaces, does not have to wait for queued replays. Each
/// replay is recorded in the access tracker of every allocation that it uses, and the driver retains what it
/// needs of the executable graph.
class graph_state final : public object_state {
public:
    /// Creates a graph with no executable. Call `update_from` or `wrap` before any other method.
    explicit graph_state(std::shared_ptr<context_core> parent) : object_state("graph", std::move(parent)) {}

    /// Finishes `recording` and replaces the graph's work with the recorded work. Updates the executable in
    /// place if the driver can, and otherwise instantiates a new one. A failure leaves both objects
    /// unchanged. Locks the recording's mutex and then `mutex_`.
    result<graph_update> update_from(recording_state& recording);

    /// Adopts or borrows an executable graph that was created outside custody and performs `accesses`. Takes
    /// no lock, so it must be called before the graph is shared.
    void wrap(CUgraphExec external_handle, std::span<const access> accesses, ownership handle_ownership);

    /// Transfers ownership of the handle to the caller, who must hold the only reference to this object.
    /// Fails with `errc::unsupported` if the graph has host nodes, whose data would be destroyed with this
    /// object.
    result<CUgraphExec> release_handle() noexcept;

    /// Queues the graph on `stream`, after all work that conflicts with its accesses. Locks `mutex_`. Blocks
    /// only if the graph has host nodes and the driver rejects the callback that keeps them alive.
    result<void> replay(const stream_state& stream);

    /// Returns the handle of the executable, which an update may replace. Locks `mutex_`.
    CUgraphExec get_handle() noexcept;

    /// Returns the steps and their dependencies in the Graphviz DOT language. Locks `mutex_`.
    std::string format_dot();

private:
    /// Returns true if `cached_accesses_` is set, and no module has gained a tracked variable since it was
    /// built. Requires `mutex_`.
    bool is_access_cache_valid() const noexcept;

    /// Rebuilds `cached_accesses_` and `cached_variable_heads_`. Requires `mutex_`.
    void rebuild_access_cache();

    /// Guards all of the following members.
    ranked_mutex<spin_mutex, lock_rank::graph> mutex_;
    owned_handle<call::graph_exec_destroy> executable_{*context};
    graph_metadata metadata_;
    /// The most recent replay that had host nodes.
    submission_ref last_replay_;
    /// The accesses in `metadata_`, plus one for each tracked variable of its modules.
    std::optional<std::vector<access>> cached_accesses_;
    /// The head of each module's list of tracked variables at the time `cached_accesses_` was built.
    std::vector<std::pair<const module_state*, const variable_state*>> cached_variable_heads_;
};

}  // namespace custody::detail
