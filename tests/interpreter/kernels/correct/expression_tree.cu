// grid=2,1,1 block=64,1,1 shared=0 output=128 compare=exact
// Evaluates a random expression tree by recursion, calling each operator through a table.
#include "../common.cuh"

using binary_operator = uint32_t (*)(uint32_t, uint32_t);

__device__ uint32_t add(uint32_t a, uint32_t b) { return a + b; }
__device__ uint32_t multiply_odd(uint32_t a, uint32_t b) { return a * (b | 1); }
__device__ uint32_t subtract_absolute(uint32_t a, uint32_t b) { return a > b ? a - b : b - a; }
__device__ uint32_t xor_shifted(uint32_t a, uint32_t b) { return a ^ (b >> 3); }

__device__ binary_operator operators[4] = {add, multiply_odd, subtract_absolute, xor_shifted};

__device__ __noinline__ uint32_t evaluate_node(const uint32_t* nodes, uint32_t node) {
    const uint32_t word = nodes[node];
    if (node >= 32 || (node > 1 && word % 5 == 0)) return word;
    const uint32_t left = evaluate_node(nodes, 2 * node);
    const uint32_t right = evaluate_node(nodes, 2 * node + 1);
    return operators[word >> 30](left, right);
}

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    output[get_global_index()] = evaluate_node(input + 64 * get_global_index(), 1);
}
