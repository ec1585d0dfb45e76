#include "support/fixtures.hpp"

namespace custody::testing {

const image& get_common_kernels() {
    static const image compiled_image = require_value(compile(R"(
        __device__ size_t get_thread_index() { return blockIdx.x * size_t{blockDim.x} + threadIdx.x; }

        __global__ void scale(float* data, float factor, size_t count) {
            const size_t index = get_thread_index();
            if (index < count) data[index] *= factor;
        }

        __global__ void add(const int* left, const int* right, int* sum, size_t count) {
            const size_t index = get_thread_index();
            if (index < count) sum[index] = left[index] + right[index];
        }

        __global__ void spin(unsigned long long nanoseconds) {
            const auto read_timer = [] {
                unsigned long long time;
                asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
                return time;
            };
            for (const auto start = read_timer(); read_timer() - start < nanoseconds;) {}
        }

        __global__ void always_trap() { __trap(); }
    )"));
    return compiled_image;
}

}  // namespace custody::testing
