#include "baselines.hpp"
#include "benchmark_fixture.hpp"

#include <algorithm>
#include <numeric>

namespace custody::bench {
namespace {

std::vector<int> make_sequence(std::size_t bytes) {
    std::vector<int> values(bytes / sizeof(int));
    std::iota(values.begin(), values.end(), 1);
    return values;
}

/// With `operation_count` above 1, measures only the host's cost to enqueue each copy. With 1, also waits for
/// the copy to complete.
void compare_tracked_copies(const benchmark_fixture& fixture, std::size_t side_length, int round_count,
                            int operation_count) {
    const std::vector<int> values = make_sequence(side_length * side_length * sizeof(int));
    const std::size_t bytes = values.size() * sizeof(int);
    const device_view<int> source = fixture.stream.upload(values).value();
    const device_view<int> destination = fixture.stream.allocate<int>(values.size()).value();
    const host_view<int> pinned = fixture.primary.pin(std::vector{values}).value();
    const device_view<int, 2> padded = fixture.stream.allocate<int, 2>({side_length + 1, side_length})
                                           .value()
                                           .slice({1, 0}, {side_length, side_length})
                                           .value();
    const device_view<int, 2> packed = pitched(source, extent{side_length, side_length}).value();
    CUstream raw_stream = fixture.stream.unsafe_handle();

    const auto compare_copy = [&](const char* name, auto raw, auto source_view, auto destination_view) {
        const bool synchronizes = operation_count == 1;
        fixture.compare_with_raw(
            name + ('/' + format_size(bytes)), round_count, operation_count,
            [=] {
                require_success(raw());
                require_success(synchronizes ? cuStreamSynchronize(raw_stream) : CUDA_SUCCESS);
            },
            [=, &fixture] {
                fixture.stream.copy(source_view, destination_view).value();
                (synchronizes ? fixture.stream.synchronize() : success()).value();
            },
            [=, &fixture] {
                verify_result(fixture.stream.download(destination_view).value() == values, name);
                fixture.stream.fill(destination_view, 0).value();
                fixture.stream.synchronize().value();
            });
    };
    const CUdeviceptr source_address = source.unsafe_handle();
    const CUdeviceptr destination_address = destination.unsafe_handle();
    void* const host = std::bit_cast<void*>(pinned.unsafe_handle());
    compare_copy(
        "device_copy",
        [=] { return cuMemcpyDtoDAsync(destination_address, source_address, bytes, raw_stream); }, source,
        destination);
    compare_copy(
        "pinned_upload", [=] { return cuMemcpyHtoDAsync(destination_address, host, bytes, raw_stream); },
        pinned, destination);
    compare_copy(
        "pinned_download", [=] { return cuMemcpyDtoHAsync(host, source_address, bytes, raw_stream); }, source,
        pinned);
    compare_copy(
        "pitched_copy",
        [=, start = padded.unsafe_handle(), pitch = padded.row_pitch()] {
            CUDA_MEMCPY2D descriptor{};
            descriptor.srcMemoryType = descriptor.dstMemoryType = CU_MEMORYTYPE_DEVICE;
            descriptor.srcDevice = source_address;
            descriptor.dstDevice = start;
            descriptor.srcPitch = descriptor.WidthInBytes = side_length * sizeof(int);
            descriptor.dstPitch = pitch;
            descriptor.Height = side_length;
            return cuMemcpy2DAsync(&descriptor, raw_stream);
        },
        packed, padded);
}

/// Compares copies to and from pageable memory. The baselines are an asynchronous copy followed by a stream
/// synchronization, and the synchronous copy call with a wait for its completion.
void compare_pageable_copies(const benchmark_fixture& fixture, std::size_t bytes, int round_count) {
    const auto values = std::make_shared<const std::vector<int>>(make_sequence(bytes));
    const auto host = std::make_shared<std::vector<int>>(values->size());
    const device_view<int> data = fixture.stream.allocate<int>(values->size()).value();
    const CUdeviceptr address = data.unsafe_handle();
    CUstream raw_stream = fixture.stream.unsafe_handle();
    const auto check_host = [=] {
        verify_result(*host == *values, "the copied values match the source");
        std::ranges::fill(*host, 0);
    };
    const auto check_device = [=, &fixture] {
        fixture.stream.copy(data, *host).value();
        check_host();
        fixture.stream.fill(data, 0).value();
        fixture.stream.synchronize().value();
    };
    register_comparison(
        "upload/" + format_size(bytes),
        {fixture.make_baseline(
             "async",
             [=] {
                 require_success(cuMemcpyHtoDAsync(address, values->data(), bytes, raw_stream));
                 require_success(cuStreamSynchronize(raw_stream));
             },
             check_device),
         fixture.make_baseline(
             "sync",
             [=] {
                 require_success(cuMemcpyHtoD(address, values->data(), bytes));
                 require_success(cuStreamSynchronize(nullptr));
             },
             check_device),
         {"custody", [=, &fixture] { fixture.stream.copy(*values, data).value(); }, check_device}},
        round_count);

    const device_view<int> filled = fixture.stream.upload(*values).value();
    const CUdeviceptr source_address = filled.unsafe_handle();
    register_comparison(
        "download/" + format_size(bytes),
        {fixture.make_baseline(
             "async",
             [=] {
                 require_success(cuMemcpyDtoHAsync(host->data(), source_address, bytes, raw_stream));
                 require_success(cuStreamSynchronize(raw_stream));
             },
             check_host),
         fixture.make_baseline(
             "sync", [=] { require_success(cuMemcpyDtoH(host->data(), source_address, bytes)); }, check_host),
         {"custody", [=, &fixture] { fixture.stream.copy(filled, *host).value(); }, check_host}},
        round_count);
}

/// Compares the first upload in a context. The resources that speed up later copies belong to the context, so
/// each round creates a new one.
void compare_first_copy(const benchmark_fixture& fixture, std::size_t bytes) {
    struct round_state {
        custody::stream stream;
        buffer<int> data;
    };
    const auto values = std::make_shared<const std::vector<int>>(make_sequence(bytes));
    const auto round = std::make_shared<std::optional<round_state>>();
    const auto setup = [=, &fixture] {
        auto stream = context::create(fixture.cuda).value().make_stream().value();
        auto data = stream.allocate<int>(values->size()).value();
        stream.synchronize().value();
        round->emplace(round_state{std::move(stream), std::move(data)});
    };
    const auto teardown = [=] {
        verify_result((*round)->stream.download((*round)->data.at(values->size() - 1).value()).value() ==
                          values->back(),
                      "the last uploaded value matches the source");
        round->reset();
    };
    const auto raw = [=] {
        CUstream raw_stream = (*round)->stream.unsafe_handle();
        require_success(cuMemcpyHtoDAsync((*round)->data.unsafe_handle(), values->data(), bytes, raw_stream));
        require_success(cuStreamSynchronize(raw_stream));
    };
    register_comparison(
        "first_upload/" + format_size(bytes),
        {{"raw", raw, teardown, setup},
         {"custody", [=] { (*round)->stream.copy(*values, (*round)->data).value(); }, teardown, setup}},
        15);
}

void compare_end_to_end(const benchmark_fixture& fixture) {
    constexpr std::size_t bytes = 256 * mebibyte;
    const auto values = std::make_shared<const std::vector<int>>(make_sequence(bytes));
    const auto host = std::make_shared<std::vector<int>>(values->size());
    const auto check = [=] {
        verify_result(
            std::ranges::equal(*host, *values, [](int actual, int input) { return actual == input + 1; }),
            "every value is incremented");
        std::ranges::fill(*host, 0);
    };
    const auto with_cccl = [=, &fixture, raw_stream = fixture.stream.unsafe_handle()] {
        void* const memory = allocate_with_cccl(raw_stream, bytes, false);
        const auto address = std::bit_cast<CUdeviceptr>(memory);
        require_success(cuMemcpyHtoDAsync(address, values->data(), bytes, raw_stream));
        launch_increment_raw(fixture, address, values->size(), raw_stream);
        require_success(cuMemcpyDtoHAsync(host->data(), address, bytes, raw_stream));
        free_with_cccl(raw_stream, memory, bytes, false);
        require_success(cuStreamSynchronize(raw_stream));
    };
    const auto with_custody = [=, &fixture] {
        auto data = fixture.stream.upload(*values).value();
        fixture.stream.launch(fixture.increment, cover(data.size(), 256), data).value();
        fixture.stream.copy(data, *host).value();
    };
    register_comparison("end_to_end",
                        {fixture.make_baseline("cccl", with_cccl, check), {"custody", with_custody, check}},
                        11);
}

/// Uploads each chunk, runs a kernel on it and downloads it. The raw versions use either one stream per step,
/// ordered by events, or one stream per slot.
class pipeline {
public:
    pipeline(const benchmark_fixture& fixture, std::size_t chunk_bytes)
        : fixture_(fixture), chunk_size_(chunk_bytes / sizeof(int)) {
        for (std::size_t i = 0; i < slots_.size(); ++i)
            slots_[i] = fixture.stream.allocate<int>(chunk_size_).value();
        for (int i = 0; i < 3; ++i) streams_.push_back(fixture.primary.make_stream().value());
        for (std::size_t i = 0; i < 3 * slots_.size(); ++i)
            events_.push_back(fixture.primary.make_event({.timing = false}).value());
        fixture.stream.fill(input_, 41).value();
    }

