// Compares kernels that run on the simulator, with all checks enabled, with the same work in scalar loops.
// Also measures the cost of simulated driver calls.
#include "comparison.hpp"

#include <custody/custody.hpp>
#include <custody/mock/simulator.hpp>

#include <benchmark/benchmark.h>

#include <algorithm>

namespace custody::bench {
namespace {

constexpr std::string_view kernel_source = R"(
    __global__ void saxpy(float a, const float* x, float* y, unsigned count) {
        const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < count) y[i] = a * x[i] + y[i];
    }
    __global__ void reduce(const float* values, float* sums) {
        __shared__ float partial[256];
        partial[threadIdx.x] = values[blockIdx.x * blockDim.x + threadIdx.x];
        __syncthreads();
        for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
            if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
            __syncthreads();
        }
        if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
    }
    __global__ void multiply(const float* a, const float* b, float* product, unsigned size) {
        __shared__ float a_tile[16][16], b_tile[16][16];
        const unsigned row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x;
        float sum = 0;
        for (unsigned tile = 0; tile < size; tile += 16) {
            a_tile[threadIdx.y][threadIdx.x] = a[row * size + tile + threadIdx.x];
            b_tile[threadIdx.y][threadIdx.x] = b[(tile + threadIdx.y) * size + column];
            __syncthreads();
            for (unsigned k = 0; k < 16; ++k) sum += a_tile[threadIdx.y][k] * b_tile[k][threadIdx.x];
            __syncthreads();
        }
        product[row * size + column] = sum;
    })";

/// The same inputs on the host and on the simulator. The values are small integers, so every sum is exact.
struct workload {
    workload(std::size_t input_size, std::size_t output_size) : x(input_size), y(output_size) {
        for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i * 7 % 11);
        device_x = stream.upload(x).value();
        device_y = stream.upload(y).value();
    }
    workload(const workload&) = delete;
    workload& operator=(const workload&) = delete;
    ~workload() {
        verify_result(stream.download(device_y).value() == y && gpu.misuse().empty(),
                      "the simulator's output matches the scalar loop, with no misuse");
    }

    mock::simulator gpu;
    context primary = context::primary(gpu.driver()).value();
    custody::stream stream = primary.make_stream().value();
    custody::module loaded_module = primary.load(compile(kernel_source).value()).value();
    std::vector<float> x, y;
    buffer<float> device_x, device_y;
};

template <class Scalar, class Launch>
void compare_with_loop(const char* name, const std::shared_ptr<workload>& work, int round_count,
                       Scalar scalar_loop, Launch launch) {
    const auto simulated = [=] {
        launch(*work).value();
        work->stream.synchronize().value();
    };
    register_comparison(name, {{"loop", [=] { scalar_loop(work->x, work->y); }}, {"simulator", simulated}},
                        round_count);
}

void compare_saxpy(const char* name, unsigned count, int round_count) {
    const auto work = std::make_shared<workload>(count, count);
    const auto saxpy =
        work->loaded_module.kernel<void(float, const float*, float*, unsigned)>("saxpy").value();
    const auto scalar_loop = [](const auto& x, auto& y) {
        for (std::size_t i = 0; i < x.size(); ++i) y[i] = 2 * x[i] + y[i];
    };
    compare_with_loop(name, work, round_count, scalar_loop, [=](workload& state) {
        return state.stream.launch(saxpy, cover(count, 256), 2.0F, state.device_x, state.device_y, count);
    });
}

void compare_reduction() {
    constexpr std::size_t block_size = 256;
    constexpr std::size_t block_count = 4096;
    const auto work = std::make_shared<workload>(block_size * block_count, block_count);
    const auto reduce = work->loaded_module.kernel<void(const float*, float*)>("reduce").value();
    const auto scalar_loop = [](const auto& values, auto& sums) {
        for (std::size_t i = 0; i < sums.size(); ++i) {
            std::array<float, block_size> partial{};
            for (std::size_t thread = 0; thread < block_size; ++thread)
                partial[thread] = values[i * block_size + thread];
            for (std::size_t half = block_size / 2; half > 0; half /= 2) {
                for (std::size_t thread = 0; thread < half; ++thread)
                    partial[thread] += partial[thread + half];
            }
            sums[i] = partial[0];
        }
    };
    compare_with_loop("reduction", work, 21, scalar_loop, [=](workload& state) {
        return state.stream.launch(reduce, {block_count, block_size}, state.device_x, state.device_y);
    });
}

