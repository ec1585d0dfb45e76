// A <<<>>> kernel sums the rows of a pitched image, which it takes as an mdspan, and Thrust sorts the sums.
#include "harness.hpp"

#include <custody/mdspan.hpp>

#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include <algorithm>
#include <random>

namespace {

using custody::reads;
using custody::uses;
using custody::writes;

constexpr unsigned width = 333;
constexpr unsigned height = 5000;
constexpr unsigned block_size = 128;

__global__ void sum_rows(custody::mdspan<const int, 2> pixels, custody::mdspan<int> sums) {
    const std::size_t y = blockIdx.x * std::size_t{blockDim.x} + threadIdx.x;
    if (y >= pixels.extent(0)) return;
    int sum = 0;
    for (std::size_t x = 0; x < pixels.extent(1); ++x) sum += pixels(y, x);
    sums(y) = sum;
}

custody::result<example::check_summary> sort_rows(const custody::driver& cuda) {
    std::vector<int> pixels(width * height);
    std::vector<int> expected(height);
    std::minstd_rand engine;
    for (std::size_t i = 0; i < pixels.size(); ++i) {
        pixels[i] = static_cast<int>(engine() % 256);
        expected[i / width] += pixels[i];
    }
    std::sort(expected.begin(), expected.end());

    CUSTODY_TRY_ASSIGN(const auto context, custody::context::primary(cuda));
    CUSTODY_TRY_ASSIGN(const auto sum_stream, context.make_stream());
    CUSTODY_TRY_ASSIGN(const auto sort_stream, context.make_stream());
    CUSTODY_TRY_ASSIGN(auto image, sum_stream.allocate<int, 2>({width, height}));
    CUSTODY_TRY_ASSIGN(auto sums, sum_stream.allocate<int>(height));
    CUSTODY_TRY(sum_stream.copy(pixels, image));

    const auto launch = [](CUstream raw_stream, custody::mdspan<const int, 2> rows,
                           custody::mdspan<int> totals) {
        sum_rows<<<(height + block_size - 1) / block_size, block_size, 0, raw_stream>>>(rows, totals);
        return custody::check(cudaGetLastError());
    };
    CUSTODY_TRY(custody::unsafe_mdspan_scope(sum_stream, uses{reads(image), writes(sums)}, launch));
    CUSTODY_TRY(image.close());  // the memory is freed after the kernel completes

    // If Thrust throws an exception, unsafe_scope returns it as an error.
    CUSTODY_TRY(sort_stream.unsafe_scope(uses{writes(sums)}, [&](CUstream raw_stream, int* first) {
        thrust::sort(thrust::cuda::par_nosync.on(raw_stream), first, first + sums.size());
    }));

    CUSTODY_TRY_ASSIGN(const auto sorted, sum_stream.download(sums));
    example::check_summary summary;
    for (std::size_t y = 0; y < height; ++y) summary.expect_near(sorted[y], expected[y]);
    return summary;
}

}  // namespace

int main() { return example::run_on_gpu(sort_rows); }
