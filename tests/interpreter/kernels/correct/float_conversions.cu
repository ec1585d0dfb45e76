// grid=8,1,1 block=64,1,1 shared=0 output=21504 compare=exact
// Converts between float and integers in every rounding mode, including operands that saturate.
// fmodf starts from an approximate quotient but corrects it, so its result is exact too.
#include "../edge_values.cuh"

#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    const uint32_t i = get_global_index();
    const float x = select_float_operand(threadIdx.x, input[i]);
    const int32_t n = int32_t(input[512 + i]) >> i % 12;
    const int32_t to_signed[] = {__float2int_rn(x), __float2int_rz(x), __float2int_ru(x), __float2int_rd(x)};
    const uint32_t to_unsigned[] = {__float2uint_rn(x), __float2uint_rz(x), __float2uint_ru(x),
                                    __float2uint_rd(x)};
    const long long to_signed_64[] = {__float2ll_rn(x), __float2ll_rz(x), __float2ll_ru(x), __float2ll_rd(x)};
    const unsigned long long to_unsigned_64[] = {__float2ull_rn(x), __float2ull_rz(x), __float2ull_ru(x),
                                                 __float2ull_rd(x)};
    const float from_signed[] = {__int2float_rn(n), __int2float_rz(n), __int2float_ru(n), __int2float_rd(n)};
    const float from_unsigned[] = {__uint2float_rn(n), __uint2float_rz(n), __uint2float_ru(n),
                                   __uint2float_rd(n)};
    const float integral[] = {rintf(x), truncf(x), ceilf(x), floorf(x)};
    output_writer out{output + 42 * i};
    for (int mode = 0; mode < 4; ++mode) {
        out.write_u32(to_signed[mode]);
        out.write_u32(to_unsigned[mode]);
        out.write_u64(to_signed_64[mode]);
        out.write_u64(to_unsigned_64[mode]);
        out.write_float(from_signed[mode]);
        out.write_float(from_unsigned[mode]);
        out.write_float(integral[mode]);
    }
    out.write_float(roundf(x));
    out.write_float(double(x));
    out.write_float(fmodf(x, parameters.scale));
    out.write_float(ldexpf(x, int(i % 61) - 30));
    out.write_float(nextafterf(x, 1.0f));
}
