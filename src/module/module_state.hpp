#pragma once

#include "image/image_state.hpp"
#include "lifetime/owned_handle.hpp"
#include "module/kernel_state.hpp"
#include "sync/access_tracker.hpp"

#include <custody/link_options.hpp>

namespace custody::detail {

/// The state of a module variable that has been looked up. Its module owns it, and a `shared_ptr` to it
/// shares ownership of the module.
struct variable_state final : memory_state {
    variable_state(std::shared_ptr<context_core> parent, bool is_constant_memory,
                   access_tracker& variable_tracker) noexcept
        : memory_state("variable", std::move(parent)) {
        is_constant = is_constant_memory;
        tracker = &variable_tracker;
    }

    /// Returns the access to this variable that every launch of the module's kernels is assumed to make.
    range_access get_launch_access() const noexcept {
        return {{0, bytes}, is_constant ? access_kind::read : access_kind::write};
    }

    /// The next element of the module's list of tracked variables.
    const variable_state* next = nullptr;
    /// True once the tracker includes the launches that were submitted before the variable was looked up.
    bool has_recorded_earlier_launches = false;
};

/// The state of a loaded module.
///
/// Launches are tracked individually only if the module has tracked variables, because tracking serializes
/// all launching threads on one lock. Where earlier launches matter (unloading, or the first lookup of a
/// variable), all unfinished work on every stream is treated as a launch of this module.
class module_state final : public object_state {
public:
    module_state(std::shared_ptr<context_core> parent, const image& code);

    /// Loads the image into the driver.
    result<void> load(const link_options& options);
    /// Wraps a module that was loaded externally. The constructor's image must be empty, with
    /// `may_have_unlisted_variables` set.
    result<void> wrap(CUmodule external_handle, ownership handle_ownership);
    CUmodule get_handle() const noexcept { return module_handle.get(); }
    /// Returns true if two launches of this module can conflict through a variable.
    bool has_writable_variables() const noexcept { return writable_variables_placeholder_ != nullptr; }
    const link_report& get_report() const noexcept { return report_; }

    /// Finds the one kernel that matches `name` and, if present, `declared_types`. Fails with
    /// `errc::not_found` if no kernel or several match, and with `errc::signature_mismatch` if only the types
    /// differ.
    result<kernel_state*> find_kernel(std::string_view name,
                                      std::optional<std::span<const parameter_type>> declared_types);
    /// Returns every kernel, sorted by symbol.
    result<std::vector<kernel_state*>> get_all_kernels();
    /// Finds the one variable that matches `name`, and starts tracking it. Fails with `errc::not_found`.
    result<variable_state*> find_variable(std::string_view name);

    /// Returns the head of the linked list of variables that each launch accesses. Elements are only ever
    /// prepended, so the list can be read without a lock.
    const variable_state* get_tracked_variables() const noexcept { return tracked_variables_.load(); }

    /// Appends to `accesses` the launch access of each variable in the list that starts at `head`.
    /// `keep_alive` shares ownership of the module.
    template <class Accesses>
    static void add_variable_accesses(Accesses& accesses, const variable_state* head,
                                      const std::shared_ptr<object_state>* keep_alive) {
        for (const variable_state* variable = head; variable != nullptr; variable = variable->next)
            accesses.push_back({variable, variable->get_launch_access(), keep_alive});
    }

    owned_handle<call::module_unload> module_handle;

private:
    /// If the image may have writable variables, tracks a one-byte placeholder for all of them, so that
    /// launches are serialized even before any variable is looked up.
    void track_writable_variables();

    /// Fills `kernel_names_` on the first call. Requires `mutex_`.
    result<void> enumerate_kernels();
    /// Returns the cached state of kernel `name`, creating it on first use. Requires `mutex_`.
    result<kernel_state*> get_or_create_kernel(const symbol_name& name);
    /// Returns the symbol and memory space of the variable that `name` refers to. Requires `mutex_`.
    result<image_variable> resolve_variable(std::string_view name) const;
    /// Records the unfinished work of every stream as an access to `variable`. Requires `mutex_`.
    void record_earlier_launches(variable_state& variable) const;

    /// Returns the mangled name for `name` if it is in `compile_options::instantiate`, and otherwise `name`
    /// itself.
    std::string_view resolve_name_expression(std::string_view name) const noexcept;

    const image image_;

    link_report report_;
    launch_limits limits_;

    ranked_mutex<std::mutex, lock_rank::module> mutex_;
    std::optional<std::vector<symbol_name>> kernel_names_;
    std::map<std::string, std::unique_ptr<kernel_state>> kernels_;
    std::map<std::string, std::unique_ptr<variable_state>> variables_;
    std::unique_ptr<variable_state> writable_variables_placeholder_;
    std::atomic<const variable_state*> tracked_variables_{nullptr};
};

}  // namespace custody::detail
