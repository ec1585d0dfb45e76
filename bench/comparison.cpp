#include "comparison.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>

namespace custody::bench {
namespace {

double get_quantile(std::vector<double> values, double fraction) {
    std::ranges::sort(values);
    return values[static_cast<std::size_t>(fraction * static_cast<double>(values.size()))];
}

double time_round_ns(const benchmark_variant& variant) {
    variant.setup();
    const auto start = std::chrono::steady_clock::now();
    variant.run();
    const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
    variant.teardown();
    return elapsed.count();
}

}  // namespace

void register_comparison(const std::string& name, std::vector<benchmark_variant> variants, int round_count,
                         int operations_per_round) {
    const auto measure = [variants = std::move(variants), operations_per_round](benchmark::State& state) {
        std::vector<std::vector<double>> times(variants.size());
        std::ranges::for_each(variants, time_round_ns);  // warm-up round
        for (std::size_t round = 0; state.KeepRunning(); ++round) {
            for (std::size_t offset = 0; offset < variants.size(); ++offset) {
                const std::size_t index = (round + offset) % variants.size();
                times[index].push_back(time_round_ns(variants[index]) / operations_per_round);
            }
        }
        for (std::size_t i = 0; i < variants.size(); ++i)
            state.counters[variants[i].name] = get_quantile(times[i], 0.5);
        if (variants.size() == 1) return;

        const auto fastest_baseline = std::min_element(
            times.begin(), times.end() - 1,
            [](const auto& a, const auto& b) { return get_quantile(a, 0.5) < get_quantile(b, 0.5); });
        std::vector<double> ratios(fastest_baseline->size());
        std::ranges::transform(times.back(), *fastest_baseline, ratios.begin(), std::divides{});
        std::array<char, 64> label{};
        std::snprintf(label.data(), label.size(), "ratio %.3f (%.3f to %.3f)", get_quantile(ratios, 0.5),
                      get_quantile(ratios, 0.25), get_quantile(ratios, 0.75));
        state.SetLabel(label.data());
    };
    benchmark::RegisterBenchmark(name.c_str(), measure)
        ->Iterations(round_count)
        ->Unit(benchmark::kMillisecond);
}

void verify_result(bool condition, const char* expectation) {
    if (condition) return;
    std::fprintf(stderr, "benchmark verification failed: %s\n", expectation);
    std::abort();
}

}  // namespace custody::bench
