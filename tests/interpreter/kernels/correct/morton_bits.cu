// grid=4,1,1 block=128,1,1 shared=0 output=5120 compare=exact
// Computes Morton codes, and the bit operations used to build a radix tree over them.
#include "../common.cuh"

__device__ uint32_t spread_bits(uint32_t value) {
    uint32_t result = 0;
    for (int bit = 0; bit < 10; ++bit) result |= (value >> bit & 1) << 3 * bit;
    return result;
}

__device__ uint32_t encode_morton(uint32_t word) {
    return spread_bits(word) | spread_bits(word >> 10) << 1 | spread_bits(word >> 20) << 2;
}

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    const uint32_t i = get_global_index();
    const uint32_t code = encode_morton(input[i]), next_code = encode_morton(input[i + 1]);
    const uint32_t sparse = i % 33 == 32 ? 0 : input[i] >> i % 33;
    output_writer out{output + 10 * i};
    out.write_u32(code);
    out.write_u32(__clz(code ^ next_code));
    out.write_u32(__clz(sparse));
    out.write_u32(__popc(code ^ next_code));
    out.write_u32(__ffs(sparse & next_code));
    out.write_u32(__brev(code));
    out.write_u32(__funnelshift_l(code, next_code, i));
    out.write_u32(__funnelshift_rc(code, next_code, i % 40));
    out.write_u32(__byte_perm(code, next_code, input[i + 2] & 0x7777));
    out.write_u32(code << parameters.shift | code >> (32 - parameters.shift));
}
