// Operations that export memory through the optional mdspan and DLPack headers.
#include "program_interpreter.hpp"

#include <custody/dlpack.hpp>
#include <custody/mdspan.hpp>

namespace custody::fuzz {

result<void> program_interpreter::export_tensor() {
    CUSTODY_TRY_ASSIGN(const auto* const stream, pick_stream());
    CUSTODY_TRY_ASSIGN(const auto range, pick_range(1 + input_.read_index(max_word_count)));
    CUSTODY_TRY_ASSIGN(const auto view, range.get_buffer_view());
    if (input_.read_bool()) {
        const auto fill = [&, value = ++next_value_](CUstream raw_stream, const mdspan<word>& words) {
            return fill_raw(raw_stream, words.data_handle(), words.size(), value);
        };
        return submit([&](const work_queue& queue) { return unsafe_mdspan_scope(queue, uses{view}, fill); },
                      make_fill_update(range.expected, next_value_));
    }
    CUSTODY_TRY_ASSIGN(auto tensor, unsafe_to_dlpack(*stream, view));
    // An imported tensor that owns its own context is released only by a later API call, which an injected
    // fault may prevent.
    if (input_.injects_fault) return success();
    CUSTODY_TRY_ASSIGN(const auto imported,
                       unsafe_from_dlpack<device_view<const word>>(*stream, tensor.get()));
    static_cast<void>(tensor.release());
    return map(stream->download(imported), [&](const auto& actual) { check_values(actual, range.expected); });
}

}  // namespace custody::fuzz
