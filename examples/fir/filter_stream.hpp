#pragma once

#include <custody/custody.hpp>

#include <functional>

namespace fir {

/// Writes samples to the start of its argument, and returns their count. A count of 0 ends the signal.
using sample_source = std::function<std::size_t(std::span<float>)>;
/// Receives each filtered chunk in order, on another thread. After `filter_stream` fails, it can still
/// receive chunks that were already queued, so it should own the data that it uses.
using sample_sink = std::function<void(std::span<const float>)>;

/// Applies the FIR filter `taps` to a signal of any length, in chunks of up to `chunk_size` samples. Reading,
/// uploading, filtering and writing overlap. Blocks until the last chunk is written.
custody::result<void> filter_stream(const custody::context& context, std::span<const float> taps,
                                    std::size_t chunk_size, const sample_source& read_samples,
                                    sample_sink write_samples);

}  // namespace fir
