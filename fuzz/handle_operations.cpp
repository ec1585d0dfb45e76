// Operations that release, adopt and borrow raw driver handles.
#include "program_interpreter.hpp"

namespace custody::fuzz {

result<void> program_interpreter::borrow_stream() {
    CUSTODY_TRY_ASSIGN(const auto* const entry, pick_object(streams_));
    const auto owner = entry->owner ? entry->owner : entry->active;
    return map(unsafe_borrow(owner->context(), owner->unsafe_handle()), [&](stream borrowed) {
        add_object(streams_, {owner, std::make_shared<stream>(std::move(borrowed))});
    });
}

result<void> program_interpreter::adopt_context() {
    CUSTODY_TRY_ASSIGN(const auto* const stream, pick_stream());
    if (input_.read_bool()) {
        return stream->unsafe_scope(uses<>{}, [&](CUstream) {
            return map(context::current(cuda_), [&](context current_context) {
                require(current_context == stream->context(),
                        "unsafe_scope makes its stream's context current");
                add_object(contexts_, std::move(current_context));
            });
        });
    }
    CUcontext retained = nullptr;
    CUSTODY_TRY(check(cuda_.unsafe_table()(call::primary_ctx_retain, &retained, 0)));
    auto adopted = unsafe_adopt(cuda_, retained);
    if (!adopted) cuda_.unsafe_table()(call::primary_ctx_release, 0);
    CUSTODY_TRY_ASSIGN(auto adopted_context, std::move(adopted));
    add_object(contexts_, std::move(adopted_context));
    if (contexts_.back() != stream->context()) return success();
    const auto released = unsafe_release(contexts_.back());
    require(!released, "unsafe_release fails for a context that a stream references");
    return released.error() == errc::busy ? success() : result<void>{released.error()};
}

result<void> program_interpreter::adopt_object() {
    CUSTODY_TRY_ASSIGN(const auto* const stream, pick_stream());
    const context parent_context = stream->context();
    const auto adopt = [&](auto* handle) { return unsafe_adopt(parent_context, handle); };
    switch (input_.read_index(4)) {
        case 0:
            return map(release_and_adopt(parent_context.make_event(), adopt, call::event_destroy),
                       [&](event adopted) { add_object(events_, std::move(adopted)); });
        case 1:
            return add_memory(
                and_then(release_and_adopt(parent_context.make_pool(), adopt, call::mem_pool_destroy),
                         [&](const pool& adopted_pool) {
                             return adopted_pool.allocate<word>(*stream, max_word_count);
                         }));
        case 2:
            return map(and_then(release_and_adopt(parent_context.load(get_program_image()), adopt,
                                                  call::module_unload),
                                program_kernels::from_module),
                       [&](const program_kernels& kernels) { add_object(kernels_, kernels); });
        default: {
            CUSTODY_TRY_ASSIGN(auto owned_linker, parent_context.make_linker());
            CUSTODY_TRY_ASSIGN(const released_link released, unsafe_release(owned_linker));
            const auto report = and_then(unsafe_borrow(parent_context, released.handle),
                                         [](auto borrowed) { return borrowed.report(); });
            cuda_.unsafe_table()(call::link_destroy, released.handle);
            return map(report, [](const link_report&) {});
        }
    }
}

result<void> program_interpreter::adopt_graph() {
    CUSTODY_TRY_ASSIGN(const auto destination, pick_range(1 + input_.read_index(max_word_count)));
    const auto* const view = std::get_if<device_view<word>>(&destination.actual);
    if (view == nullptr) return error{errc::unsupported};
    const context parent_context = view->context();
    CUSTODY_TRY_ASSIGN(const auto recorded_commands, parent_context.make_recording());
    const auto fill = [&, value = ++next_value_](CUstream raw_stream, word* address) {
        return fill_raw(raw_stream, address, view->size(), value);
    };
    CUSTODY_TRY(recorded_commands.unsafe_scope(uses{*view}, fill));
    const auto adopt = [&](CUgraphExec handle) { return unsafe_adopt(parent_context, handle, uses{*view}); };
    return map(
        release_and_adopt(recorded_commands.finish(), adopt, call::graph_exec_destroy), [&](graph adopted) {
            add_object(graphs_, {std::move(adopted), {make_fill_update(destination.expected, next_value_)}});
        });
}

result<void> program_interpreter::fill_in_unsafe_scope() {
    CUSTODY_TRY_ASSIGN(const auto destination, pick_range(1 + input_.read_index(max_word_count)));
    const auto* const view = std::get_if<device_view<word>>(&destination.actual);
    if (view == nullptr) return error{errc::unsupported};
    const auto fill = [&, value = ++next_value_](CUstream raw_stream, word* address) {
        return fill_raw(raw_stream, address, view->size(), value);
    };
    return submit([&](const work_queue& queue) { return queue.unsafe_scope(uses{*view}, fill); },
                  make_fill_update(destination.expected, next_value_));
}

}  // namespace custody::fuzz
