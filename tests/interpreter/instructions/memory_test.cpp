// Generic addressing, dynamic allocation, atomics and asynchronous copies.
#include "interpreter/kernel_fixtures.hpp"

namespace custody::testing {

TEST_CASE_METHOD(kernel_body_fixture, "a generic pointer can address each state space",
                 "[interpreter][memory]") {
    const std::string declarations = R"(
        __constant__ int constants[2] = {5, 6};
        __device__ __noinline__ int read_second(const int* values) {
            return values[1] + 10 * __isShared(values);
        })";
    const std::string body = R"(
        __shared__ int shared[2];
        int local[2] = {tid, 3};
        if (tid == 0) { shared[1] = 4; out[5] = 7; }
        __syncthreads();
        out[tid] = read_second(tid == 0 ? local : tid == 1 ? shared : tid == 2 ? constants : out + 4);)";
    CHECK(run_kernel(body, {1, 4}, 6, declarations) == std::vector{3, 14, 6, 7, 0, 7});
}

TEST_CASE_METHOD(kernel_body_fixture, "new and alloca allocate separate memory for each thread",
                 "[interpreter][memory]") {
    const std::string declarations = R"(
        __constant__ int constant_value;
        __device__ __noinline__ bool is_constant(const int* pointer) { return __isConstant(pointer); })";
    const std::string body = R"(
        int* const heap_array = new int[tid + 1];
        int* stack_array;
        asm volatile("alloca.u64 %0, %1, 16; cvta.local.u64 %0, %0;"
                     : "=l"(stack_array) : "l"(sizeof(int) * (tid + 1)));
        for (int i = 0; i <= tid; ++i) heap_array[i] = stack_array[tid - i] = i;
        out[tid] = heap_array[tid] + 10 * stack_array[tid / 2] +
                   100 * is_constant(tid == 3 ? &constant_value : heap_array);
        delete[] heap_array;)";
    CHECK(run_kernel(body, {1, 4}, 4, declarations) == std::vector{0, 11, 12, 123});
}

TEST_CASE_METHOD(kernel_body_fixture, "each atomic operation accumulates the updates of all threads",
                 "[interpreter][memory]") {
    const std::string body = R"(
        atomicAdd(out, tid);
        atomicMin(out + 1, -tid);
        atomicMax((unsigned*)out + 2, 99U - tid);
        atomicInc((unsigned*)out + 3, 9);
        atomicDec((unsigned*)out + 4, 9);
        atomicOr(out + 5, 1 << tid % 20);
        atomicXor(out + 6, tid + 1);
        atomicAdd((float*)out + 7, 0.5F);
        atomicAdd((unsigned long long*)out + 4, 1ULL << 27);
        atomicAdd((double*)out + 5, 0.25);)";
    CHECK(run_kernel(body, {2, 32}, 12) ==
          std::vector{2016, -63, 99, 4, 6, 0xfffff, 64, 0x42000000, 0, 2, 0, 0x40300000});
}

TEST_CASE_METHOD(kernel_body_fixture, "cp.async zero-fills the destination beyond the source size",
                 "[interpreter][memory][copy]") {
    const std::string body = R"(
        __shared__ __align__(16) int tile[4];
        for (int i = 0; i < 4; ++i) out[i] = i + 1;
        __threadfence();
        asm volatile("cp.async.ca.shared.global [%0], [%1], 16, 8; cp.async.wait_all;"
                     :: "r"(unsigned(__cvta_generic_to_shared(tile))), "l"(out) : "memory");
        for (int i = 0; i < 4; ++i) out[4 + i] = tile[i];)";
    CHECK(run_kernel(body, {1, 1}, 8) == std::vector{1, 2, 3, 4, 1, 2, 0, 0});
}

}  // namespace custody::testing
