// Operations in which the host accesses memory or waits for the device.
#include "program_interpreter.hpp"

namespace custody::fuzz {

result<void> program_interpreter::upload() {
    CUSTODY_TRY_ASSIGN(const auto* const stream, pick_stream());
    const std::vector<word> values(read_word_count(), ++next_value_);
    CUSTODY_TRY_ASSIGN(const auto destination, pick_range(values.size()));
    return map(destination.visit([&](const auto& view) { return stream->copy(values, view); }),
               make_fill_update(destination.expected, next_value_));
}

result<void> program_interpreter::download() {
    CUSTODY_TRY_ASSIGN(const auto* const stream, pick_stream());
    return and_then(pick_range(read_word_count()),
                    [&](const auto& source) { return download_and_check(*stream, source); });
}

result<void> program_interpreter::unpin() {
    CUSTODY_TRY_ASSIGN(const auto* const stream, pick_stream());
    CUSTODY_TRY_ASSIGN(const auto source, pick_range(read_word_count()));
    CUSTODY_TRY_ASSIGN(auto pinned_vector, stream->context().pin(std::vector<word>(source.expected.count)));
    CUSTODY_TRY(source.visit([&](const auto& view) { return stream->copy(view, pinned_vector); }));
    return map(pinned_vector.unpin(), [&](const auto& actual) { check_values(actual, source.expected); });
}

result<void> program_interpreter::access_through_guard() {
    CUSTODY_TRY_ASSIGN(const auto range, pick_range(read_word_count()));
    return range.visit_host_accessible([&](const auto& view) -> result<void> {
        if (input_.read_bool())
            static_cast<void>(view.write(std::chrono::seconds{0}));  // a timeout is acceptable
        if (input_.read_bool()) {
            CUSTODY_TRY_ASSIGN(const auto write_guard, view.write());
            check_values(write_guard, range.expected);
            std::ranges::fill(write_guard, ++next_value_);
            make_fill_update(range.expected, next_value_)();
        } else {
            CUSTODY_TRY_ASSIGN(auto read_guard, view.read());
            check_values(read_guard, range.expected);
            if (input_.read_index(4) == 3) add_object(guards_, std::move(read_guard));
        }
        return success();
    });
}

result<void> program_interpreter::synchronize() {
    CUSTODY_TRY_ASSIGN(const auto* const stream, pick_stream());
    switch (input_.read_index(8)) {
        case 0: return stream->synchronize();
        case 1: return map(stream->query(), [](progress) {});
        case 2: return stream->context().synchronize();
        case 3: return stream->context().trim();
        case 4: return map(stream->synchronize(std::chrono::minutes{1}), [](progress) {});
        case 5: return map(stream->context().synchronize(std::chrono::seconds{0}), [](progress) {});
        default: return stream->wait(*input_.pick_element(streams_).active);
    }
}

result<void> program_interpreter::run_event_operation() {
    CUSTODY_TRY_ASSIGN(const auto* const stream, pick_stream());
    const std::size_t action = input_.read_index(7);
    if (action == 0)
        return map(stream->context().make_event(),
                   [&](event new_object) { add_object(events_, std::move(new_object)); });
    CUSTODY_TRY_ASSIGN(const auto* const selected_event, pick_object(events_));
    if (action == 6) return map(selected_event->synchronize(std::chrono::minutes{1}), [](progress) {});
    if (action == 5) return map(selected_event->query(), [](progress) {});
    if (action == 4)
        return map(
            and_then(stream->record(*selected_event), [&] { return selected_event->since(*selected_event); }),
            [](auto) {});
    return action == 1   ? stream->record(*selected_event)
           : action == 2 ? stream->wait(*selected_event)
                         : selected_event->synchronize();
}

result<void> program_interpreter::fail_in_callback() {
    CUSTODY_TRY_ASSIGN(const auto* const stream, pick_stream());
    CUSTODY_TRY(stream->call([]() -> result<void> { return error{callback_failure}; }));
    auto wait_result = input_.read_bool() ? stream->synchronize() : stream->context().synchronize();
    require(!wait_result, "synchronize reports a callback's failure");
    return wait_result.error() == callback_failure ? success() : wait_result;
}

}  // namespace custody::fuzz
