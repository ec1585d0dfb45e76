// grid=2,1,1 block=64,1,1 shared=0 output=1024 compare=exact
// Computes compensated double-precision dot products, and the cosine of the angle between the two vectors.
#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    const uint32_t i = get_global_index();
    double sum = 0, error = 0, norm_x = 0, norm_y = parameters.weight;
    for (uint32_t k = 0; k < 48; ++k) {
        const double x = to_signed_double(load_u64(input, k * 128 + i));
        const double y = to_signed_double(load_u64(input, 8192 + k * 128 + i));
        const double product = __dmul_rn(x, y);
        const double total = sum + product;
        const double rounded_product = total - sum;
        error += (sum - (total - rounded_product)) + (product - rounded_product) + fma(x, y, -product);
        sum = total;
        norm_x = fma(x, x, norm_x);
        norm_y = fma(y, y, norm_y);
    }
    output_writer out{output + 8 * i};
    out.write_float(sum);
    out.write_float(error);
    out.write_float((sum + error) / sqrt(norm_x) / sqrt(norm_y));
    out.write_float(1.0 / fmax(fabs(sum), parameters.weight));
}
