// Measures custody's own overhead, over a driver whose calls do nothing. Needs no GPU.
#include "benchmark_fixture.hpp"

#include <custody/mock/simulator.hpp>

#include <benchmark/benchmark.h>
#include <malloc.h>

#include <thread>

namespace custody::bench {
namespace {

/// A driver handler that forwards to the simulator until `is_stubbed` is set. After that, every call succeeds
/// without doing any work, and queries report that work is incomplete until it is waited for.
struct stubbable_driver {
    template <class Call, class... Arguments>
    CUresult operator()(Call tag, Arguments... arguments) {
        return is_stubbed ? call_stub(tag, arguments...) : call_simulator(tag, arguments...);
    }
    template <class Call, class... Arguments>
    [[gnu::noinline]] CUresult call_simulator(Call tag, Arguments... arguments) {
        return gpu.driver().unsafe_table()(tag, arguments...);
    }

    template <class Call, class... Arguments>
    static CUresult call_stub(Call /*tag*/, [[maybe_unused]] Arguments... arguments) {
        if constexpr (Call::id == call::ctx_get_id) *std::get<1>(std::tuple{arguments...}) = 1;
        if constexpr (Call::id == call::stream_create || Call::id == call::event_create ||
                      Call::id == call::mem_host_alloc || Call::id == call::mem_alloc_from_pool_async) {
            auto* const output_handle = std::get<0>(std::tuple{arguments...});
            *output_handle =
                std::bit_cast<std::remove_pointer_t<decltype(output_handle)>>(++last_handle << 32);
        }
        return Call::id == call::event_query || Call::id == call::stream_query ? CUDA_ERROR_NOT_READY
                                                                               : CUDA_SUCCESS;
    }

    static inline std::uintptr_t last_handle = 0;
    mock::simulator gpu;
    bool is_stubbed = false;
};

std::shared_ptr<benchmark_fixture> make_stubbed_fixture() {
    const auto handler = std::make_shared<stubbable_driver>();
    auto fixture = std::make_shared<benchmark_fixture>(driver::from_handler(handler));
    fixture->cuda.tune({.device_cache_bytes = 1024 * mebibyte, .copy_threads = 0});
    handler->is_stubbed = true;
    return fixture;
}

template <class Step>
void register_measurement(const std::string& name, Step step, int count = batch_size) {
    register_comparison(
        "alone/" + name,
        {{"custody", make_loop(count, [fixture = make_stubbed_fixture(), step] { step(*fixture); })}}, 2000,
        count);
}

void launch_once(const benchmark_fixture& fixture) {
    fixture.stream.launch(fixture.accumulate, {1, 32}, fixture.ones, fixture.twos, fixture.total).value();
}

/// Compares launches that cycle through `count` objects with launches that cycle through ten times as many.
/// `setup(fixture, count)` creates the objects and returns the launch function.
template <class Setup>
void measure_growth(const char* name, std::size_t count, Setup setup) {
    const auto make_variant = [&](std::size_t size) -> benchmark_variant {
        const auto fixture = make_stubbed_fixture();
        return {std::to_string(size), make_loop(batch_size, [fixture, index = std::make_shared<std::size_t>(),
                                                             step = setup(*fixture, size),
                                                             size] { step(*fixture, ++*index % size); })};
    };
    register_comparison(std::string{"growth/"} + name, {make_variant(count), make_variant(10 * count)}, 1000,
                        batch_size);
}

template <class Factory>
auto make_shared_vector(std::size_t count, Factory factory) {
    auto elements = std::make_shared<std::vector<decltype(factory(count))>>();
    for (std::size_t i = 0; i < count; ++i) elements->push_back(factory(i));
    return elements;
}

void measure_all_growth() {
    const auto launch_into = [](auto targets) {
        return [targets](const benchmark_fixture& fixture, std::size_t index) {
            fixture.stream.launch(fixture.accumulate, {1, 32}, fixture.ones, fixture.twos, (*targets)[index])
                .value();
        };
    };
    measure_growth("live_buffers", 100, [&](const benchmark_fixture& fixture, std::size_t count) {
        return launch_into(
            make_shared_vector(count, [&](std::size_t) { return fixture.stream.allocate<int>(32).value(); }));
    });
    measure_growth("views_of_one_buffer", 100, [&](const benchmark_fixture& fixture, std::size_t count) {
        auto parent = fixture.stream.allocate<int>(32 * count).value();
        return launch_into(
            make_shared_vector(count, [&](std::size_t i) { return parent.slice(32 * i, 32).value(); }));
    });
    for (const bool share_inputs : {false, true}) {
        measure_growth(
            share_inputs ? "streams_that_share_inputs" : "streams", 10,
            [=](const benchmark_fixture& setup_fixture, std::size_t count) {
                const auto stream_entries = make_shared_vector(count, [&](std::size_t) {
                    auto stream = setup_fixture.primary.make_stream().value();
                    const device_view<int> output = stream.allocate<int>(32).value();
                    return std::pair{std::move(stream), output};
                });
                return [=](const benchmark_fixture& fixture, std::size_t index) {
                    const auto& [stream, output] = (*stream_entries)[index];
                    (share_inputs
                         ? stream.launch(fixture.accumulate, {1, 32}, fixture.ones, fixture.twos, output)
                         : stream.launch(fixture.accumulate, {1, 32}, output, output, output))
                        .value();
                };
            });
    }
    measure_growth("past_operations", 100'000, [](const benchmark_fixture& setup_fixture, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) launch_once(setup_fixture);
        return [](const benchmark_fixture& fixture, std::size_t) { launch_once(fixture); };
    });
}

void measure_heap_growth(benchmark::State& state) {
    const auto fixture = make_stubbed_fixture();
    launch_once(*fixture);
    const std::size_t before = mallinfo2().uordblks;
    while (state.KeepRunning()) launch_once(*fixture);
    const std::size_t after = mallinfo2().uordblks;
    state.counters["heap_growth"] = static_cast<double>(after) - static_cast<double>(before);
}

}  // namespace
}  // namespace custody::bench

