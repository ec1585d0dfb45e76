#pragma once

#include "ptx/parser/syntax.hpp"

#include <set>
#include <variant>

namespace custody::mock::ptx {

/// Thrown when translation units cannot be linked. `what()` has the wording of the driver's linker.
struct link_error : std::runtime_error {
    using runtime_error::runtime_error;
};

/// Thrown when a variable's declaration differs from its definition in state space or size.
struct variable_mismatch_error : link_error {
    using link_error::link_error;
};

/// A set of translation units whose symbols are resolved against each other.
///
/// The program shares ownership of its units. Every pointer and name that it returns remains valid for its
/// lifetime.
class program {
public:
    /// A function or variable definition, and the unit in which the names that it uses are resolved.
    template <class Node>
    struct definition {
        const translation_unit* unit = nullptr;
        const Node* node = nullptr;
    };
    /// The result of a name lookup. It holds `std::monostate` if the name has no definition.
    using symbol = std::variant<std::monostate, definition<function>, definition<variable>>;

    /// Adds `new_unit` and its definitions. A `.visible` definition overrides a weak one. Throws `link_error`
    /// if a symbol gets two `.visible` definitions.
    void add_unit(std::shared_ptr<const translation_unit> new_unit);

    /// Returns the definition that `name` refers to in `unit`, which must have been added. Aliases are
    /// followed, and the unit's internal symbols hide exported ones.
    symbol resolve_symbol(const translation_unit& unit, std::string_view name) const;
    /// Returns the names of the functions that are referenced but that neither a unit nor the driver defines.
    /// If `include_variables` is true, also returns undefined variables.
    std::set<std::string_view> find_undefined_symbols(bool include_variables) const;

    /// Throws `link_error` (`variable_mismatch_error` for a variable) if a unit references a symbol whose
    /// declaration there does not match its definition.
    void check_declarations() const;

    /// Returns the units in the order in which they were added.
    const std::vector<std::shared_ptr<const translation_unit>>& get_units() const noexcept { return units_; }
    /// Returns the kernel definitions, except those that another definition overrides.
    std::vector<definition<function>> get_kernels() const;
    /// Returns the definitions in global and constant memory, except those that another definition overrides.
    std::vector<definition<variable>> get_variables() const;
    /// Returns `root`, followed by every device function that it references transitively, whether in code or
    /// through a variable's initializer.
    std::vector<definition<function>> find_reachable_functions(definition<function> root) const;
    /// Returns the `.shared` variables that `functions` declare or reference, without duplicates.
    std::vector<const variable*> find_shared_arrays(const std::vector<definition<function>>& functions) const;

    /// Returns the value of a device pointer to `target`, which must belong to an added unit.
    std::uint64_t get_function_address(const function& target) const {
        return function_addresses_.at(&target);
    }

    /// Returns true if the driver provides the function `name`, such as "vprintf".
    static bool is_builtin(std::string_view name) noexcept;

private:
    struct symbol_entry {
        symbol target;
        linkage visibility;
    };
    using symbol_table = std::map<std::string_view, symbol_entry>;

    template <class Node>
    void define_symbol(const translation_unit& unit, const Node& node);
    /// Returns true if the name of `candidate` resolves to `candidate` itself.
    template <class Node>
    bool is_prevailing(definition<Node> candidate) const;

    std::vector<std::shared_ptr<const translation_unit>> units_;
    std::map<const function*, std::uint64_t> function_addresses_;
    symbol_table exported_symbols_;
    std::map<const translation_unit*, symbol_table> internal_symbols_;
};

}  // namespace custody::mock::ptx
