#pragma once

#include <cstdint>

/// The argument that each corpus kernel takes by value. The field sizes are mixed on purpose, so that the
/// struct contains padding.
struct kernel_parameters {
    uint32_t input_word_count = 65536;
    uint32_t output_word_count = 0;
    uint8_t shift = 5;
    int16_t bias = -321;
    float scale = 1.75f;
    uint64_t seed = 0x243f6a8885a308d3;
    int32_t taps[3] = {3, -7, 11};
    double weight = 0.3;
};
