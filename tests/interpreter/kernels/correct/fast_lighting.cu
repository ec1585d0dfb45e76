// grid=1,1,1 block=128,1,1 shared=0 output=512 compare=float32 rel=1e-4 abs=2e-5
// Shades points on a sphere using the approximate hardware functions.
#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    const uint32_t i = get_global_index();
    const float angle = 3.0f * to_signed_float(input[i]);
    float3 normal = make_float3(__cosf(angle), __sinf(angle), 0.25f + to_unit_float(input[128 + i]));
    const float inverse_length = rsqrtf(normal.x * normal.x + normal.y * normal.y + normal.z * normal.z);
    const float diffuse = __saturatef(0.5f + 0.5f * inverse_length * (0.6f * normal.x + 0.8f * normal.z));
    const float distance = 1.0f + 9.0f * to_unit_float(input[256 + i]);
    reinterpret_cast<float4*>(output)[i] = make_float4(__fdividef(diffuse, distance), __powf(diffuse, 8.0f),
                                                       __expf(-0.2f * distance), __log2f(distance + diffuse));
}
