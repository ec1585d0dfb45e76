// Divergence, scheduling and synchronization among the threads of one block.
#include "interpreter/kernel_fixtures.hpp"

#include <array>

namespace custody::testing {
namespace {

/// Returns `get_value(tid)` for each `tid` in [0, `thread_count`).
template <class Function>
std::vector<int> generate_per_thread(int thread_count, Function get_value) {
    std::vector<int> values;
    values.reserve(static_cast<std::size_t>(thread_count));
    for (int tid = 0; tid < thread_count; ++tid) values.push_back(get_value(tid));
    return values;
}

}  // namespace

TEST_CASE_METHOD(kernel_body_fixture, "__shfl_xor_sync exchanges values between lanes in divergent branches",
                 "[interpreter][sync]") {
    const std::string body = R"(
        if (tid % 2) out[tid] = __shfl_xor_sync(~0U, tid * 10, 1);
        else out[tid] = -__shfl_xor_sync(~0U, tid + 100, 1);)";
    CHECK(run_kernel(body, {1, 32}, 32) ==
          generate_per_thread(32, [](int tid) { return tid % 2 != 0 ? tid + 99 : -10 * (tid + 1); }));
}

TEST_CASE_METHOD(kernel_body_fixture,
                 "warp collectives run on a partial mask after the other lanes have exited",
                 "[interpreter][sync]") {
    const std::string body = R"(
        if (tid >= 20) return;
        const unsigned peer_mask = __match_any_sync(0xfffff, tid % 3);
        out[tid] = __reduce_add_sync(peer_mask, tid) + 1000 * __popc(__ballot_sync(0xfffff, tid > 16)) +
                   10000 * __shfl_up_sync(0xfffff, tid, 2, 4);)";
    const auto expected = generate_per_thread(20, [](int tid) {
        return std::array{63, 70, 57}[static_cast<std::size_t>(tid % 3)] + 3000 +
               10000 * (tid % 4 < 2 ? tid : tid - 2);
    });
    CHECK(run_kernel(body, {1, 32}, 20) == expected);
}

TEST_CASE_METHOD(simulated_kernel_fixture,
                 "__shfl_down_sync returns a poison value if the source lane is inactive",
                 "[interpreter][sync][simulator]") {
    const auto shuffle_kernel = require_value(
        compile_and_load("__global__ void run(int* out) { out[threadIdx.x] = __shfl_down_sync(~0U, 1, 1); }")
            .kernel<void(int*)>("run"));
    require_value(stream.launch(shuffle_kernel, {1, 32}, output));
    require_value(stream.launch(shuffle_kernel, {1, 2}, output));
    CHECK(require_value(stream.download(require_value(require_value(output.slice(0, 2)).as<unsigned>()))) ==
          std::vector{1U, 0xcdcdcdcd});
}

TEST_CASE_METHOD(kernel_body_fixture, "barrier reductions exclude threads that have exited",
                 "[interpreter][sync]") {
    const std::string body = R"(
        if (tid >= 64) return;
        out[tid] = __syncthreads_count(tid % 4 == 0) + 100 * !!__syncthreads_or(tid == 63) +
                   1000 * !!__syncthreads_and(tid < 63);)";
    CHECK(run_kernel(body, {1, 96}, 64) == std::vector(64, 116));
}

TEST_CASE_METHOD(kernel_body_fixture, "a named barrier orders a producer warp before a consumer warp",
                 "[interpreter][sync]") {
    const std::string body = R"(
        __shared__ int tile[32];
        if (tid < 32) { asm volatile("bar.sync 1, 64;" ::: "memory"); out[tid] = tile[31 - tid]; }
        else if (tid < 64) { tile[tid - 32] = tid; asm volatile("bar.arrive 1, 64;" ::: "memory"); })";
    CHECK(run_kernel(body, {1, 96}, 32) == generate_per_thread(32, [](int tid) { return 63 - tid; }));
}

TEST_CASE_METHOD(kernel_body_fixture, "a spin lock in shared memory makes progress without a race finding",
                 "[interpreter][sync]") {
    const std::string body = R"(
        __shared__ int lock, total;
        if (tid == 0) lock = total = 0;
        __syncthreads();
        while (atomicCAS(&lock, 0, 1) != 0) {}
        __threadfence_block();
        total += tid;
        __threadfence_block();
        atomicExch(&lock, 0);
        __syncthreads();
        if (tid == 0) *out = total;)";
    CHECK(run_kernel(body, {1, 64}, 1) == std::vector{2016});
}

TEST_CASE_METHOD(kernel_body_fixture, "a compare-and-swap loop in shared memory causes no race finding",
                 "[interpreter][sync]") {
    const std::string body = R"(
        __shared__ int product;
        if (tid == 0) product = 1;
        __syncthreads();
        for (int expected = product, previous;
             (previous = atomicCAS(&product, expected, expected * (tid % 8 == 0 ? 2 : 1))) != expected;)
            expected = previous;
        __syncthreads();
        if (tid == 0) *out = product;)";
    CHECK(run_kernel(body, {1, 64}, 1) == std::vector{256});
}

TEST_CASE_METHOD(kernel_body_fixture,
                 "divergent lanes keep their values when they are preempted within an instruction",
                 "[interpreter][kernel]") {
    const std::string body = R"(
        volatile short short_value[1] = {0};
        volatile char char_value[1] = {0};
        if (tid % 2 == 0) {
            for (int i = 0; i < 300; ++i) short_value[0] = short_value[0] + tid + atomicAdd(out + 8, 0);
        } else {
            for (int i = 0; i < 300 + tid; ++i) char_value[0] = char_value[0] ^ (tid + atomicOr(out + 8, 0));
        }
        out[tid] = short_value[0] + char_value[0];)";
    CHECK(run_kernel(body, {1, 8}, 9) == std::vector{0, 1, 600, 3, 1200, 5, 1800, 7, 0});
}

}  // namespace custody::testing
