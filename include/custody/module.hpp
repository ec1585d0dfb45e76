#pragma once

#include <custody/driver.hpp>
#include <custody/kernel.hpp>
#include <custody/link_options.hpp>
#include <custody/view.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace custody {

/// When the driver loads the kernels of a module.
enum class loading_mode : std::uint8_t {
    eager = CU_MODULE_EAGER_LOADING,  ///< When the module is loaded.
    lazy = CU_MODULE_LAZY_LOADING,    ///< When each kernel is first looked up.
};

/// Returns the process-wide module loading mode of the driver `cuda`. Does not block.
result<loading_mode> module_loading_mode(const driver& cuda, call_site site = {}) noexcept;

/// An image that has been loaded into a context by `context::load`. It is unloaded once the module, its
/// kernels and the views of its variables are all destroyed, and its launches have completed.
///
/// Launches of the module's kernels are serialized, even on different streams, if the module has `__device__`
/// variables or if custody cannot rule that out. It cannot for a module that wraps a raw handle, or for a
/// fatbin in which all the code for some architecture is compressed.
class module : public owner {
public:
    /// Constructs a closed module.
    constexpr module() noexcept = default;

    /// Finds a kernel by its unqualified, qualified or mangled `name`, and validates `Signature` against the
    /// image. The signature also selects among overloads. The kernel keeps the module loaded.
    ///
    /// For an `extern "C"` kernel, the image records only the sizes and offsets of the parameters, so the
    /// caller is responsible for their types and constness. With `loading_mode::lazy`, the first lookup loads
    /// the kernel, and its launch may then wait for the work that is already running in the context.
    ///
    /// Fails with `errc::not_found` if `name` matches no kernel or is ambiguous, or with
    /// `errc::signature_mismatch`.
    template <class Signature>
    result<custody::kernel<Signature>> kernel(std::string_view name, call_site site = {}) const noexcept {
        const auto declared_parameters = custody::kernel<Signature>::get_declared_parameters();
        CUSTODY_TRY_ASSIGN(
            auto validated_kernel,
            find_kernel(name, std::span<const detail::parameter_type>(declared_parameters), site));
        return detail::private_access::make<custody::kernel<Signature>>(std::move(validated_kernel));
    }

    /// Finds a kernel by its unqualified, qualified or mangled `name`, for use with
    /// `work_queue::launch_dynamic`. The kernel keeps the module loaded. Fails with `errc::not_found` if
    /// `name` matches no kernel or is ambiguous.
    result<any_kernel> kernel(std::string_view name, call_site site = {}) const noexcept {
        return find_kernel(name, std::nullopt, site);
    }

    /// Returns all kernels in the module, sorted by symbol. Each keeps the module loaded.
    result<std::vector<any_kernel>> kernels(call_site site = {}) const noexcept;

    /// Returns the number of kernels in the module.
    result<std::size_t> kernel_count(call_site site = {}) const noexcept;

    /// Finds a `__device__` or `__constant__` variable by its unqualified, qualified or mangled `name`, and
    /// returns a view of it as elements of type `T`. The view keeps the module loaded.
    ///
    /// Once this is called, all launches of the module's kernels, including those already queued, count as
    /// writing the variable, or as reading it if it is `__constant__`.
    ///
    /// Fails with `errc::not_found` if `name` matches no variable or is ambiguous, or with
    /// `errc::size_mismatch` if the variable is not a whole number of correctly aligned elements.
    template <class T>
    result<device_view<T>> variable(std::string_view name, call_site site = {}) const noexcept {
        CUSTODY_TRY_ASSIGN(auto memory, find_variable(name, sizeof(T), alignof(T), site));
        return device_view<T>{
            detail::private_access::make<buffer<std::remove_const_t<T>>>(std::move(memory)).view()};
    }

    /// Returns the driver's logs and the wall-clock time of the load.
    result<link_report> report(call_site site = {}) const noexcept;

    /// Returns the driver handle without transferring ownership, or null if the module is closed.
    CUmodule unsafe_handle() const noexcept;

private:
    friend detail::private_access;
    explicit module(std::shared_ptr<detail::object_state> state) noexcept : owner(std::move(state)) {}

    result<any_kernel> find_kernel(std::string_view name,
                                   std::optional<std::span<const detail::parameter_type>> declared_parameters,
                                   call_site site) const noexcept;
    result<std::shared_ptr<detail::memory_state>> find_variable(std::string_view name,
                                                                std::size_t element_bytes,
                                                                std::size_t alignment,
                                                                call_site site) const noexcept;
};

}  // namespace custody
