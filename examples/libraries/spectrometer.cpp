// cuBLAS mixes antenna signals into beams on one stream, both directly and from a graph, while cuFFT computes
// the beams' spectra on another stream.
#include "harness.hpp"
#include "status.hpp"

#include <cublas_v2.h>
#include <cufft.h>

#include <algorithm>
#include <complex>
#include <numbers>
#include <random>

namespace {

using custody::reads;
using custody::uses;
using custody::writes;
using example::check;
using matrix = custody::buffer<float, 2>;

constexpr int antenna_count = 24;
constexpr int beam_count = 4;
constexpr int sample_count = 200;
constexpr int bin_count = sample_count / 2 + 1;
constexpr int frame_count = 8;

template <class T>
int get_row_stride(const custody::buffer<T, 2>& rows) {
    return static_cast<int>(rows.row_pitch() / sizeof(T));
}

/// Owns a cuBLAS handle and its workspace. The workspace is a custody buffer, so custody orders accesses to
/// it too.
struct beam_mixer {
    static custody::result<beam_mixer> create(const custody::stream& stream) {
        cublasHandle_t blas = nullptr;
        CUSTODY_TRY(check(cublasCreate(&blas)));
        beam_mixer mixer{{blas, cublasDestroy}, {}};
        CUSTODY_TRY_ASSIGN(mixer.workspace, stream.allocate_uninitialized<std::byte>(4 << 20));
        return mixer;
    }

    /// Enqueues `mixed = gains * signals` on a stream or in a recording.
    custody::result<void> mix(const custody::work_queue& queue, const matrix& gains, const matrix& signals,
                              matrix& mixed) {
        const auto multiply = [&](CUstream raw_stream, const float* left, const float* right, float* product,
                                  std::byte* workspace_data) -> custody::result<void> {
            CUSTODY_TRY(check(cublasSetStream(blas.get(), raw_stream)));
            CUSTODY_TRY(check(cublasSetWorkspace(blas.get(), workspace_data, workspace.size())));
            const float alpha = 1;
            const float beta = 0;
            // cuBLAS matrices are column-major and these are row-major, so the operands are swapped.
            return check(cublasSgemm(blas.get(), CUBLAS_OP_N, CUBLAS_OP_N, sample_count, beam_count,
                                     antenna_count, &alpha, right, get_row_stride(signals), left,
                                     get_row_stride(gains), &beta, product, get_row_stride(mixed)));
        };
        return queue.unsafe_scope(uses{reads(gains), reads(signals), writes(mixed), writes(workspace)},
                                  multiply);
    }

    std::shared_ptr<cublasContext> blas;
    custody::buffer<std::byte> workspace;
};

/// Owns a cuFFT plan that transforms each row of one buffer into a row of another.
struct spectrum_analyzer {
    static custody::result<spectrum_analyzer> create(const custody::stream& stream, const matrix& rows,
                                                     const custody::buffer<float2, 2>& spectra) {
        spectrum_analyzer analyzer;
        CUSTODY_TRY(check(cufftCreate(&analyzer.plan)));
        analyzer.plan_owner = {nullptr, [plan = analyzer.plan](void*) { cufftDestroy(plan); }};
        CUSTODY_TRY(check(cufftSetAutoAllocation(analyzer.plan, 0)));
        int length = sample_count;
        int spectrum_length = bin_count;
        std::size_t workspace_bytes = 0;
        CUSTODY_TRY(check(cufftMakePlanMany(analyzer.plan, 1, &length, &length, 1, get_row_stride(rows),
                                            &spectrum_length, 1, get_row_stride(spectra), CUFFT_R2C,
                                            beam_count, &workspace_bytes)));
        CUSTODY_TRY_ASSIGN(analyzer.workspace, stream.allocate_uninitialized<std::byte>(
                                                   std::max<std::size_t>(workspace_bytes, 1)));
        return analyzer;
    }

    /// Enqueues the transform. cuFFT takes a non-const input pointer, so `rows` is declared as written.
    custody::result<void> transform(const custody::stream& stream, matrix& rows,
                                    custody::buffer<float2, 2>& spectra) {
        const auto execute = [&](CUstream raw_stream, float* input, float2* output,
                                 std::byte* workspace_data) -> custody::result<void> {
            CUSTODY_TRY(check(cufftSetStream(plan, raw_stream)));
            CUSTODY_TRY(check(cufftSetWorkArea(plan, workspace_data)));
            return check(cufftExecR2C(plan, input, output));
        };
        return stream.unsafe_scope(uses{writes(rows), writes(spectra), writes(workspace)}, execute);
    }