int main(int argc, char** argv) {
    using custody::bench::benchmark_fixture;
    using custody::bench::register_measurement;
    std::thread{[] {}}.join();  // locks cost less in a process that has never had a second thread
    benchmark::Initialize(&argc, argv);
    register_measurement("launch",
                         [](const benchmark_fixture& fixture) { custody::bench::launch_once(fixture); });
    register_measurement("launch_on_two_streams", [](const benchmark_fixture& fixture) {
        custody::bench::launch_once(fixture);
        fixture.second_stream.launch(fixture.accumulate, {1, 32}, fixture.ones, fixture.twos, fixture.total)
            .value();
    });
    register_measurement("copy", [](const benchmark_fixture& fixture) {
        fixture.stream.copy(fixture.ones, fixture.total).value();
    });
    register_measurement(
        "fill", [](const benchmark_fixture& fixture) { fixture.stream.fill(fixture.total, 0).value(); });
    register_measurement("allocate", [](const benchmark_fixture& fixture) {
        fixture.stream.allocate_uninitialized<char>(4096).value();
    });
    register_measurement("allocate_never_recurs", [](const benchmark_fixture& fixture) {
        static std::size_t bytes = 0;
        fixture.stream.allocate_uninitialized<char>(++bytes).value();
    });
    register_measurement("allocate_pinned", [](const benchmark_fixture& fixture) {
        fixture.primary.allocate_host_uninitialized<char>(4096).value();
    });
    custody::bench::measure_all_growth();
    benchmark::RegisterBenchmark("launch_heap_growth", custody::bench::measure_heap_growth)
        ->Iterations(100'000'000);
    benchmark::RunSpecifiedBenchmarks();
    benchmark::ClearRegisteredBenchmarks();
}
