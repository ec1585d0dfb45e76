// Operations that create, close and destroy objects.
#include "program_interpreter.hpp"

namespace custody::fuzz {
namespace {

result<image> link_image(const context& parent_context, const image& input) {
    CUSTODY_TRY_ASSIGN(const auto image_linker, parent_context.make_linker());
    CUSTODY_TRY(image_linker.add(input));
    return image_linker.finish();
}

}  // namespace

result<void> program_interpreter::open_primary() {
    return map(context::primary(cuda_),
               [&](context new_object) { add_object(contexts_, std::move(new_object)); });
}

result<void> program_interpreter::open_peer() {
    CUSTODY_TRY_ASSIGN(const auto primary, context::primary(cuda_));
    CUSTODY_TRY_ASSIGN(auto peer, open_peer_());
    CUSTODY_TRY(primary.grant_access(peer));
    CUSTODY_TRY(peer.grant_access(primary));
    add_object(contexts_, std::move(peer));
    return success();
}

result<void> program_interpreter::open_stream() {
    CUSTODY_TRY_ASSIGN(const auto* const parent, pick_object(contexts_));
    auto stream_result = parent->make_stream({.priority = -static_cast<int>(input_.read_index(2))});
    if (input_.read_index(4) == 3) {
        stream_result = release_and_adopt(
            std::move(stream_result), [&](CUstream handle) { return unsafe_adopt(*parent, handle); },
            call::stream_destroy);
    }
    return map(std::move(stream_result), [&](stream new_object) {
        add_object(streams_, {nullptr, std::make_shared<stream>(std::move(new_object))});
    });
}

result<void> program_interpreter::load_kernels() {
    CUSTODY_TRY_ASSIGN(const auto* const parent, pick_object(contexts_));
    // Launches from a module with a variable are serialized, which would hide a missing wait, so most modules
    // have no variable.
    const std::size_t variant_index = input_.read_index(16);
    const bool has_table = variant_index % 4 == 3;
    const image& ptx = has_table ? get_program_image_with_table() : get_program_image();
    CUSTODY_TRY_ASSIGN(const auto module_image, variant_index >= 14 ? link_image(*parent, ptx) : ptx);
    CUSTODY_TRY_ASSIGN(const auto loaded_module, parent->load(module_image));
    CUSTODY_TRY_ASSIGN(const auto kernels, program_kernels::from_module(loaded_module));
    if (variant_index == 5) {
        CUSTODY_TRY_ASSIGN(const auto kernel_list, loaded_module.kernels());
        CUSTODY_TRY_ASSIGN(const std::size_t count, loaded_module.kernel_count());
        require(kernel_list.size() == count, "module::kernels returns kernel_count entries");
        CUSTODY_TRY(loaded_module.report());
    }
    add_object(kernels_, kernels);
    return has_table ? add_memory(loaded_module.variable<word>("table")) : success();
}

result<void> program_interpreter::allocate() {
    CUSTODY_TRY_ASSIGN(const auto* const stream, pick_stream());
    const std::size_t size = max_word_count - (input_.read_index(8) == 7 ? read_word_count() : 0);
    switch (input_.read_index(14)) {
        case 3: return add_memory(stream->allocate_words<word>(size));
        case 4:
        case 5: return add_memory(stream->context().allocate_host<word>(size));
        case 6: return add_memory(stream->context().pin(std::vector<word>(size)));
        case 7: return add_memory(stream->allocate_managed<word>(size));
        case 8:
        case 9: return add_memory(stream->allocate_array<word>(size));
        case 10: {
            CUSTODY_TRY_ASSIGN(const auto explicit_pool, stream->context().make_pool());
            if (input_.read_bool())
                CUSTODY_TRY(explicit_pool.grant_access(input_.pick_element(streams_).active->context()));
            return add_memory(explicit_pool.allocate<word>(*stream, size));
        }
        case 11:
            return add_memory(release_and_adopt(
                stream->allocate_words<word>(size),
                [&](word* handle) { return unsafe_adopt<buffer<word>>(*stream, handle, size); },
                call::mem_free));
        default: return add_memory(stream->allocate<word>(size));
    }
}

result<void> program_interpreter::destroy_object() {
    const std::size_t selected_list_index = input_.read_index(9);
    std::size_t list_index = 0;
    const auto destroy_if_selected = [&](auto& objects) {
        if (selected_list_index != list_index++ || objects.empty()) return;
        std::swap(input_.pick_element(objects), objects.back());
        objects.pop_back();
    };
    std::apply([&](auto&... object_lists) { (destroy_if_selected(object_lists), ...); },
               std::tie(contexts_, streams_, kernels_, allocations_, allocations_, allocations_, guards_,
                        events_, graphs_));
    return success();
}

// The object stays in its list, so that later operations use a closed object.
result<void> program_interpreter::close() {
    switch (input_.read_index(3)) {
        case 0: return and_then(pick_object(contexts_), [](auto* object) { return object->close(); });
        case 1: return and_then(pick_object(events_), [](auto* object) { return object->close(); });
        default: return and_then(pick_object(graphs_), [](auto* object) { return object->actual.close(); });
    }
}

result<void> program_interpreter::record_or_finish() {
    if (!recording_) {
        CUSTODY_TRY_ASSIGN(const auto* const stream, pick_stream());
        return map(stream->context().make_recording(), [&](recording new_object) {
            recording_.emplace(modeled_work<recording>{std::move(new_object), {}});
        });
    }
    const auto finished_recording = std::exchange(recording_, std::nullopt);
    if (graphs_.empty() || input_.read_bool())
        return map(finished_recording->actual.finish(), [&](graph new_object) {
            add_object(graphs_, {std::move(new_object), finished_recording->model_updates});
        });
    auto& target_graph = input_.pick_element(graphs_);
    return map(target_graph.actual.update(finished_recording->actual),
               [&](graph_update) { target_graph.model_updates = finished_recording->model_updates; });
}

}  // namespace custody::fuzz