    cufftHandle plan = 0;
    std::shared_ptr<void> plan_owner;
    custody::buffer<std::byte> workspace;
};

using host_matrix = custody::pitched_span<const float>;

std::complex<double> compute_bin_on_host(host_matrix gains, host_matrix signals, std::size_t beam,
                                         std::size_t bin) {
    std::complex<double> sum;
    for (std::size_t time = 0; time < sample_count; ++time) {
        double mixed = 0;
        for (std::size_t antenna = 0; antenna < antenna_count; ++antenna)
            mixed += double{gains(antenna, beam)} * signals(time, antenna);
        sum +=
            mixed * std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(bin * time) / sample_count);
    }
    return sum;
}

template <unsigned Rank>
custody::result<custody::host_buffer<float, Rank>> make_noise(const custody::stream& stream,
                                                              custody::extent<Rank> size) {
    CUSTODY_TRY_ASSIGN(auto noise, stream.context().allocate_host<float, Rank>(size));
    std::vector<float> values(noise.size());
    std::minstd_rand engine;
    std::ranges::generate(values, [&] { return std::uniform_real_distribution{-1.0F, 1.0F}(engine); });
    CUSTODY_TRY(stream.copy(values, noise));
    return noise;
}

using observation = custody::host_buffer<float, 3>;
using spectrogram = custody::host_buffer<float2, 3>;

custody::result<spectrogram> compute_spectrogram(const custody::stream& mix_stream,
                                                 const custody::host_buffer<float, 2>& steering,
                                                 const observation& received) {
    const custody::context context = mix_stream.context();
    CUSTODY_TRY_ASSIGN(const auto fft_stream, context.make_stream());
    CUSTODY_TRY_ASSIGN(const auto gains, mix_stream.upload(steering));
    CUSTODY_TRY_ASSIGN(auto signals, mix_stream.allocate<float, 2>({sample_count, antenna_count}));
    CUSTODY_TRY_ASSIGN(auto mixed, mix_stream.allocate<float, 2>({sample_count, beam_count}));
    CUSTODY_TRY_ASSIGN(auto spectra, fft_stream.allocate<float2, 2>({bin_count, beam_count}));
    CUSTODY_TRY_ASSIGN(auto results, context.allocate_host<float2, 3>({bin_count, beam_count, frame_count}));
    CUSTODY_TRY_ASSIGN(auto blas, beam_mixer::create(mix_stream));
    CUSTODY_TRY_ASSIGN(auto fft, spectrum_analyzer::create(fft_stream, mixed, spectra));

    CUSTODY_TRY_ASSIGN(const auto recording, context.make_recording());
    CUSTODY_TRY(blas.mix(recording, gains, signals, mixed));
    CUSTODY_TRY_ASSIGN(const auto recorded_mix, recording.finish());

    for (std::size_t frame = 0; frame < frame_count; ++frame) {
        CUSTODY_TRY(mix_stream.copy(received.at(frame), signals));
        // The direct call and the replay of its recording are equivalent, and are ordered in the same way.
        CUSTODY_TRY(frame % 2 == 0 ? blas.mix(mix_stream, gains, signals, mixed)
                                   : mix_stream.replay(recorded_mix));
        CUSTODY_TRY(fft.transform(fft_stream, mixed, spectra));
        CUSTODY_TRY(fft_stream.copy(spectra, results.at(frame)));
    }
    // custody keeps its own memory alive for queued work, but not the libraries' handles, so wait before
    // destroying them.
    CUSTODY_TRY(fft_stream.synchronize());
    return results;
}

custody::result<example::check_summary> run_spectrometer(const custody::driver& cuda) {
    CUSTODY_TRY_ASSIGN(const auto context, custody::context::primary(cuda));
    CUSTODY_TRY_ASSIGN(const auto stream, context.make_stream());
    CUSTODY_TRY_ASSIGN(const auto steering, make_noise(stream, custody::extent{antenna_count, beam_count}));
    CUSTODY_TRY_ASSIGN(const auto received,
                       make_noise(stream, custody::extent{sample_count, antenna_count, frame_count}));
    CUSTODY_TRY_ASSIGN(const auto results, compute_spectrogram(stream, steering, received));

    CUSTODY_TRY_ASSIGN(const auto gains, steering.read());
    CUSTODY_TRY_ASSIGN(const auto spectra, results.read());
    example::check_summary summary;
    for (std::size_t frame = 0; frame < frame_count; ++frame) {
        CUSTODY_TRY_ASSIGN(const auto input, received.at(frame));
        CUSTODY_TRY_ASSIGN(const auto signals, input.read());
        for (std::size_t beam = 0; beam < beam_count; ++beam) {
            for (std::size_t bin = 0; bin < bin_count; ++bin) {
                const auto expected = compute_bin_on_host(gains.span(), signals.span(), beam, bin);
                summary.expect_near(spectra(bin, beam, frame).x, expected.real(), 1e-3);
                summary.expect_near(spectra(bin, beam, frame).y, expected.imag(), 1e-3);
            }
        }
    }
    return summary;
}

}  // namespace

int main() { return example::run_on_gpu(run_spectrometer); }
