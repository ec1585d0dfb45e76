// grid=6,1,1 block=128,1,1 shared=0 output=3840 compare=exact
// Converts pixels through 16-byte, 8-byte and 4-byte vector accesses.
#include "../common.cuh"

__device__ uint8_t compute_luma(uint32_t pixel) {
    return (77 * (pixel & 255) + 150 * (pixel >> 8 & 255) + 29 * (pixel >> 16 & 255) + 128) >> 8;
}

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    const uint32_t i = get_global_index();
    const uint4 pixels = __ldg(reinterpret_cast<const uint4*>(input) + i);
    const uchar4 tint = reinterpret_cast<const uchar4*>(input + 4096)[i];
    const short4 offset = reinterpret_cast<const short4*>(input + 8192)[i];
    const uchar4 gray = make_uchar4(compute_luma(pixels.x), compute_luma(pixels.y), compute_luma(pixels.z),
                                    compute_luma(pixels.w));
    reinterpret_cast<int4*>(output)[i] = make_int4(gray.x * tint.x + offset.x, gray.y * tint.y + offset.y,
                                                   gray.z * tint.z + offset.z, gray.w * tint.w + offset.w);
    reinterpret_cast<uchar4*>(output + 4 * 768)[i] = gray;
}
