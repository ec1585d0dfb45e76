// Streams a signal through a kernel in chunks, on two streams, with no explicit events.
#include "harness.hpp"

#include <algorithm>

namespace {

constexpr std::string_view kernel_source = R"(
    __global__ void amplify(const float* in, float* out, float gain, size_t count) {
        const size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
        if (i < count) out[i] = fminf(in[i] * gain, 1000);
    })";

constexpr std::size_t chunk_size = 1 << 14;
constexpr std::size_t chunk_count = 16;
constexpr float gain = 2.5F;

float get_input_sample(std::size_t index) { return static_cast<float>(index % 997); }

custody::result<example::check_summary> run_pipeline(const custody::driver& cuda) {
    CUSTODY_TRY_ASSIGN(auto context, custody::context::primary(cuda));
    CUSTODY_TRY_ASSIGN(auto image, custody::compile(kernel_source));
    CUSTODY_TRY_ASSIGN(auto loaded_module, context.load(image));
    CUSTODY_TRY_ASSIGN(auto amplify,
                       loaded_module.kernel<void(const float*, float*, float, std::size_t)>("amplify"));
    CUSTODY_TRY_ASSIGN(auto transfer_stream, context.make_stream());
    CUSTODY_TRY_ASSIGN(auto compute_stream, context.make_stream());

    // Pinned host memory is accessed through a guard. Destroying the guard makes the memory available to
    // streams again.
    CUSTODY_TRY_ASSIGN(auto signal, context.allocate_host<float>(chunk_size * chunk_count));
    {
        CUSTODY_TRY_ASSIGN(auto samples, signal.write());
        for (std::size_t i = 0; i < samples.size(); ++i) samples[i] = get_input_sample(i);
    }

    // Two device slots alternate, so that one chunk is uploaded while the previous one is processed. custody
    // inserts the waits between the streams.
    CUSTODY_TRY_ASSIGN(auto slots, transfer_stream.allocate<float>(2 * chunk_size));
    CUSTODY_TRY_ASSIGN(auto output, compute_stream.allocate<float>(chunk_size));
    for (std::size_t chunk = 0; chunk < chunk_count; ++chunk) {
        CUSTODY_TRY_ASSIGN(auto host_chunk, signal.slice(chunk * chunk_size, chunk_size));
        CUSTODY_TRY_ASSIGN(auto slot, slots.slice(chunk % 2 * chunk_size, chunk_size));
        CUSTODY_TRY(transfer_stream.copy(host_chunk, slot));
        CUSTODY_TRY(
            compute_stream.launch(amplify, custody::cover(chunk_size, 256), slot, output, gain, chunk_size));
        CUSTODY_TRY(compute_stream.copy(output, host_chunk));
    }

    CUSTODY_TRY_ASSIGN(auto amplified, signal.read());  // blocks until the last copy completes
    example::check_summary summary;
    for (std::size_t i = 0; i < amplified.size(); ++i) {
        summary.expect_near(amplified[i], std::min(get_input_sample(i) * gain, 1000.0F));
    }
    return summary;
}

}  // namespace

int main() { return example::run_on_gpu_or_simulator(run_pipeline); }
