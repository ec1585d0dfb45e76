// Checks that nvcc compiles the public headers together with the CUDA runtime's headers.
#include "../../examples/doubled/doubled.hpp"

#include <custody/device/prelude.hpp>
#include <custody/mock/simulator.hpp>

__global__ void empty_kernel() {}
__device__ float get_first(custody::span<const float> values) { return values[0]; }
__global__ void write_corner(custody::pitched_span<float> output, custody::pitched_span<const float> input) {
    output(0, 0) = get_first(output.row(1)) + get_first(input.row(0));
}

custody::result<void> clear_buffer(const custody::stream& stream, custody::buffer<float>& data) {
    return stream.fill(data, 0);
}

custody::result<custody::buffer<float4>> use_runtime_and_custody(const custody::context& context) {
    empty_kernel<<<1, 1>>>();
    CUSTODY_TRY(custody::check(cudaDeviceSynchronize()));
    CUSTODY_TRY_ASSIGN(auto pinned, context.allocate_host<float4>(1));
    CUSTODY_TRY(custody::map(pinned.write(), [](auto guard) { guard[0] = make_float4(1, 2, 3, 4); }));
    return custody::and_then(context.make_stream(),
                             [&](custody::stream stream) { return stream.upload(pinned); });
}
