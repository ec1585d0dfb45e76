#pragma once

#include <functional>
#include <string>
#include <vector>

namespace custody::bench {

/// One implementation of the measured work: custody, or a baseline that it is compared with.
struct benchmark_variant {
    std::string name;
    /// Runs one round of the work. Only this is timed.
    std::function<void()> run;
    /// Runs after each round.
    std::function<void()> teardown = [] {};
    /// Runs before each round.
    std::function<void()> setup = [] {};
};

/// Registers a benchmark that runs `variants` round-robin for `round_count` rounds, so that noise affects
/// them equally. Reports each variant's median time per operation in nanoseconds. The label is the ratio of
/// the last variant's time to that of the fastest other variant: the median over the rounds, and the
/// quartiles.
void register_comparison(const std::string& name, std::vector<benchmark_variant> variants, int round_count,
                         int operations_per_round = 1);

/// Prints `expectation` and aborts unless `condition` holds.
void verify_result(bool condition, const char* expectation);

}  // namespace custody::bench
