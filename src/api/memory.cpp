// Allocation, array fills, and the memory operations that are not queued on a stream.
#include "api/memory.hpp"

#include "commands/copy.hpp"
#include "commands/fill.hpp"
#include "commands/stream_sink.hpp"

#include <custody/context.hpp>

#include <bit>
#include <cstring>

namespace custody {
namespace detail {
namespace {

region get_full_region(const allocation::pointer& memory,
                       const std::shared_ptr<object_state>& keep_alive) noexcept {
    const bool is_array = memory->space == memory_space::array;
    return {memory.get(), 0, is_array ? memory->shape : layout::make_linear(memory->bytes), &keep_alive};
}

/// Selects the resource for any request except one for host memory.
memory_resource& select_resource(context_resources& resources, const pool_state* pool,
                                 const allocation_request& request) noexcept {
    if (request.space == memory_space::managed) return resources.managed;
    if (request.space == memory_space::array) return resources.arrays;
    if (!request.is_pooled) return resources.unpooled;
    return pool != nullptr ? pool->get_resource() : resources.device_cache;
}

/// Maps a cached block into `memory` if there is one that `next_timeline` can use. Returns whether it did.
bool try_map_cached_block(allocation& memory, block_cache& cache,
                          const stream_timeline* next_timeline) noexcept {
    auto block = cache.try_allocate(memory.bytes, next_timeline);
    if (!block) return false;
    memory.map_block(cache, std::move(block));
    return true;
}

/// Fills a region of an array. The driver has no memset for arrays, so this fills a scratch tile of whole
/// rows or slices and copies it repeatedly.
result<void> fill_array(const stream_state& stream, const region& destination,
                        std::span<const std::byte> element) {
    CUSTODY_TRY(validate_operand(stream, destination.memory));
    const layout& shape = destination.shape;
    if (shape.empty()) return success();
    constexpr std::size_t max_tile_bytes = std::size_t{2} << 20;  // The longest row of any array fits.
    const std::size_t tile_rows =
        std::clamp<std::size_t>(max_tile_bytes / shape.row_bytes, 1, shape.row_count);
    const std::size_t tile_slices =
        std::clamp<std::size_t>(max_tile_bytes / (shape.row_bytes * shape.row_count), 1, shape.slice_count);
    const layout tile_layout{shape.row_bytes, tile_rows, tile_slices, shape.row_bytes,
                             shape.row_bytes * tile_rows};
    const auto request = allocation_request::create<std::byte, memory_space::device>(
        extent{tile_layout.get_volume_bytes()}, initial_contents::unspecified);
    CUSTODY_TRY_ASSIGN(const std::shared_ptr<object_state> scratch,
                       allocate_memory(stream, nullptr, request));

    region tile{static_cast<memory_state*>(scratch.get()), 0, tile_layout, &scratch};
    std::array accesses{tile.get_access(access_kind::write), destination.get_access(access_kind::write)};
    locked_stream_sink sink{stream, accesses};
    CUSTODY_TRY(fill_region(sink, tile, element));
    for (std::size_t slice = 0; slice < shape.slice_count; slice += tile_slices) {
        for (std::size_t row = 0; row < shape.row_count; row += tile_rows) {
            region subregion = destination;
            subregion.offset += slice * shape.slice_pitch + row * shape.row_pitch;
            subregion.shape.row_count = tile.shape.row_count = std::min(tile_rows, shape.row_count - row);
            subregion.shape.slice_count = tile.shape.slice_count =
                std::min(tile_slices, shape.slice_count - slice);
            const auto copy_result = catch_exceptions([&] { return copy_tracked(sink, tile, subregion, 1); });
            if (!copy_result)
                return row + slice == 0 ? copy_result.error() : copy_result.error().as_partly_queued();
        }
    }
    return success();
}

}  // namespace

memory_result allocate_memory(const stream_state& stream, const pool_state* pool,
                              const allocation_request& request) {
    CUSTODY_TRY_ASSIGN(auto memory, allocation::create(stream.context, request));
    const bool is_stream_ordered = request.space == memory_space::device && request.is_pooled;
    const context_requirement requirement =
        is_stream_ordered ? context_requirement::current_or_none : context_requirement::current;
    context_resources& resources = get_context_state(*stream.context).resources;
    const bool is_cacheable =
        is_stream_ordered && pool == nullptr && resources.recent_device_sizes.test_and_insert(memory->bytes);
    if (!is_cacheable || !try_map_cached_block(*memory, resources.device_cache, stream.timeline.get())) {
        CUSTODY_TRY(run_in_context(*stream.context, requirement, [&] {
            return memory->allocate_from(select_resource(resources, pool, request),
                                         {request, memory->bytes, &stream, is_cacheable});
        }));
    }
    if (request.contents == initial_contents::zero) {
        const std::shared_ptr<object_state> keep_alive = memory;
        CUSTODY_TRY(run_in_context(*stream.context, requirement, [&] {
            return fill_on_stream(stream, get_full_region(memory, keep_alive), std::array{std::byte{0}});
        }));
    }
    return memory_result{std::move(memory)};
}

[[gnu::flatten]] memory_result allocate_on_stream(const object& stream, const object* pool,
                                                  const allocation_request& request,
                                                  call_site site) noexcept {
    return run_api_call(site, [&]() -> memory_result {
        const auto* const target = get_state_as<stream_state>(stream);
        if (target == nullptr) return error{errc::closed};
        const auto* const source_pool = pool != nullptr ? get_state_as<pool_state>(*pool) : nullptr;
        if (pool != nullptr) CUSTODY_TRY(validate_operand(*target, source_pool));
        return allocate_memory(*target, source_pool, request);
    });
}

[[gnu::noinline]] result<void> fill_on_stream(const stream_state& stream, const region& destination,
                                              std::span<const std::byte> element) {
    if (destination.memory != nullptr && destination.memory->space == memory_space::array)
        return fill_array(stream, destination, element);
    stream_sink sink{stream};
    return fill_region(sink, destination, element);
}

result<void> advise_region(const region& memory_region, advice hint, location target,
                           call_site site) noexcept {
    return with_context(memory_region.memory != nullptr ? memory_region.memory->context : nullptr, site,
                        [&](auto& cuda) -> result<void> {
                            if (memory_region.shape.empty()) return success();
                            return cuda.call(call::mem_advise, memory_region.get_address(),
                                             memory_region.shape.get_footprint_bytes(),
                                             static_cast<CUmem_advise>(hint), target.unsafe_handle());
                        });
}

}  // namespace detail

using detail::allocation;
using detail::memory_result;

[[gnu::flatten]] memory_result context::allocate_host_bytes(const detail::allocation_request& request,
                                                            call_site site) const noexcept {
    return detail::run_api_call(site, [&]() -> memory_result {
        if (!state_) return error{errc::closed};
        CUSTODY_TRY_ASSIGN(auto memory, allocation::create(state_, request));
        detail::block_cache& cache = detail::get_context_state(*state_).resources.pinned_cache;
        const bool is_cacheable = request.host_flags == 0;
        if (!is_cacheable || !detail::try_map_cached_block(*memory, cache, nullptr)) {
            CUSTODY_TRY(run_in_context(*state_, detail::context_requirement::current, [&] {
                return memory->allocate_from(cache, {request, memory->bytes, nullptr, is_cacheable});
            }));
        }
        if (request.contents == detail::initial_contents::zero && memory->bytes != 0)
            std::memset(std::bit_cast<void*>(memory->address), 0, memory->bytes);
        return memory_result{std::move(memory)};
    });
}

memory_result context::pin_bytes(std::span<std::byte> bytes, const std::shared_ptr<void>& container,
                                 call_site site) const noexcept {
    return detail::with_context(state_, site, [&](auto&) -> memory_result {
        const auto request = detail::allocation_request::create<std::byte, memory_space::host>(
            extent{bytes.size()}, detail::initial_contents::unspecified);
        const detail::external_memory elements{bytes.data(), detail::ownership::borrowed, container};
        CUSTODY_TRY_ASSIGN(auto memory, allocation::create(state_, request));
        CUSTODY_TRY(memory->allocate_from(detail::get_context_state(*state_).resources.registered,
                                          {.buffer = request, .bytes = bytes.size(), .external = &elements}));
        return memory_result{std::move(memory)};
    });
}

}  // namespace custody
