#pragma once

#include "comparison.hpp"
#include "kernels.hpp"

#include <custody/custody.hpp>

#include <bit>

namespace custody::bench {

inline constexpr std::size_t kibibyte = 1 << 10;
inline constexpr std::size_t mebibyte = 1 << 20;

/// Operations per round. This is well below the capacity of the driver's queue, so no call waits for the
/// device.
inline constexpr int batch_size = 200;

inline void require_success(CUresult status) {
    verify_result(status == CUDA_SUCCESS, get_status_name(status));
}

inline std::string format_size(std::size_t bytes) {
    return bytes >= mebibyte   ? std::to_string(bytes / mebibyte) + "MiB"
           : bytes >= kibibyte ? std::to_string(bytes / kibibyte) + "KiB"
                               : std::to_string(bytes) + "B";
}

/// Returns a function that calls `step` `count` times.
template <class Step>
std::function<void()> make_loop(int count, Step step) {
    return [=] {
        for (int i = 0; i < count; ++i) step();
    };
}

/// The context, streams, kernels and buffers that the benchmarks share. The baselines use their raw handles.
struct benchmark_fixture {
    explicit benchmark_fixture(const driver& under_test) : cuda(under_test) {}

    /// Returns a variant that has the context current while it runs. custody is timed with no current
    /// context, which is how applications call it.
    benchmark_variant make_baseline(std::string name, std::function<void()> run,
                                    const std::function<void()>& teardown) const {
        return {
            std::move(name), std::move(run),
            [this, teardown] {
                require_success(cuda.unsafe_table()(call::ctx_set_current, nullptr));
                teardown();
            },
            [this] { require_success(cuda.unsafe_table()(call::ctx_set_current, primary.unsafe_handle())); }};
    }

    /// Registers a comparison of `operation_count` calls of `raw` with as many calls of `with_custody`. Runs
    /// `check` after each round.
    template <class Raw, class WithCustody>
    void compare_with_raw(
        const std::string& name, int round_count, int operation_count, Raw raw, WithCustody with_custody,
        const std::function<void()>& check = [] {}) const {
        const auto teardown = [this, check] {
            primary.synchronize().value();
            check();
        };
        register_comparison(name,
                            {make_baseline("raw", make_loop(operation_count, raw), teardown),
                             {"custody", make_loop(operation_count, with_custody), teardown}},
                            round_count, operation_count);
    }

    /// Verifies that `accumulate` ran `launch_count` times, and resets `total` to zero.
    void verify_and_reset_total(int launch_count) const {
        verify_result(stream.download(total).value() == std::vector(32, 3 * launch_count),
                      "the total includes every launch");
        stream.fill(total, 0).value();
        primary.synchronize().value();
    }

    driver cuda;
    context primary = context::primary(cuda).value();
    custody::stream stream = primary.make_stream().value();
    custody::stream second_stream = primary.make_stream().value();
    image kernel_image = compile(CUSTODY_BENCH_EXPAND_AND_STRINGIFY(CUSTODY_BENCH_KERNELS)).value();
    custody::module loaded_module = primary.load(kernel_image).value();
    kernel<void(const int*, const int*, int*)> accumulate =
        loaded_module.kernel<void(const int*, const int*, int*)>("accumulate").value();
    kernel<void(int*)> increment = loaded_module.kernel<void(int*)>("increment").value();
    buffer<int> ones = stream.upload(std::vector(32, 1)).value();
    buffer<int> twos = stream.upload(std::vector(32, 2)).value();
    device_view<int> total = stream.allocate<int>(32).value();
};

// Each of these registers one group of the benchmarks in custody_bench_gpu.
void compare_launches(const benchmark_fixture& fixture);
void compare_transfers(const benchmark_fixture& fixture);
void compare_allocation(const benchmark_fixture& fixture);
void compare_other_operations(const benchmark_fixture& fixture);

/// Launches `increment` over `count` values with cuLaunchKernel.
void launch_increment_raw(const benchmark_fixture& fixture, CUdeviceptr values, std::size_t count,
                          CUstream stream);

}  // namespace custody::bench
