#include "api/api_call.hpp"
#include "memory/sampler_state.hpp"

#include <custody/unsafe.hpp>

namespace custody {
namespace {

using detail::sampler_state;

/// Creates the state of a texture or a surface over `storage`, and calls `initialize(state)` to set its
/// handle.
template <class Initialize>
result<std::shared_ptr<detail::object_state>> open_sampler(const detail::region& storage, bool is_surface,
                                                           call_site site, Initialize initialize) noexcept {
    return detail::with_context(storage.memory != nullptr ? storage.memory->context : nullptr, site,
                                [&](auto&) -> result<std::shared_ptr<detail::object_state>> {
                                    auto state = std::make_shared<sampler_state>(storage, is_surface);
                                    CUSTODY_TRY(initialize(*state));
                                    return std::shared_ptr<detail::object_state>{std::move(state)};
                                });
}

}  // namespace

result<texture> texture::create(const detail::region& storage, unsigned rank, texel_format format,
                                std::size_t element_bytes, const texture_options& options,
                                call_site site) noexcept {
    CUSTODY_TRY_ASSIGN(auto state, open_sampler(storage, false, site, [&](sampler_state& new_sampler) {
                           return new_sampler.open_texture(rank, format, element_bytes, options);
                       }));
    return detail::private_access::make<texture>(std::move(state));
}

result<surface> surface::create(const detail::region& storage, call_site site) noexcept {
    CUSTODY_TRY_ASSIGN(auto state, open_sampler(storage, true, site, [](sampler_state& new_sampler) {
                           return new_sampler.open_surface();
                       }));
    return detail::private_access::make<surface>(std::move(state));
}

result<std::shared_ptr<detail::object_state>> detail::wrap_sampler(const region& storage,
                                                                   unsigned long long handle, bool is_surface,
                                                                   ownership handle_ownership,
                                                                   call_site site) noexcept {
    return open_sampler(storage, is_surface, site, [&](sampler_state& new_sampler) -> result<void> {
        if (handle == 0) return error{errc::invalid_argument, "the texture or surface handle is null"};
        is_surface ? new_sampler.surface.set(handle, handle_ownership)
                   : new_sampler.texture.set(handle, handle_ownership);
        return success();
    });
}

unsigned long long detail::sampler::unsafe_handle() const noexcept {
    return state_ ? get_state_as<sampler_state>(*this)->get_handle() : 0;
}

detail::region detail::sampler::get_region() const noexcept {
    detail::region storage_region = state_ ? get_state_as<sampler_state>(*this)->storage : detail::region{};
    storage_region.keep_alive = &state_;
    return storage_region;
}

}  // namespace custody