void compare_matrix_product() {
    constexpr unsigned size = 256;
    const auto work = std::make_shared<workload>(size * size, size * size);
    const auto multiply =
        work->loaded_module.kernel<void(const float*, const float*, float*, unsigned)>("multiply").value();
    const auto scalar_loop = [](const auto& matrix, auto& product) {
        for (std::size_t i = 0; i < product.size(); ++i) {
            float sum = 0;
            for (std::size_t k = 0; k < size; ++k)
                sum += matrix[i / size * size + k] * matrix[k * size + i % size];
            product[i] = sum;
        }
    };
    compare_with_loop("matrix_product", work, 11, scalar_loop, [=](workload& state) {
        return state.stream.launch(multiply, cover({size, size}, {16, 16}), state.device_x, state.device_x,
                                   state.device_y, unsigned{size});
    });
}

/// A simulator with a current context and a stream, which are created with raw driver calls.
struct driver_api_fixture {
    driver_api_fixture() {
        require_success(cuda(call::ctx_create, &context, 0, 0));
        require_success(cuda(call::stream_create, &stream, CU_STREAM_NON_BLOCKING, 0));
    }
    static void require_success(CUresult status) {
        verify_result(status == CUDA_SUCCESS, "the simulated call succeeds");
    }

    mock::simulator gpu;
    const driver_table& cuda = gpu.driver().unsafe_table();
    CUcontext context = nullptr;
    CUstream stream = nullptr;
};

void start_up(benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(driver_api_fixture{}.stream);
}
BENCHMARK(start_up)->Unit(benchmark::kMicrosecond);

/// Measures ten calls that allocate, fill, order two streams, wait and release, after `range(0)` earlier
/// calls and with `range(1)` other live objects.
void ten_calls(benchmark::State& state) {
    const driver_api_fixture fixture;
    const driver_table& cuda = fixture.cuda;
    const auto require_success = driver_api_fixture::require_success;
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUmemoryPool pool = nullptr;
    require_success(cuda(call::mem_pool_create, &pool, &properties));

    CUstream second_stream = nullptr;
    CUevent event = nullptr;
    CUdeviceptr memory = 0;
    const auto create_three_objects = [&] {
        require_success(cuda(call::stream_create, &second_stream, CU_STREAM_NON_BLOCKING, 0));
        require_success(cuda(call::event_create, &event, 0));
        require_success(cuda(call::mem_alloc_from_pool_async, &memory, 256, pool, second_stream));
        require_success(cuda(call::memset_d8_async, memory, 1, 256, second_stream));
        require_success(cuda(call::event_record, event, second_stream));
    };
    const auto run_ten_calls = [&] {
        create_three_objects();
        require_success(cuda(call::stream_wait_event, fixture.stream, event, 0));
        require_success(cuda(call::mem_free_async, memory, fixture.stream));
        require_success(cuda(call::stream_synchronize, fixture.stream));
        require_success(cuda(call::event_destroy, event));
        require_success(cuda(call::stream_destroy, second_stream));
    };
    for (std::int64_t live_count = 0; live_count < state.range(1); live_count += 3) create_three_objects();
    require_success(cuda(call::ctx_synchronize));
    for (std::int64_t call_count = 0; call_count < state.range(0); call_count += 10) run_ten_calls();
    // The synchronization freed many small blocks, which malloc sorts during the next few iterations.
    for (int warm_up = 0; warm_up < 1000; ++warm_up) run_ten_calls();
    for ([[maybe_unused]] auto iteration : state) run_ten_calls();
    verify_result(fixture.gpu.misuse().empty(), "the simulator reports no misuse");
}
BENCHMARK(ten_calls)
    ->ArgNames({"calls", "objects"})
    ->Args({0, 0})
    ->Args({1'000'000, 0})
    ->Args({0, 100'000})
    ->Args({0, 1'000'000})
    ->Iterations(10'000)
    ->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace custody::bench

int main(int argc, char** argv) {
    benchmark::Initialize(&argc, argv);
    custody::bench::compare_saxpy("saxpy", 1 << 20, 51);
    custody::bench::compare_reduction();
    custody::bench::compare_matrix_product();
    custody::bench::compare_saxpy("one_block", 256, 10'001);
    benchmark::RunSpecifiedBenchmarks();
    benchmark::ClearRegisteredBenchmarks();
}
