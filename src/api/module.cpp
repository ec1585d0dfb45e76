#include "api/api_call.hpp"
#include "module/module_state.hpp"

#include <custody/module.hpp>

namespace custody {
namespace {

using detail::module_state;
using detail::with_state;

/// Returns a pointer to `member`, a kernel or a variable, that shares ownership of `parent_module`.
template <class Member>
std::shared_ptr<Member> make_module_reference(const object& parent_module, Member* member) noexcept {
    return {detail::private_access::get_state(parent_module), member};
}

any_kernel make_kernel_object(const object& parent_module, detail::kernel_state* state) noexcept {
    return detail::private_access::make<any_kernel>(make_module_reference(parent_module, state));
}

}  // namespace

result<loading_mode> module_loading_mode(const driver& cuda, call_site site) noexcept {
    return detail::with_driver(cuda, site, [&](detail::driver_state& cuda_state) -> result<loading_mode> {
        CUSTODY_TRY_ASSIGN(const CUmoduleLoadingMode mode, cuda_state.get(call::module_get_loading_mode));
        return static_cast<loading_mode>(mode);
    });
}

result<any_kernel> module::find_kernel(
    std::string_view name, std::optional<std::span<const detail::parameter_type>> declared_parameters,
    call_site site) const noexcept {
    return with_state<module_state>(*this, site, [&](auto& self) -> result<any_kernel> {
        CUSTODY_TRY_ASSIGN(auto* const state, self.find_kernel(name, declared_parameters));
        return make_kernel_object(*this, state);
    });
}

result<std::vector<any_kernel>> module::kernels(call_site site) const noexcept {
    return with_state<module_state>(*this, site, [&](auto& self) -> result<std::vector<any_kernel>> {
        CUSTODY_TRY_ASSIGN(const auto states, self.get_all_kernels());
        std::vector<any_kernel> kernel_objects;
        kernel_objects.reserve(states.size());
        for (auto* const state : states) kernel_objects.push_back(make_kernel_object(*this, state));
        return kernel_objects;
    });
}

result<std::size_t> module::kernel_count(call_site site) const noexcept {
    return with_state<module_state>(*this, site, [](auto& self) -> result<std::size_t> {
        CUSTODY_TRY_ASSIGN(const unsigned count,
                           self.context->device.cuda.get(call::module_get_function_count, self.get_handle()));
        return std::size_t{count};
    });
}

result<std::shared_ptr<detail::memory_state>> module::find_variable(std::string_view name,
                                                                    std::size_t element_bytes,
                                                                    std::size_t alignment,
                                                                    call_site site) const noexcept {
    return with_state<module_state>(
        *this, site, [&](auto& self) -> result<std::shared_ptr<detail::memory_state>> {
            CUSTODY_TRY_ASSIGN(detail::memory_state* const state, self.find_variable(name));
            if (state->bytes % element_bytes != 0 || state->address % alignment != 0) {
                return error{
                    errc::size_mismatch,
                    "a variable of {} bytes must be a whole number of {}-byte elements, aligned to {} bytes",
                    state->bytes, element_bytes, alignment}
                    .with_detail(std::string{name});
            }
            return make_module_reference(*this, state);
        });
}

result<link_report> module::report(call_site site) const noexcept {
    return with_state<module_state>(*this, site,
                                    [](auto& self) -> result<link_report> { return self.get_report(); });
}

CUmodule module::unsafe_handle() const noexcept {
    return state_ ? detail::get_state_as<module_state>(*this)->get_handle() : nullptr;
}

}  // namespace custody
