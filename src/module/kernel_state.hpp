#pragma once

#include "lifetime/context_core.hpp"
#include "module/symbol_name.hpp"

#include <custody/kernel.hpp>

namespace custody::detail {

class module_state;

/// The maximum grid and block dimensions of a device.
struct launch_limits {
    static result<launch_limits> query(const custody::device& gpu) noexcept;

    dimensions max_grid{0};
    dimensions max_block{0};
};

/// The state of a kernel that has been looked up. Its module owns it, and a `shared_ptr` to it shares
/// ownership of the module.
struct kernel_state final : object_state {
    /// Whether a declared `T*` parameter matches a `const T*` parameter of the kernel.
    enum class const_matching : std::uint8_t { exact, allow_added_const };

    kernel_state(const module_state& owner, std::shared_ptr<context_core> parent, symbol_name kernel_name,
                 const launch_limits& device_limits) noexcept;

    /// Looks the kernel up in `module_handle`, and queries the limits and parameter layout that launches are
    /// validated against.
    result<void> initialize(CUmodule module_handle);

    /// Returns an `errc::invalid_launch` error that names the limit that `config` violates, or `std::nullopt`
    /// if it violates none.
    std::optional<error> find_limit_violation(const launch_config& config) const noexcept;

    /// Returns the maximum number of resident blocks per multiprocessor. `config` must violate no limit.
    result<unsigned> query_occupancy(const launch_config& config) const noexcept;

    /// Compares `declared_types` with the kernel's parameters. Fails with `errc::signature_mismatch`, naming
    /// the first parameter that differs.
    result<void> validate_signature(std::span<const parameter_type> declared_types,
                                    const_matching matching) const;

    /// Returns true if parameter `index` is a pointer to const. Returns false if the symbol does not encode
    /// parameter types.
    bool is_const_pointer_parameter(std::size_t index) const noexcept {
        return name.parameter_types && index < name.parameter_types->size() &&
               (*name.parameter_types)[index].ends_with(" const*");
    }

    const module_state& parent_module;
    const symbol_name name;
    const launch_limits limits;
    CUfunction handle = nullptr;
    std::vector<parameter_layout> parameters;
    unsigned max_threads_per_block = 0;
    /// Set by `any_kernel::allow_shared_memory`, possibly while other threads launch.
    std::atomic<std::size_t> max_dynamic_shared_bytes{0};
    /// The portable cluster size, until `any_kernel::allow_large_clusters` raises it.
    std::atomic<unsigned> max_cluster_blocks{8};
};

}  // namespace custody::detail
