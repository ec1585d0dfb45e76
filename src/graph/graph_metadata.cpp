#include "graph/graph_metadata.hpp"

#include <algorithm>

namespace custody::detail {

void graph_metadata::merge_accesses() {
    const auto get_group_key = [](const retained_access& operand) {
        return std::tuple{operand.memory->id.number, operand.keep_alive.get(), operand.usage.kind};
    };
    std::ranges::sort(accesses, {}, [&](const retained_access& operand) {
        return std::pair{get_group_key(operand), operand.usage.range.begin};
    });

    // The cost of a replay must not grow with the number of ranges in a buffer, so ranges beyond the limit
    // are merged across their gaps. That only adds waits, except in host-accessible memory, where a host
    // guard may hold a gap and make the replay fail.
    constexpr std::size_t max_ranges_per_group = 16;
    retained_accesses merged;
    std::size_t range_count = 0;
    for (const retained_access& operand : accesses) {
        if (merged.empty() || get_group_key(merged.back()) != get_group_key(operand)) range_count = 0;
        const bool is_full =
            range_count >= max_ranges_per_group && !is_host_accessible(operand.memory->space);
        if (range_count != 0 && (is_full || operand.usage.range.begin <= merged.back().usage.range.end)) {
            merged.back().usage.range.end = std::max(merged.back().usage.range.end, operand.usage.range.end);
        } else {
            merged.push_back(operand);
            ++range_count;
        }
    }
    accesses = std::move(merged);
}

void graph_metadata::find_cross_context_operands(const object_state& owner) {
    for (const retained_access& operand : accesses) {
        const auto has_same_context = [&](const object_state* other) {
            return is_valid_operand(*other, operand.memory);
        };
        if (!has_same_context(&owner) && std::ranges::none_of(cross_context_operands, has_same_context))
            cross_context_operands.push_back(operand.memory);
    }
}

std::string graph_metadata::format_dot() const {
    std::string text = "digraph work {\n  node [shape=box];\n";
    for (std::size_t index = 0; index < steps.size(); ++index) {
        const std::string node_name = std::to_string(index);
        text += "  " + node_name + " [label=\"";
        // Graphviz reads a backslash as an escape, and an ampersand as the start of an entity.
        for (const char character : steps[index].label)
            text += character == '\n'                       ? "\\n"
                    : character == '&'                      ? "&amp;"
                    : character == '"' || character == '\\' ? std::string{'\\', character}
                                                            : std::string{character};
        text += "\"];\n";
        for (const std::size_t dependency : steps[index].dependencies)
            text += "  " + std::to_string(dependency) + " -> " + node_name + ";\n";
    }
    return text + "}\n";
}

}  // namespace custody::detail
