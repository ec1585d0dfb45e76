// Uses custody for one stage of a CUDA runtime application, on the application's own stream and memory.
#include "harness.hpp"

#include <custody/unsafe.hpp>

#include <cuda_runtime.h>

#include <numeric>

namespace {

constexpr std::string_view kernel_source = R"(
    #include <custody/device/prelude.hpp>

    __global__ void differences(custody::span<const int> values, custody::span<int> deltas) {
        for (const auto i : custody::grid_stride(values.size())) deltas[i] = values[i] - (i == 0 ? 0 : values[i - 1]);
    })";

/// Replaces each element of `device_data` with its difference from the previous element. Keeps no reference
/// to the stream or the memory. The work is ordered on `external_stream` as if it were a single launch there.
custody::result<void> delta_encode(const custody::module& loaded_module, cudaStream_t external_stream,
                                   std::span<int> device_data) {
    CUSTODY_TRY_ASSIGN(
        const auto differences,
        loaded_module.kernel<void(custody::span<const int>, custody::span<int>)>("differences"));
    CUSTODY_TRY_ASSIGN(const auto stream, custody::unsafe_borrow(loaded_module.context(), external_stream));
    CUSTODY_TRY_ASSIGN(const auto values, custody::unsafe_borrow<custody::device_view<int>>(
                                              stream, device_data.data(), device_data.size()));

    // Operations on the borrowed objects are validated and ordered, even on a stream that the application
    // does not know about.
    CUSTODY_TRY_ASSIGN(const auto local_stream, loaded_module.context().make_stream());
    CUSTODY_TRY_ASSIGN(auto deltas, local_stream.allocate<int>(values.size()));
    CUSTODY_TRY(local_stream.launch(differences, custody::cover(values.size(), 256), values, deltas));
    return stream.copy(deltas, values);
}

custody::result<example::check_summary> run_application(const custody::driver& cuda) {
    // The CUDA runtime also uses the primary context.
    CUSTODY_TRY_ASSIGN(const auto context, custody::context::primary(cuda));
    CUSTODY_TRY_ASSIGN(const auto image, custody::compile(kernel_source));
    CUSTODY_TRY_ASSIGN(const auto loaded_module, context.load(image));

    std::vector<int> values(1 << 20);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<int>(i * i % 1009);
    const std::size_t bytes = std::span{values}.size_bytes();

    cudaStream_t stream = nullptr;
    CUSTODY_TRY(custody::check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)));
    const std::shared_ptr<CUstream_st> stream_owner{stream, cudaStreamDestroy};
    int* device_data = nullptr;
    CUSTODY_TRY(custody::check(cudaMalloc(&device_data, bytes)));
    const std::shared_ptr<void> memory_owner{device_data, cudaFree};

    std::vector<int> encoded(values.size());
    CUSTODY_TRY(
        custody::check(cudaMemcpyAsync(device_data, values.data(), bytes, cudaMemcpyDefault, stream)));
    CUSTODY_TRY(delta_encode(loaded_module, stream, {device_data, values.size()}));
    CUSTODY_TRY(
        custody::check(cudaMemcpyAsync(encoded.data(), device_data, bytes, cudaMemcpyDefault, stream)));
    CUSTODY_TRY(custody::check(cudaStreamSynchronize(stream)));

    std::adjacent_difference(values.begin(), values.end(), values.begin());
    example::check_summary summary;
    for (std::size_t i = 0; i < values.size(); ++i) summary.expect_near(encoded[i], values[i]);
    return summary;
}

}  // namespace

int main() { return example::run_on_gpu(run_application); }
