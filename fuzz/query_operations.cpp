// Operations that query and configure objects. The values depend on the device, so only success or failure is
// checked.
#include "program_interpreter.hpp"

namespace custody::fuzz {
namespace {

result<void> discard_value(auto query_result) {
    return map(std::move(query_result), [](const auto&) {});
}

}  // namespace

result<void> program_interpreter::query_device() {
    CUSTODY_TRY_ASSIGN(const device gpu,
                       and_then(pick_stream(), [](auto* stream) { return stream->device(); }));
    switch (input_.read_index(9)) {
        case 0: return discard_value(cuda_.version());
        case 1: return discard_value(module_loading_mode(cuda_));
        case 2: return discard_value(device::count(cuda_));
        case 3: return discard_value(gpu.name());
        case 4: return discard_value(gpu.uuid());
        case 5: return discard_value(gpu.compute_capability());
        case 6: return discard_value(gpu.query_peer_access(gpu));
        case 7:
            return and_then(gpu.get_primary_context_state(),
                            [&](auto current) { return gpu.set_primary_flags(current.flags); });
        default: {
            CUSTODY_TRY_ASSIGN(const auto view,
                               and_then(pick_range(1), [](auto range) { return range.get_kernel_view(); }));
            return discard_value(query_pointer(cuda_, std::bit_cast<const void*>(view.unsafe_handle())));
        }
    }
}

result<void> program_interpreter::query_context() {
    CUSTODY_TRY_ASSIGN(const auto* const stream, pick_stream());
    const context parent_context = stream->context();
    constexpr auto limit = context_limit::l2_fetch_bytes;
    switch (input_.read_index(11)) {
        case 0: return discard_value(stream->priority());
        case 1: return discard_value(parent_context.memory());
        case 2: return discard_value(parent_context.cached());
        case 3: return discard_value(parent_context.flags());
        case 4: return discard_value(parent_context.api_version());
        case 5: return discard_value(parent_context.get_stream_priority_range());
        case 6:
            return and_then(parent_context.limit(limit),
                            [&](auto current) { return parent_context.set_limit(limit, current); });
        case 7:
            return and_then(parent_context.cache_config(),
                            [&](auto current) { return parent_context.set_cache_config(current); });
        case 8:
            return and_then(pick_object(graphs_),
                            [&](auto* entry) { return discard_value(entry->actual.dot()); });
        case 9: cuda_.tune(input_.read_bool() ? tuning::off() : small_cache_tuning); return success();
        default: {
            CUSTODY_TRY_ASSIGN(const auto limited_pool, parent_context.make_pool({.max_bytes = 64}));
            for (int i = 0; i < 2; ++i) CUSTODY_TRY(limited_pool.allocate_uninitialized<word>(*stream, 16));
            CUSTODY_TRY(limited_pool.trim());
            return discard_value(limited_pool.usage());
        }
    }
}

result<void> program_interpreter::query_kernel() {
    CUSTODY_TRY_ASSIGN(const auto* const kernels, pick_object(kernels_));
    const any_kernel& selected_kernel = kernels->accumulate;
    require(selected_kernel.name() == selected_kernel.symbol() && selected_kernel.parameters().size() == 2,
            "a kernel reports its name and parameter count");
    switch (input_.read_index(7)) {
        case 0: return discard_value(selected_kernel.attributes());
        case 1: return discard_value(selected_kernel.occupancy(32));
        case 2: return discard_value(selected_kernel.get_max_occupancy_block_size());
        case 3: return selected_kernel.prefer(static_cast<cache_preference>(input_.read_index(4)));
        case 4: return selected_kernel.prefer_shared_percent(input_.read_integer<std::uint8_t>());
        case 5: return selected_kernel.allow_shared_memory(std::size_t{1} << input_.read_index(16));
        default: return kernels->supports_clusters ? selected_kernel.allow_large_clusters() : success();
    }
}

}  // namespace custody::fuzz
