// The helpers that search a program's error paths: the fault sweep and the fuzzing helper.
#include "simulator/driver_api_fixture.hpp"

#include <custody/mock/fuzz.hpp>

namespace custody::testing::raw {
namespace {

/// Loads and unloads a module. If `has_leak`, it leaks the context when the load returns
/// CUDA_ERROR_NO_BINARY_FOR_GPU.
void run_module_program(const driver& simulated_driver, bool has_leak) {
    const driver_table& cuda = simulated_driver.unsafe_table();
    CUcontext context = nullptr;
    CUmodule module = nullptr;
    if (cuda(call::ctx_create, &context, 0, 0) != CUDA_SUCCESS) return;
    const CUresult status = cuda(call::module_load_data, &module, ptx_header.c_str(), 0, nullptr, nullptr);
    if (has_leak && status == CUDA_ERROR_NO_BINARY_FOR_GPU) return;
    if (status == CUDA_SUCCESS) static_cast<void>(cuda(call::module_unload, module));
    static_cast<void>(cuda(call::ctx_destroy, context));
}

/// Calls cuMemPoolCreate with a location that the simulator does not model, but only after a call has failed.
void run_unmodeled_fallback(const driver& simulated_driver) {
    const driver_table& cuda = simulated_driver.unsafe_table();
    int device_count = 0;
    if (cuda(call::device_get_count, &device_count) == CUDA_SUCCESS) return;
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_HOST_NUMA;
    CUmemoryPool pool = nullptr;
    CHECK(cuda(call::mem_pool_create, &pool, &properties) != CUDA_SUCCESS);
}

/// Leaks a graph if its second call fails and `payload` starts with 42.
void run_leaking_fuzz_target(mock::simulator& gpu, std::span<const std::uint8_t> payload) {
    const driver_table& cuda = gpu.driver().unsafe_table();
    CUgraph graph = nullptr;
    int device_count = 0;
    if (cuda(call::graph_create, &graph, 0) != CUDA_SUCCESS) return;
    if (cuda(call::device_get_count, &device_count) != CUDA_SUCCESS && !payload.empty() && payload[0] == 42)
        return;
    static_cast<void>(cuda(call::graph_destroy, graph));
}

constexpr std::array<std::uint8_t, 9> leaking_fuzz_input{2, 1, 1, 0, 1, 1, 0, 0, 42};

}  // namespace

TEST_CASE("mock::fail_each_call reports nothing for a correct program", "[simulator][error]") {
    CHECK(mock::fail_each_call([](const driver& cuda) { run_module_program(cuda, false); }).empty());
}

TEST_CASE("mock::fail_each_call injects each status that a call can return", "[simulator][error]") {
    const findings reported =
        mock::fail_each_call([](const driver& cuda) { run_module_program(cuda, true); });
    REQUIRE(reported.size() == 1);
    CHECK(reported[0].text ==
          contains_substring{R"(after fail({"", 1, fault::once, CUDA_ERROR_NO_BINARY_FOR_GPU}))"});
}

TEST_CASE("mock::fail_each_call reports a sweep that max_calls truncates", "[simulator][error]") {
    const auto run_sweep = [](std::size_t max_calls) {
        return mock::fail_each_call([](const driver& cuda) { run_module_program(cuda, false); },
                                    {.max_calls = max_calls});
    };
    CHECK(run_sweep(4).empty());
    CHECK(run_sweep(3).at(0) == finding_kind::incomplete);
}

TEST_CASE("mock::fail_each_call ignores an unmodeled call on an error path", "[simulator][error]") {
    CHECK(mock::fail_each_call(run_unmodeled_fallback).empty());
}

TEST_CASE("mock::run_fuzz_case decodes a schedule, a fault and a payload from its input",
          "[simulator][error]") {
    const findings reported = mock::run_fuzz_case(leaking_fuzz_input, run_leaking_fuzz_target);
    REQUIRE(reported.size() == 1);
    CHECK(reported[0].text ==
          contains_substring{"with schedule::random and seed 257\n  after fail_call(1, fault::once)"});
}

TEST_CASE("mock::fuzz accepts a truncated input", "[simulator][error]") {
    for (std::size_t size = 0; size < leaking_fuzz_input.size(); ++size)
        CHECK(mock::fuzz(leaking_fuzz_input.data(), size, run_leaking_fuzz_target) == 0);
}

TEST_CASE("mock::run_fuzz_case ignores an unmodeled call on an error path", "[simulator][error]") {
    const std::array<std::uint8_t, 5> fail_first_call{0, 0, 0, 0, 1};
    const auto run_target = [](mock::simulator& gpu, auto) { run_unmodeled_fallback(gpu.driver()); };
    CHECK(mock::run_fuzz_case(fail_first_call, run_target).empty());
}

}  // namespace custody::testing::raw