    void run_raw(bool has_stream_per_step) const {
        for (std::size_t index = 0; index < chunk_count; ++index) {
            const std::size_t slot = index % (has_stream_per_step ? slots_.size() : 3);
            const CUdeviceptr data = slots_[slot].unsafe_handle();
            const std::size_t bytes = chunk_size_ * sizeof(int);
            for (std::size_t step = 0; step < 3; ++step) {
                CUstream raw_stream = streams_[has_stream_per_step ? step : slot].unsafe_handle();
                if (has_stream_per_step)
                    require_success(
                        cuStreamWaitEvent(raw_stream, events_[3 * slot + (step + 2) % 3].unsafe_handle(), 0));
                if (step == 0)
                    require_success(
                        cuMemcpyAsync(data, input_.unsafe_handle() + index * bytes, bytes, raw_stream));
                if (step == 1) launch_increment_raw(fixture_, data, chunk_size_, raw_stream);
                if (step == 2)
                    require_success(
                        cuMemcpyAsync(output_.unsafe_handle() + index * bytes, data, bytes, raw_stream));
                if (has_stream_per_step)
                    require_success(cuEventRecord(events_[3 * slot + step].unsafe_handle(), raw_stream));
            }
        }
        require_success(cuCtxSynchronize());
    }

    void run_with_custody() {
        for (std::size_t index = 0; index < chunk_count; ++index) {
            buffer<int>& slot = slots_[index % slots_.size()];
            streams_[0].copy(input_.slice(index * chunk_size_, chunk_size_).value(), slot).value();
            streams_[1].launch(fixture_.increment, cover(chunk_size_, 256), slot).value();
            streams_[2].copy(slot, output_.slice(index * chunk_size_, chunk_size_).value()).value();
        }
        output_.read().value();
    }

