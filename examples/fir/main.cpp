// Removes a high-frequency tone from a signal with a low-pass FIR filter. The signal arrives in packets of
// varying size.
#include "filter_stream.hpp"
#include "harness.hpp"

#include <algorithm>
#include <numbers>
#include <random>

namespace {

constexpr double two_pi = 2 * std::numbers::pi;
constexpr std::size_t signal_size = 50'000;
constexpr std::size_t chunk_size = 4096;

/// Returns the `2 * radius + 1` taps of a sinc filter with a Hamming window. `cutoff` is in cycles per
/// sample.
std::vector<float> make_low_pass_taps(double cutoff, int radius) {
    std::vector<float> taps;
    for (int offset = -radius; offset <= radius; ++offset) {
        const double sinc =
            offset == 0 ? 2 * cutoff : 2 * std::sin(two_pi * cutoff * offset) / (two_pi * offset);
        taps.push_back(static_cast<float>(sinc * (0.54 + 0.46 * std::cos(two_pi * offset / (2 * radius)))));
    }
    return taps;
}

/// The input is the sum of a low-frequency tone, which the filter passes, and a high-frequency tone, which it
/// removes.
float get_input_sample(std::size_t index) {
    const auto time = static_cast<double>(index);
    return static_cast<float>(std::sin(two_pi * 0.0103 * time) + 0.5 * std::sin(two_pi * 0.3101 * time));
}

/// Computes the expected output sample at `index`.
double filter_on_host(std::span<const float> taps, std::size_t index) {
    double sum = 0;
    for (std::size_t delay = 0; delay < taps.size() && delay <= index; ++delay) {
        sum += double{taps[delay]} * get_input_sample(index - delay);
    }
    return sum;
}

custody::result<example::check_summary> run_filter(const custody::driver& cuda) {
    CUSTODY_TRY_ASSIGN(const auto context, custody::context::primary(cuda));
    const std::vector<float> taps = make_low_pass_taps(0.1, 15);

    const auto read_packet = [position = std::size_t{0},
                              random = std::minstd_rand{}](std::span<float> packet) mutable {
        const std::size_t count = std::min(random() % packet.size() + 1, signal_size - position);
        for (float& sample : packet.first(count)) sample = get_input_sample(position++);
        return count;
    };
    const auto output = std::make_shared<std::vector<float>>();
    const auto append_output = [output](std::span<const float> chunk) {
        output->insert(output->end(), chunk.begin(), chunk.end());
    };
    CUSTODY_TRY(fir::filter_stream(context, taps, chunk_size, read_packet, append_output));

    example::check_summary summary;
    summary.expect_near(static_cast<double>(output->size()), signal_size);
    for (std::size_t i = 0; i < output->size(); ++i)
        summary.expect_near((*output)[i], filter_on_host(taps, i), 1e-5);
    return summary;
}

}  // namespace

int main() { return example::run_on_gpu_or_simulator(run_filter); }
