#include "ptx/parser/program.hpp"

#include "common/string_format.hpp"

#include <algorithm>

namespace custody::mock::ptx {
namespace {

/// An `.extern .shared` array without a size refers to the launch's dynamic shared memory, so it counts as a
/// definition.
bool is_definition(const variable& declared) noexcept {
    return declared.visibility != linkage::external ||
           (declared.space == state_space::shared && declared.size == 0);
}

std::set<std::string_view> collect_referenced_names(const translation_unit& unit) {
    std::set<std::string_view> referenced;
    for (const function& declared : unit.functions)
        referenced.insert(declared.references.begin(), declared.references.end());
    for (const variable& declared : unit.variables) {
        for (const relocation& address : declared.relocations) referenced.insert(address.symbol);
    }
    return referenced;
}

std::vector<std::uint64_t> get_parameter_sizes(const function& owner,
                                               const std::vector<operand>& parameters) {
    std::vector<std::uint64_t> sizes;
    sizes.reserve(parameters.size());
    for (const operand& parameter : parameters) {
        sizes.push_back(parameter.kind == operand_kind::reg ? get_type_size(owner.registers[parameter.index])
                                                            : owner.variables[parameter.index].size);
    }
    return sizes;
}

/// Returns the linker's name for the property in which `declared` differs from `resolved`, or null if they
/// match.
const char* find_mismatch(const function& declared, const program::symbol& resolved) {
    const auto* const definition = std::get_if<program::definition<function>>(&resolved);
    if (definition == nullptr) return "Memory space";
    const function& defined = *definition->node;
    if (declared.is_machine_code || defined.is_machine_code)
        return nullptr;  // The parameters of machine code are unknown.
    const bool is_matching =
        declared.is_kernel == defined.is_kernel &&
        get_parameter_sizes(declared, declared.parameters) ==
            get_parameter_sizes(defined, defined.parameters) &&
        get_parameter_sizes(declared, declared.results) == get_parameter_sizes(defined, defined.results);
    return is_matching ? nullptr : "Prototype";
}

const char* find_mismatch(const variable& declared, const program::symbol& resolved) {
    const auto* const definition = std::get_if<program::definition<variable>>(&resolved);
    if (definition == nullptr || definition->node->space != declared.space) return "Memory space";
    // `.common` symbols, which are parsed as weak, may differ in size.
    const bool must_match_size = declared.size != 0 && declared.visibility == linkage::external &&
                                 definition->node->visibility == linkage::visible;
    return must_match_size && declared.size != definition->node->size ? "Size" : nullptr;
}

}  // namespace

bool program::is_builtin(std::string_view name) noexcept {
    return name == "vprintf" || name == "__assertfail" || name == "malloc" || name == "free";
}

template <class Node>
void program::define_symbol(const translation_unit& unit, const Node& node) {
    const bool is_exported = node.visibility == linkage::visible || node.visibility == linkage::weak;
    const symbol_entry new_entry{definition<Node>{&unit, &node}, node.visibility};
    const auto [entry, was_inserted] =
        (is_exported ? exported_symbols_ : internal_symbols_[&unit]).try_emplace(node.name, new_entry);
    if (was_inserted || node.visibility != linkage::visible) return;
    if (entry->second.visibility != linkage::weak)
        throw link_error{concatenate("Multiple definition of '", node.name, "'")};
    entry->second = new_entry;
}

void program::add_unit(std::shared_ptr<const translation_unit> new_unit) {
    const translation_unit& unit = *units_.emplace_back(std::move(new_unit));
    internal_symbols_[&unit];
    for (const function& declared : unit.functions) {
        constexpr std::uint64_t code_window = std::uint64_t{0x1e00} << 32;
        function_addresses_.emplace(&declared, code_window + 16 * function_addresses_.size());
        if (declared.is_defined) define_symbol(unit, declared);
    }
    for (const variable& declared : unit.variables) {
        if (is_definition(declared)) define_symbol(unit, declared);
    }
}

program::symbol program::resolve_symbol(const translation_unit& unit, std::string_view name) const {
    if (const auto alias = unit.aliases.find(name); alias != unit.aliases.end()) name = alias->second;
    for (const symbol_table* table : {&internal_symbols_.at(&unit), &exported_symbols_}) {
        if (const auto entry = table->find(name); entry != table->end()) return entry->second.target;
    }
    return {};
}

std::set<std::string_view> program::find_undefined_symbols(bool include_variables) const {
    std::set<std::string_view> undefined;
    for (const auto& unit : units_) {
        const auto referenced = collect_referenced_names(*unit);
        const auto check_symbol = [&](std::string_view name) {
            if (referenced.contains(name) && !is_builtin(name) && resolve_symbol(*unit, name).index() == 0)
                undefined.insert(name);
        };
        for (const function& declared : unit->functions) check_symbol(declared.name);
        for (const variable& declared : unit->variables) {
            if (include_variables) check_symbol(declared.name);
        }
    }
    return undefined;
}

void program::check_declarations() const {
    for (const auto& unit : units_) {
        const auto referenced = collect_referenced_names(*unit);
        const auto check_symbol = [&]<class Node>(const Node& declared) {
            using error_type =
                std::conditional_t<std::is_same_v<Node, variable>, variable_mismatch_error, link_error>;
            const symbol resolved = resolve_symbol(*unit, declared.name);
            if (!referenced.contains(declared.name) || resolved.index() == 0) return;
            if (const char* const property = find_mismatch(declared, resolved))
                throw error_type{concatenate(property, " doesn't match for '", declared.name, "'")};
        };
        std::ranges::for_each(unit->functions, check_symbol);
        std::ranges::for_each(unit->variables, check_symbol);
    }
}

template <class Node>
bool program::is_prevailing(definition<Node> candidate) const {
    const symbol resolved = resolve_symbol(*candidate.unit, candidate.node->name);
    const auto* const prevailing = std::get_if<definition<Node>>(&resolved);
    return prevailing != nullptr && prevailing->node == candidate.node;
}

std::vector<program::definition<function>> program::get_kernels() const {
    std::vector<definition<function>> kernels;
    for (const auto& unit : units_) {
        for (const function& declared : unit->functions) {
            if (declared.is_kernel && is_prevailing<function>({unit.get(), &declared}))
                kernels.push_back({unit.get(), &declared});
        }
    }
    return kernels;
}

std::vector<program::definition<variable>> program::get_variables() const {
    std::vector<definition<variable>> variables;
    for (const auto& unit : units_) {
        for (const variable& declared : unit->variables) {
            if (declared.space != state_space::shared && is_prevailing<variable>({unit.get(), &declared}))
                variables.push_back({unit.get(), &declared});
        }
    }
    return variables;
}

std::vector<program::definition<function>> program::find_reachable_functions(
    definition<function> root) const {
    std::vector<definition<function>> reachable{root};
    std::set<const void*> visited{root.node};
    std::vector<std::pair<const translation_unit*, std::string_view>> pending;
    const auto enqueue_references = [&](definition<function> caller) {
        for (const std::string_view name : caller.node->references) pending.emplace_back(caller.unit, name);
    };
    enqueue_references(root);
    while (!pending.empty()) {
        const symbol resolved = resolve_symbol(*pending.back().first, pending.back().second);
        pending.pop_back();
        if (const auto* callee = std::get_if<definition<function>>(&resolved)) {
            if (callee->node->is_kernel || !visited.insert(callee->node).second) continue;
            enqueue_references(reachable.emplace_back(*callee));
        } else if (const auto* data_variable = std::get_if<definition<variable>>(&resolved);
                   data_variable != nullptr && visited.insert(data_variable->node).second) {
            for (const relocation& address : data_variable->node->relocations)
                pending.emplace_back(data_variable->unit, address.symbol);
        }
    }
    return reachable;
}

std::vector<const variable*> program::find_shared_arrays(
    const std::vector<definition<function>>& functions) const {
    std::vector<const variable*> arrays;
    std::set<const variable*> visited;
    const auto add_if_shared = [&](const variable& declared) {
        if (declared.space == state_space::shared && visited.insert(&declared).second)
            arrays.push_back(&declared);
    };
    for (const auto& [unit, caller] : functions) {
        std::ranges::for_each(caller->variables, add_if_shared);
        for (const std::string_view name : caller->references) {
            const symbol resolved = resolve_symbol(*unit, name);
            if (const auto* data_variable = std::get_if<definition<variable>>(&resolved))
                add_if_shared(*data_variable->node);
        }
    }
    return arrays;
}

}  // namespace custody::mock::ptx
