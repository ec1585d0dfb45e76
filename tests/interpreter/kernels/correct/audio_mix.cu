// grid=8,1,1 block=128,1,1 shared=0 output=1024 compare=exact
// Mixes 16-bit samples with signed 8-bit gains, clips, and compands the mix to 8 bits.
#include "../common.cuh"

extern "C" __global__ void run(const uint32_t* input, uint32_t* output, kernel_parameters parameters) {
    const uint32_t i = get_global_index();
    const int16_t* samples = reinterpret_cast<const int16_t*>(input);
    const int8_t* gains = reinterpret_cast<const int8_t*>(input + 8192);
    int sum = parameters.bias;
    for (int channel = 0; channel < 3; ++channel)
        sum += samples[3 * i + channel] * gains[3 * i + channel] >> 7;
    const int16_t mixed = int16_t(max(-32768, min(32767, sum)));
    uint16_t magnitude = uint16_t(abs(mixed)) >> 3;
    uint8_t segment = 0;
    for (; magnitude > 31; magnitude >>= 1) ++segment;
    reinterpret_cast<int16_t*>(output)[i] = mixed;
    reinterpret_cast<uint8_t*>(output + 512)[i] =
        (mixed < 0 ? 0x80 : 0) | (segment & 7) << 4 | (magnitude & 15);
    reinterpret_cast<int8_t*>(output + 768)[i] = int8_t(mixed / int16_t(gains[i] | 1) % 100);
}
