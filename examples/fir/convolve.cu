#include <custody/device/prelude.hpp>

/// Convolves `window` with `taps`. `window` holds `taps.size() - 1` samples of history, followed by one
/// sample per output. Launch with one thread per output, and with enough dynamic shared memory for one
/// block's samples and their history.
__global__ void convolve(custody::span<const float> window, custody::span<const float> taps,
                         custody::span<float> output) {
    const size_t history_size = taps.size() - 1;
    const size_t block_offset = custody::block_index() * custody::block_size();
    const size_t count = min(custody::block_size(), output.size() - block_offset);
    const size_t thread = custody::thread_index();

    const auto tile = custody::dynamic_shared{}.take<float>(history_size + count);
    for (size_t i = thread; i < tile.size(); i += custody::block_size()) tile[i] = window[block_offset + i];
    custody::block_barrier();
    if (thread >= count) return;

    float sum = 0;
    for (size_t delay = 0; delay < taps.size(); ++delay)
        sum += taps[delay] * tile[history_size + thread - delay];
    output[block_offset + thread] = sum;
}
