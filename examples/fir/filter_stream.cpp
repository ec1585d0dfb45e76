#include "filter_stream.hpp"

#include <convolve.kernels.hpp>

namespace fir {
namespace {

using convolve_signature = void(custody::span<const float>, custody::span<const float>, custody::span<float>);
constexpr unsigned block_size = 256;

/// The pinned and device buffers that one chunk passes through. Two slots alternate.
struct chunk_slot {
    static custody::result<chunk_slot> create(const custody::stream& stream, std::size_t history_size,
                                              std::size_t chunk_size) {
        chunk_slot slot;
        CUSTODY_TRY_ASSIGN(slot.pinned_input, stream.context().allocate_host<float>(chunk_size));
        CUSTODY_TRY_ASSIGN(slot.window, stream.allocate<float>(history_size + chunk_size));
        CUSTODY_TRY_ASSIGN(slot.filtered, stream.allocate<float>(chunk_size));
        CUSTODY_TRY_ASSIGN(slot.pinned_output, stream.context().allocate_host<float>(chunk_size));
        return slot;
    }

    /// Reads the next chunk into `pinned_input`, and returns the part that was filled. Blocks only until the
    /// previous upload from this slot completes.
    custody::result<custody::host_view<float>> read_chunk(const sample_source& read_samples) {
        CUSTODY_TRY_ASSIGN(const auto samples, pinned_input.write());
        return pinned_input.slice(0, read_samples(samples.span()));
    }

    custody::host_buffer<float> pinned_input;
    custody::buffer<float> window;
    custody::buffer<float> filtered;
    custody::host_buffer<float> pinned_output;
};

}  // namespace

custody::result<void> filter_stream(const custody::context& context, std::span<const float> taps,
                                    std::size_t chunk_size, const sample_source& read_samples,
                                    sample_sink write_samples) {
    if (taps.empty() || chunk_size == 0) {
        return custody::error{custody::errc::invalid_argument,
                              "tap count {} and chunk_size {} must both be at least 1", taps.size(),
                              chunk_size};
    }
    const std::size_t history_size = taps.size() - 1;
    const std::size_t tile_bytes = (history_size + block_size) * sizeof(float);

    CUSTODY_TRY_ASSIGN(const auto image, custody::kernels::convolve());
    CUSTODY_TRY_ASSIGN(const auto loaded_module, context.load(image));
    CUSTODY_TRY_ASSIGN(const auto convolve, loaded_module.kernel<convolve_signature>("convolve"));
    CUSTODY_TRY_ASSIGN(const auto upload_stream, context.make_stream());
    CUSTODY_TRY_ASSIGN(const auto compute_stream, context.make_stream());
    CUSTODY_TRY_ASSIGN(const auto download_stream, context.make_stream());
    CUSTODY_TRY_ASSIGN(const auto device_taps, compute_stream.upload(taps));
    CUSTODY_TRY_ASSIGN(auto current, chunk_slot::create(compute_stream, history_size, chunk_size));
    CUSTODY_TRY_ASSIGN(auto previous, chunk_slot::create(compute_stream, history_size, chunk_size));

    // The callback shares ownership of the sink, because it can run after this function returns an error.
    const auto on_chunk_ready = [sink = std::make_shared<sample_sink>(std::move(write_samples))](
                                    std::span<const float> chunk) { (*sink)(chunk); };

    // New buffers are zero-initialized, so the history before the first chunk is silence.
    CUSTODY_TRY_ASSIGN(auto history, previous.window.slice(0, history_size));
    for (;; std::swap(current, previous)) {
        CUSTODY_TRY_ASSIGN(const auto pinned_input, current.read_chunk(read_samples));
        const std::size_t count = pinned_input.size();
        if (count == 0) return download_stream.synchronize();

        CUSTODY_TRY_ASSIGN(const auto filtered, current.filtered.slice(0, count));
        CUSTODY_TRY_ASSIGN(const auto pinned_output, current.pinned_output.slice(0, count));

        // No explicit events are needed: custody inserts a wait wherever operations on different streams
        // access the same bytes.
        CUSTODY_TRY(upload_stream.copy(pinned_input, current.window.slice(history_size, count)));
        CUSTODY_TRY(compute_stream.copy(history, current.window.slice(0, history_size)));
        CUSTODY_TRY(compute_stream.launch(convolve, custody::cover(count, block_size, tile_bytes),
                                          current.window, device_taps, filtered));
        CUSTODY_TRY(download_stream.copy(filtered, pinned_output));
        CUSTODY_TRY(download_stream.call(custody::uses{custody::reads(pinned_output)}, on_chunk_ready));
        CUSTODY_TRY_ASSIGN(history, current.window.slice(count, history_size));
    }
}

}  // namespace fir
