// Compares custody with the fastest other way to do the same work on a GPU.
#include "benchmark_fixture.hpp"

#include <benchmark/benchmark.h>

#include <iostream>
#include <thread>

int main(int argc, char** argv) {
    std::thread{[] {}}.join();  // locks cost less in a process that has never had a second thread
    benchmark::Initialize(&argc, argv);
    const custody::bench::benchmark_fixture fixture{custody::driver::load().value()};
    std::cout << fixture.primary.device().value().name().value() << '\n';
    compare_launches(fixture);
    compare_transfers(fixture);
    compare_allocation(fixture);
    compare_other_operations(fixture);
    benchmark::RunSpecifiedBenchmarks();
    benchmark::ClearRegisteredBenchmarks();
}
