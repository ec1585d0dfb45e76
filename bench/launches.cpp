#include "baselines.hpp"
#include "benchmark_fixture.hpp"

#include <thread>

namespace custody::bench {
namespace {

/// Launches `accumulate` with cuLaunchKernel. The argument addresses are computed once.
class raw_launcher {
public:
    raw_launcher(const benchmark_fixture& fixture, const device_view<int>& total)
        : function_(fixture.accumulate.unsafe_handle()),
          addresses_{fixture.ones.unsafe_handle(), fixture.twos.unsafe_handle(), total.unsafe_handle()} {}

    void operator()(CUstream stream) const {
        auto values = addresses_;
        std::array<void*, 3> arguments{values.data(), &values[1], &values[2]};
        require_success(cuLaunchKernel(function_, 1, 1, 1, 32, 1, 1, 0, stream, arguments.data(), nullptr));
    }

private:
    CUfunction function_;
    std::array<CUdeviceptr, 3> addresses_;
};

void compare_one_stream(const benchmark_fixture& fixture) {
    CUstream raw_stream = fixture.stream.unsafe_handle();
    const auto verify_total = [&fixture] { fixture.verify_and_reset_total(batch_size); };
    const auto bind_arguments = [&](auto launch) {
        return [&fixture, launch, raw_stream] {
            launch(raw_stream, fixture.ones.unsafe_handle(), fixture.twos.unsafe_handle(),
                   fixture.total.unsafe_handle(), batch_size);
        };
    };
    register_comparison(
        "launch",
        {fixture.make_baseline("raw",
                               make_loop(batch_size, [raw = raw_launcher{fixture, fixture.total},
                                                      raw_stream] { raw(raw_stream); }),
                               verify_total),
         fixture.make_baseline("runtime", bind_arguments(launch_with_runtime), verify_total),
         fixture.make_baseline("cccl", bind_arguments(launch_with_cccl), verify_total),
         {"custody",
          make_loop(batch_size,
                    [&fixture] {
                        fixture.stream
                            .launch(fixture.accumulate, {1, 32}, fixture.ones, fixture.twos, fixture.total)
                            .value();
                    }),
          verify_total}},
        600, batch_size);

    const auto arguments = std::make_shared<std::vector<kernel_argument>>(
        std::vector<kernel_argument>{fixture.ones, fixture.twos, fixture.total});
    fixture.compare_with_raw(
        "launch_dynamic", 200, batch_size,
        [raw = raw_launcher{fixture, fixture.total}, raw_stream] { raw(raw_stream); },
        [&fixture, arguments] {
            fixture.stream.launch_dynamic(fixture.accumulate, {1, 32}, *arguments).value();
        },
        verify_total);
}

void compare_graph(const benchmark_fixture& fixture, int kernel_count, int replay_count) {
    const auto record = [&fixture, kernel_count] {
        const auto recorded_commands = fixture.primary.make_recording().value();
        for (int i = 0; i < kernel_count; ++i)
            recorded_commands.launch(fixture.accumulate, {1, 32}, fixture.ones, fixture.twos, fixture.total)
                .value();
        return recorded_commands.finish().value();
    };
    CUstream raw_stream = fixture.stream.unsafe_handle();
    const auto capture = [raw = raw_launcher{fixture, fixture.total}, raw_stream, kernel_count] {
        CUgraph captured = nullptr;
        CUgraphExec executable = nullptr;
        require_success(cuStreamBeginCapture(raw_stream, CU_STREAM_CAPTURE_MODE_RELAXED));
        for (int i = 0; i < kernel_count; ++i) raw(raw_stream);
        require_success(cuStreamEndCapture(raw_stream, &captured));
        require_success(cuGraphInstantiate(&executable, captured, 0));
        require_success(cuGraphDestroy(captured));
        return executable;
    };
    const auto graphs = std::make_shared<std::array<graph, 2>>(std::array{record(), record()});
    fixture.stream
        .unsafe_scope(
            uses{},
            [&](CUstream) { (*graphs)[0] = unsafe_adopt(fixture.primary, capture(), uses{}).value(); })
        .value();
    const std::string name_suffix = '/' + std::to_string(kernel_count);
    fixture.compare_with_raw(
        "graph_replay" + name_suffix, 300, replay_count,
        [raw = (*graphs)[0].unsafe_handle(), raw_stream] { require_success(cuGraphLaunch(raw, raw_stream)); },
        [&fixture, graphs] { fixture.stream.replay((*graphs)[1]).value(); },
        [&fixture, kernel_count, replay_count] {
            fixture.verify_and_reset_total(kernel_count * replay_count);
        });
    fixture.compare_with_raw(
        "graph_record" + name_suffix, 30, 1, [capture] { require_success(cuGraphExecDestroy(capture())); },
        record);
}

void compare_two_streams(const benchmark_fixture& fixture) {
    // Use a separate fixture, because a buffer that two streams have used is tracked as shared from then on.
    const auto local_fixture = std::make_shared<benchmark_fixture>(fixture.cuda);
    const auto events = std::make_shared<std::array<event, 2>>(
        std::array{fixture.primary.make_event({.timing = false}).value(),
                   fixture.primary.make_event({.timing = false}).value()});
    const std::array streams{local_fixture->stream.unsafe_handle(),
                             local_fixture->second_stream.unsafe_handle()};
    const std::array raw_events{(*events)[0].unsafe_handle(), (*events)[1].unsafe_handle()};
    fixture.compare_with_raw(
        "two_streams", 400, batch_size / 4,
        [raw = raw_launcher{*local_fixture, local_fixture->total}, events, streams, raw_events] {
            for (const std::size_t index : {0U, 1U}) {
                require_success(cuStreamWaitEvent(streams[index], raw_events[1 - index], 0));
                raw(streams[index]);
                require_success(cuEventRecord(raw_events[index], streams[index]));
            }
        },
        [local_fixture] {
            for (const stream* current_stream : {&local_fixture->stream, &local_fixture->second_stream})
                current_stream
                    ->launch(local_fixture->accumulate, {1, 32}, local_fixture->ones, local_fixture->twos,
                             local_fixture->total)
                    .value();
        },
        [local_fixture] { local_fixture->verify_and_reset_total(batch_size / 2); });
}

void compare_threads(const benchmark_fixture& fixture, std::size_t thread_count) {
    constexpr int launch_count = 800;
    const auto thread_fixtures = std::make_shared<std::vector<benchmark_fixture>>();
    for (std::size_t i = 0; i < thread_count; ++i) thread_fixtures->emplace_back(fixture.cuda);
    const auto run_per_thread = [thread_fixtures](auto work) {
        return [thread_fixtures, work] {
            std::vector<std::jthread> threads;
            for (const benchmark_fixture& thread_fixture : *thread_fixtures)
                threads.emplace_back(work, std::cref(thread_fixture));
        };
    };
    fixture.compare_with_raw(
        "threads/" + std::to_string(thread_count), 41, 1,
        run_per_thread([](const benchmark_fixture& thread_fixture) {
            require_success(cuCtxSetCurrent(thread_fixture.primary.unsafe_handle()));
            make_loop(launch_count,
                      [raw = raw_launcher{thread_fixture, thread_fixture.total},
                       raw_stream = thread_fixture.stream.unsafe_handle()] { raw(raw_stream); })();
        }),
        run_per_thread([](const benchmark_fixture& thread_fixture) {
            make_loop(launch_count, [&] {
                thread_fixture.stream
                    .launch(thread_fixture.accumulate, {1, 32}, thread_fixture.ones, thread_fixture.twos,
                            thread_fixture.total)
                    .value();
            })();
        }),
        [thread_fixtures] {
            for (const benchmark_fixture& thread_fixture : *thread_fixtures)
                thread_fixture.verify_and_reset_total(launch_count);
        });
}

}  // namespace

void launch_increment_raw(const benchmark_fixture& fixture, CUdeviceptr values, std::size_t count,
                          CUstream stream) {
    void* argument = &values;
    require_success(cuLaunchKernel(fixture.increment.unsafe_handle(), static_cast<unsigned>(count / 256), 1,
                                   1, 256, 1, 1, 0, stream, &argument, nullptr));
}

void compare_launches(const benchmark_fixture& fixture) {
    compare_one_stream(fixture);
    compare_graph(fixture, 1, batch_size);
    compare_graph(fixture, 100, 10);
    compare_two_streams(fixture);
    compare_threads(fixture, 1);
    compare_threads(fixture, 8);
}

}  // namespace custody::bench
