#pragma once

#include <custody/detail/access.hpp>

#include <map>
#include <optional>
#include <set>

namespace custody::detail {

/// Derives the dependency edges of a recording from the accesses of its steps. A step is one recorded
/// operation, and steps are indexed from 0. For each step, call `add_access` and `add_barrier` as needed, and
/// then `finish_step`. The class is not thread-safe.
class graph_dependency_builder {
public:
    /// Makes the current step depend on the earlier steps that conflict with `usage`.
    /// @param key Identifies the resource: the tracker of physical memory, or any other object whose uses
    /// must be ordered.
    void add_access(const void* key, const range_access& usage);

    /// Makes the current step depend on every earlier step.
    void add_barrier() { dependencies_.insert(leaf_steps_.begin(), leaf_steps_.end()); }

    /// Ends the current step, and returns the indices of the steps on which it directly depends.
    std::vector<std::size_t> finish_step();

private:
    /// The access state of a byte range, which extends from its key in the map to the next key.
    struct segment {
        /// The last step that wrote the range.
        std::optional<std::size_t> writer;
        /// The steps that have read the range since then.
        std::vector<std::size_t> readers;
    };

    /// Returns the index of the step that is being added.
    std::size_t get_current_step() const noexcept { return first_unordered_steps_.size(); }

    /// The segments of each resource, keyed by their first byte offset.
    std::map<const void*, std::map<std::size_t, segment>> segments_;
    /// The steps on which the current step depends, before transitive edges are removed.
    std::set<std::size_t> dependencies_;
    /// The steps on which no other step depends.
    std::set<std::size_t> leaf_steps_;
    /// For each step, the lowest index that is neither that step nor known to precede it. This identifies
    /// most transitive edges, which are omitted because the driver runs a linear chain fastest.
    std::vector<std::size_t> first_unordered_steps_;
};

}  // namespace custody::detail
