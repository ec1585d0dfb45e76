// grid=2,1,1 block=64,1,1 shared=0 output=1024 compare=exact
// Computes 64-bit modular powers by Montgomery multiplication, and several 64-bit and 32-bit divisions.
#include "../common.cuh"

__device__ uint64_t multiply_montgomery(uint64_t a, uint64_t b, uint64_t modulus, uint64_t inverse) {
    const uint64_t high = __umul64hi(a, b);
    const uint64_t correction = __umul64hi(a * b * inverse, modulus);
    return high < correction ? high - correction + modulus : high - correction;
}

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    const uint32_t i = get_global_index();
    const uint64_t modulus = load_u64(input, i) >> (1 + i % 40) | 3;
    uint64_t inverse = modulus;
    for (int step = 0; step < 5; ++step) inverse *= 2 - modulus * inverse;
    uint64_t base = load_u64(input, 128 + i) % modulus;
    for (int bit = 0; bit < 64; ++bit) base = base * 2 >= modulus ? base * 2 - modulus : base * 2;
    uint64_t result = (0 - modulus) % modulus;
    for (uint32_t exponent = input[1024 + i]; exponent != 0; exponent >>= 1) {
        if (exponent & 1) result = multiply_montgomery(result, base, modulus, inverse);
        base = multiply_montgomery(base, base, modulus, inverse);
    }
    const int64_t dividend = int64_t(load_u64(input, 256 + i));
    output_writer out{output + 8 * i};
    out.write_u64(multiply_montgomery(result, 1, modulus, inverse));
    out.write_u64(dividend / int64_t(modulus));
    out.write_u64(__mul64hi(dividend, int64_t(parameters.seed)));
    out.write_u32(input[2048 + i] / (i + 1));
    out.write_u32(int32_t(input[2048 + i]) % int32_t(i + 2));
}
