// grid=32,1,1 block=32,1,1 shared=0 output=32768 compare=exact
// Runs float arithmetic in all four rounding modes on pairs of edge values.
#include "../edge_values.cuh"

#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    const uint32_t i = get_global_index();
    const float a = select_float_operand(blockIdx.x, input[i]);
    const float b = select_float_operand(threadIdx.x, input[1024 + i]);
    const float c = select_float_operand(input[2048 + i] >> 26, input[3072 + i]);
    const float results[] = {
        __fadd_rn(a, b),    __fadd_rz(a, b),    __fadd_ru(a, b), __fadd_rd(a, b),    __fmul_rn(a, b),
        __fmul_rz(a, b),    __fmul_ru(a, b),    __fmul_rd(a, b), __fmaf_rn(a, b, c), __fmaf_rz(a, b, c),
        __fmaf_ru(a, b, c), __fmaf_rd(a, b, c), a / b,           __fdiv_rz(a, b),    __fdiv_ru(a, b),
        __fdiv_rd(a, b),    sqrtf(b),           __fsqrt_rz(b),   __fsqrt_ru(b),      __fsqrt_rd(b),
        __frcp_rn(b),       __frcp_rz(b),       __frcp_ru(b),    __frcp_rd(b),       __fsub_rd(a, b),
        fminf(a, b),        fmaxf(a, b),        __saturatef(b),  fabsf(a),           -b};
    output_writer out{output + 32 * i};
    for (float result : results) out.write_float(result);
    out.write_u32((a < b) | (a <= b) << 1 | (a == b) << 2 | (a != b) << 3 | !(a > b) << 4 | !(a >= b) << 5);
    out.write_u32(isnan(a) | isinf(a) << 1 | isfinite(b) << 2);
}
