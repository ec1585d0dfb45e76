// Operations that enqueue commands on a stream or in a recording.
#include "program_interpreter.hpp"

namespace custody::fuzz {
namespace {

extent<3> read_extent(input_reader& input) {
    return {1 + input.read_index(2), 1 + input.read_index(2), 1 + input.read_index(2)};
}

/// The layout of a 3D region within a contiguous range of words, with optional padding after each row and
/// each slice.
class region_layout {
public:
    region_layout(input_reader& input, extent<3> size, std::size_t element_words = 1)
        : size_(size),
          row_words_(size.width() * element_words),
          row_pitch_(row_words_ + input.read_index(2)),
          slice_pitch_(row_pitch_ * size.height() + input.read_index(4)) {}

    std::size_t get_word_count() const { return row_words_ * size_.height() * size_.depth(); }
    std::size_t get_span_words() const { return get_offset(get_word_count() - 1) + 1; }
    std::size_t get_offset(std::size_t index) const {
        const std::size_t row = index / row_words_;
        return row / size_.height() * slice_pitch_ + row % size_.height() * row_pitch_ + index % row_words_;
    }
    auto make_view(auto range) const {
        return pitched(std::move(range), size_, {row_pitch_ * sizeof(word), slice_pitch_ * sizeof(word)});
    }

private:
    extent<3> size_;
    std::size_t row_words_;
    std::size_t row_pitch_;
    std::size_t slice_pitch_;
};

model_update make_region_copy_update(const reference_model& source, const region_layout& source_layout,
                                     const reference_model& destination,
                                     const region_layout& destination_layout) {
    return [=] {
        const std::vector<word> source_values = source.take_snapshot();
        for (std::size_t i = 0; i < source_layout.get_word_count(); ++i)
            destination.get_words()[destination_layout.get_offset(i)] =
                source_values[source_layout.get_offset(i)];
    };
}

result<void> enqueue_copy(const work_queue& queue, const modeled_memory& source,
                          const modeled_memory& destination) {
    return std::visit([&](const auto& source_view,
                          const auto& destination_view) { return queue.copy(source_view, destination_view); },
                      source.actual, destination.actual);
}

}  // namespace

result<void> program_interpreter::fill() {
    CUSTODY_TRY_ASSIGN(const auto destination, pick_range(read_word_count()));
    const word value = ++next_value_;
    if (const auto* array = std::get_if<array_view<word>>(&destination.actual))
        return map(and_then(pick_stream(), [&](auto* stream) { return stream->fill(*array, value); }),
                   make_fill_update(destination.expected, value));
    return submit(
        [&](const work_queue& queue) {
            return destination.visit_addressable([&](const auto& view) { return queue.fill(view, value); });
        },
        make_fill_update(destination.expected, value));
}

result<void> program_interpreter::fill_region() {
    using element = std::array<word, 3>;
    const region_layout layout{input_, read_extent(input_), 3};
    const std::size_t padded_word_count = (layout.get_span_words() + 2) / 3 * 3;
    if (padded_word_count > max_word_count) return error{errc::out_of_range};
    CUSTODY_TRY_ASSIGN(const auto destination, pick_range(padded_word_count));
    const element value{++next_value_, ++next_value_, ++next_value_};
    const auto enqueue = [&](const work_queue& queue) {
        return destination.visit_addressable([&](const auto& view) {
            return and_then(view.template as<element>(), [&](const auto& elements) {
                return queue.fill(layout.make_view(elements), value);
            });
        });
    };
    return submit(enqueue, [=, expected = destination.expected] {
        for (std::size_t i = 0; i < layout.get_word_count(); ++i)
            expected.get_words()[layout.get_offset(i)] = value[i % 3];
    });
}

result<void> program_interpreter::copy() {
    const std::size_t count = read_word_count();
    CUSTODY_TRY_ASSIGN(const auto source, pick_range(count));
    CUSTODY_TRY_ASSIGN(const auto destination, pick_range(count));
    return submit([&](const work_queue& queue) { return enqueue_copy(queue, source, destination); },
                  make_copy_update(source.expected, destination.expected));
}

// Accesses enough separate ranges that the access tracker must merge some of its records.
result<void> program_interpreter::copy_each_word() {
    CUSTODY_TRY_ASSIGN(const auto source, pick_range(max_word_count));
    CUSTODY_TRY_ASSIGN(const auto destination, pick_range(max_word_count));
    CUSTODY_TRY_ASSIGN(const stream* const first_stream, pick_stream());
    CUSTODY_TRY_ASSIGN(const stream* const second_stream, pick_stream());
    for (std::size_t i = 0; i < max_word_count; ++i) {
        const modeled_memory source_word = source.slice(i, 1).value();
        const modeled_memory destination_word = destination.slice(max_word_count - 1 - i, 1).value();
        CUSTODY_TRY(enqueue_copy(i % 3 == 0 ? *first_stream : *second_stream, source_word, destination_word));
        make_copy_update(source_word.expected, destination_word.expected)();
    }
    return success();
}

result<void> program_interpreter::copy_region() {
    const extent<3> size = read_extent(input_);
    const region_layout source_layout{input_, size};
    const region_layout destination_layout{input_, size};
    CUSTODY_TRY_ASSIGN(const auto source, pick_range(source_layout.get_span_words()));
    CUSTODY_TRY_ASSIGN(const auto destination, pick_range(destination_layout.get_span_words()));
    const auto enqueue = [&](const work_queue& queue) {
        return source.visit_addressable([&](const auto& source_view) {
            return destination.visit_addressable([&](const auto& destination_view) {
                return queue.copy(source_layout.make_view(source_view),
                                  destination_layout.make_view(destination_view));
            });
        });
    };
    return submit(enqueue, make_region_copy_update(source.expected, source_layout, destination.expected,
                                                   destination_layout));
}

result<void> program_interpreter::copy_through_array() {
    const extent<3> size = read_extent(input_);
    const region_layout layout{input_, size};
    CUSTODY_TRY_ASSIGN(const auto source, pick_range(layout.get_span_words()));
    CUSTODY_TRY_ASSIGN(const auto destination, pick_range(layout.get_span_words()));
    CUSTODY_TRY_ASSIGN(const stream* const first_stream, pick_stream());
    CUSTODY_TRY_ASSIGN(const stream* const second_stream, pick_stream());
    CUSTODY_TRY_ASSIGN(auto array, first_stream->allocate_array<word, 3>({3, 3, 2}));
    CUSTODY_TRY_ASSIGN(const auto array_region, array.slice({1, 1, 0}, size));
    CUSTODY_TRY(source.visit_addressable([&](const auto& source_view) {
        return first_stream->copy(layout.make_view(source_view), array_region);
    }));
    return map(destination.visit_addressable([&](const auto& destination_view) {
        return second_stream->copy(array_region, layout.make_view(destination_view));
    }),
               make_region_copy_update(source.expected, layout, destination.expected, layout));
}

result<void> program_interpreter::copy_through_pitched_buffer() {
    const extent<3> size = read_extent(input_);
    const region_layout source_layout{input_, size};
    const region_layout destination_layout{input_, size};
    CUSTODY_TRY_ASSIGN(const auto source, pick_range(source_layout.get_span_words()));
    CUSTODY_TRY_ASSIGN(const stream* const first_stream, pick_stream());
    CUSTODY_TRY_ASSIGN(const stream* const second_stream, pick_stream());
    CUSTODY_TRY_ASSIGN(const auto source_view, and_then(source.get_kernel_view(), [&](auto view) {
                           return source_layout.make_view(view);
                       }));
    CUSTODY_TRY_ASSIGN(const auto padded, first_stream->upload(source_view));
    CUSTODY_TRY_ASSIGN(auto staged, first_stream->context().allocate_host_uninitialized<word, 3>(
                                        size, {input_.read_bool()}));
    CUSTODY_TRY(second_stream->copy(padded, staged));
    std::vector<word> actual(destination_layout.get_span_words());
    CUSTODY_TRY(first_stream->copy(staged, destination_layout.make_view(std::span{actual})));
    const reference_model expected{std::make_shared<std::vector<word>>(actual.size()), 0, actual.size()};
    make_region_copy_update(source.expected, source_layout, expected, destination_layout)();
    check_values(actual, expected);
    return success();
}

result<void> program_interpreter::launch() {
    const std::size_t count = 1 + input_.read_index(max_word_count);
    CUSTODY_TRY_ASSIGN(const auto* const kernels, pick_object(kernels_));
    CUSTODY_TRY_ASSIGN(const auto source, pick_range(count));
    CUSTODY_TRY_ASSIGN(const auto destination, pick_range(count));
    CUSTODY_TRY_ASSIGN(const auto source_view, source.get_kernel_view());
    const std::size_t launch_mode = input_.read_index(6);
    const auto enqueue = [&](const work_queue& queue) -> result<void> {
        launch_config config{.grid = 1, .block = count, .cooperative = launch_mode == 3};
        if (launch_mode == 5 && kernels->supports_clusters) config.cluster = 1;
        if (const auto* managed = std::get_if<managed_view<word>>(&destination.actual))
            return queue.launch(kernels->accumulate, config, source_view, *managed);
        CUSTODY_TRY_ASSIGN(const auto destination_view, destination.get_kernel_view());
        if (launch_mode == 1)
            return queue.launch_dynamic(kernels->accumulate, config,
                                        std::array<kernel_argument, 2>{source_view, destination_view});
        if (launch_mode == 2)
            return and_then(bundle<pointer_pair>::of(source_view, destination_view), [&](auto pointers) {
                return queue.launch(kernels->accumulate_pair, config, pointers);
            });
        if (launch_mode == 4) {
            CUSTODY_TRY_ASSIGN(const stream* const upload_stream, pick_stream());
            CUSTODY_TRY_ASSIGN(const auto pointers, bundle<pointer_pair>::of(source_view, destination_view));
            return queue.launch(kernels->accumulate_through, config, upload_stream->upload_value(pointers));
        }
        return queue.launch(kernels->accumulate, config, source_view, destination_view);
    };
    return submit(enqueue, [addends = source.expected, sums = destination.expected] {
        std::ranges::transform(sums.get_words(), addends.take_snapshot(), sums.get_words().begin(),
                               std::plus{});
    });
}

result<void> program_interpreter::blit() {
    CUSTODY_TRY_ASSIGN(const auto* const kernels, pick_object(kernels_));
    CUSTODY_TRY_ASSIGN(const auto* const stream, pick_stream());
    CUSTODY_TRY_ASSIGN(const auto* const memory, pick_object(allocations_));
    CUSTODY_TRY_ASSIGN(const auto source, memory->slice(0, 1));
    CUSTODY_TRY_ASSIGN(const auto texels, source.get_buffer_view());
    const auto adopt = [&](CUtexObject handle) { return unsafe_adopt<texture>(texels, handle); };
    CUSTODY_TRY_ASSIGN(const auto source_texture,
                       input_.read_index(4) == 3
                           ? release_and_adopt(texture::over(texels), adopt, call::tex_object_destroy)
                           : texture::over(texels));
    CUSTODY_TRY_ASSIGN(auto array, stream->allocate_array<word>(max_word_count));
    CUSTODY_TRY_ASSIGN(const auto destination_surface, surface::over(array));
    add_object(allocations_, modeled_memory::make_zeroed(array));
    return submit(
        [&](const work_queue& queue) {
            return queue.launch(kernels->blit, {1, 1}, source_texture, destination_surface);
        },
        make_copy_update(source.expected, {allocations_.back().expected.storage, 0, 1}));
}

result<void> program_interpreter::enqueue_callback() {
    CUSTODY_TRY_ASSIGN(const auto destination, pick_range(read_word_count()));
    const auto transform_words = [](std::span<word> words) {
        std::ranges::transform(words, words.begin(), [](word value) { return 3 * value + 1; });
    };
    return submit(
        [&](const work_queue& queue) {
            return destination.visit_host_accessible(
                [&](const auto& view) { return queue.call(uses{view}, transform_words); });
        },
        [=, expected = destination.expected] { transform_words(expected.get_words()); });
}

result<void> program_interpreter::apply_value_operations() {
    CUSTODY_TRY_ASSIGN(const auto* const stream, pick_stream());
    CUSTODY_TRY_ASSIGN(const auto range, pick_range(1));
    CUSTODY_TRY_ASSIGN(const auto view, range.get_kernel_view());
    const auto flag = view.at(0).value();
    std::vector batch{value_operation::write(flag, ++next_value_)};
    // If the model is out of date, the wait would never complete.
    if (is_model_valid_ && !input_.injects_fault)
        batch.insert(batch.begin(),
                     value_operation::wait(flag, condition::equal, range.expected.get_words()[0]));
    return map(stream->apply(batch), make_fill_update(range.expected, next_value_));
}

result<void> program_interpreter::migrate_managed() {
    CUSTODY_TRY_ASSIGN(const auto* const stream, pick_stream());
    CUSTODY_TRY_ASSIGN(const auto range, pick_range(read_word_count()));
    const location destination = input_.read_bool() ? location::host() : stream->device().value();
    return range.visit<memory_space::managed>([&](const auto& view) {
        return input_.read_bool() ? stream->prefetch(view, destination)
                                  : advise(view, advice::prefer_location, destination);
    });
}

result<void> program_interpreter::replay() {
    CUSTODY_TRY_ASSIGN(const auto* const stream, pick_stream());
    CUSTODY_TRY_ASSIGN(const auto* const entry, pick_object(graphs_));
    return map(stream->replay(entry->actual), [&] {
        for (const model_update& update : entry->model_updates) update();
    });
}

}  // namespace custody::fuzz
