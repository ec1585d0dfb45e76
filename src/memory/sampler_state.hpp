#pragma once

#include "lifetime/owned_handle.hpp"

#include <custody/texture.hpp>

namespace custody::detail {

/// The state of a `custody::texture` or a `custody::surface`. Only one of the two handles is ever set.
struct sampler_state final : object_state {
    /// Retains the allocation of `storage_region`, which must be open. Creates no driver object.
    sampler_state(const region& storage_region, bool is_surface)
        : object_state(is_surface ? "surface" : "texture", storage_region.memory->context),
          keep_alive(*storage_region.keep_alive),
          storage{storage_region.memory, storage_region.offset, storage_region.shape, &keep_alive} {}

    /// Creates a texture object over `storage`, which has `rank` dimensions. Fails with
    /// `errc::invalid_argument` if `options` do not suit `format`, or if the storage is empty, misaligned,
    /// too large or only part of an array.
    result<void> open_texture(unsigned rank, texel_format format, std::size_t element_bytes,
                              const texture_options& options) noexcept;

    /// Creates a surface object over `storage`, which must be in an array. Fails with
    /// `errc::invalid_argument` if the storage is empty or only part of the array.
    result<void> open_surface() noexcept;

    /// Returns the texture handle or the surface handle, whichever is set.
    unsigned long long get_handle() const noexcept { return texture.get() | surface.get(); }

    /// Keeps the allocation of `storage` alive.
    const std::shared_ptr<object_state> keep_alive;
    /// The memory that holds the texels.
    const region storage;
    owned_handle<call::tex_object_destroy> texture{*context, handle_usage::any_submission};
    owned_handle<call::surf_object_destroy> surface{*context, handle_usage::any_submission};
};

}  // namespace custody::detail