    void verify_and_reset() {
        const auto actual = output_.write().value();
        verify_result(std::ranges::all_of(actual, [](int value) { return value == 42; }),
                      "the pipeline increments every value");
        std::ranges::fill(actual, 0);
    }

private:
    static constexpr std::size_t chunk_count = 64;

    const benchmark_fixture& fixture_;
    std::size_t chunk_size_;
    host_buffer<int> input_ = fixture_.primary.allocate_host<int>(chunk_count * chunk_size_).value();
    host_buffer<int> output_ = fixture_.primary.allocate_host<int>(chunk_count * chunk_size_).value();
    std::array<buffer<int>, 4> slots_;
    std::vector<stream> streams_;
    std::vector<event> events_;
};

void compare_pipeline(const benchmark_fixture& fixture, std::size_t chunk_bytes) {
    const auto work = std::make_shared<pipeline>(fixture, chunk_bytes);
    const auto check = [work] { work->verify_and_reset(); };
    register_comparison("pipeline/" + format_size(chunk_bytes),
                        {fixture.make_baseline(
                             "events", [work] { work->run_raw(true); }, check),
                         fixture.make_baseline(
                             "slots", [work] { work->run_raw(false); }, check),
                         {"custody", [work] { work->run_with_custody(); }, check}},
                        21);
}

}  // namespace

void compare_transfers(const benchmark_fixture& fixture) {
    compare_tracked_copies(fixture, 32, 300, batch_size);
    compare_tracked_copies(fixture, 2048, 21, 1);
    for (const std::size_t bytes : {std::size_t{4}, 4 * kibibyte, 100 * kibibyte})
        compare_pageable_copies(fixture, bytes, 1001);
    for (const std::size_t bytes : {1U, 2U, 5U, 16U}) compare_pageable_copies(fixture, bytes * mebibyte, 61);
    for (const std::size_t bytes : {64U, 200U}) compare_pageable_copies(fixture, bytes * mebibyte, 15);
    compare_pageable_copies(fixture, 1024 * mebibyte, 3);
    for (const std::size_t bytes : {std::size_t{4}, 16 * mebibyte, 256 * mebibyte})
        compare_first_copy(fixture, bytes);
    compare_end_to_end(fixture);
    compare_pipeline(fixture, 256 * kibibyte);
    compare_pipeline(fixture, mebibyte);
    compare_pipeline(fixture, 4 * mebibyte);
}

}  // namespace custody::bench
