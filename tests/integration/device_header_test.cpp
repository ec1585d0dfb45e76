// Tests the headers in custody/device/, and the kernel arguments that correspond to their types.
#include "support/fixtures.hpp"

#include <numeric>
#include <optional>

// These two types must match their definitions in `device_header_source`.
struct row_weights {
    custody::span<const int> factors;
    int offset;
};
struct weighting_operands {
    const row_weights* weights;
    custody::span<const int> input;
    custody::pitched_span<int> output;
};
template <>
inline constexpr bool custody::holds_views<row_weights> = true;
template <>
inline constexpr bool custody::holds_views<weighting_operands> = true;

namespace custody::testing {
namespace {

constexpr std::string_view device_header_source = R"(
#include <custody/device/prelude.hpp>
using namespace custody;
struct row_weights { span<const int> factors; int offset; };
struct weighting_operands { const row_weights* weights; span<const int> input; pitched_span<int> output; };

__global__ void iota(span<int> output) { for (const auto i : grid_stride(output.size())) output[i] = i; }
__global__ void set_element(span<int> output, custody::size_t index) { output[index] = 1; }
__global__ void write_coordinates(pitched_span<int, 3> output) {
    const auto x = global_index(), y = global_index(axis::y), z = global_index(axis::z);
    if (x < output.width() && y < output.height() && z < output.depth())
        output(x, y, z) = 100 * z + 10 * y + x;
}
__global__ void sum_shared_arrays(span<int> output, unsigned dynamic_count) {
    __shared__ shared_array<int, 4> ones, tens;
    dynamic_shared arena;
    const auto hundreds = arena.take<char>(5);
    const auto thousands = arena.take<int>(dynamic_count);
    const auto i = thread_index();
    ones[i] = 1, tens[i] = 10 * i, hundreds[i] = 100, thousands[i] = 1000;
    block_barrier();
    output[i] = ones[3 - i] + tens[3 - i] + hundreds[3 - i] + thousands[3 - i];
}
__device__ void apply_weights(const weighting_operands& operands) {
    const auto x = thread_index(), y = block_index();
    operands.output(x, y) = operands.input[x] * operands.weights->factors[y] + operands.weights->offset;
}
__global__ void weight_by_value(weighting_operands operands) { apply_weights(operands); }
__global__ void weight_by_pointer(const weighting_operands* operands) { apply_weights(*operands); })";

const image& get_device_header_kernels() {
    static const image compiled_image = require_value(compile(device_header_source));
    return compiled_image;
}

struct device_header_fixture : context_fixture {
    using context_fixture::context_fixture;

    custody::module header_module = require_value(context.load(get_device_header_kernels()));
    kernel<void(span<int>)> iota = require_value(header_module.kernel<void(span<int>)>("iota"));
};

/// Always uses the simulator, because a trap on a GPU makes CUDA unusable for the rest of the process.
struct bounds_check_fixture : device_header_fixture {
    bounds_check_fixture() : device_header_fixture(mock::simulator_options{}) {}

    /// Launches a kernel from `loaded_module` that writes index 3 of a span over the first 3 of `values`.
    void write_past_end(const custody::module& loaded_module) {
        require_value(
            stream.launch(require_value(loaded_module.kernel<void(span<int>, std::size_t)>("set_element")),
                          {1, 1}, require_value(values.slice(0, 3)), 3U));
    }

    buffer<int> values = require_value(stream.allocate<int>(4));
};

}  // namespace

TEST_CASE_METHOD(device_header_fixture,
                 "grid_stride visits every element of a span argument with a smaller grid", "[kernel]") {
    auto values = require_value(stream.allocate<int>(100));
    require_value(stream.launch(iota, {3, 4}, require_value(values.slice(1, 98))));
    std::vector<int> expected(100);
    std::iota(expected.begin() + 1, expected.end() - 1, 0);
    CHECK(require_value(stream.download(values)) == expected);
}

TEST_CASE_METHOD(device_header_fixture, "stream::launch passes a 3D view as a pitched_span", "[kernel]") {
    auto volume = require_value(stream.allocate<int, 3>({3, 2, 3}));
    require_value(
        stream.launch(require_value(header_module.kernel<void(pitched_span<int, 3>)>("write_coordinates")),
                      cover({2, 2, 2}, {4, 1, 1}), require_value(volume.slice({1, 0, 1}, {2, 2, 2}))));
    CHECK(require_value(stream.download(volume)) ==
          std::vector{0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 10, 11, 0, 100, 101, 0, 110, 111});
}

TEST_CASE_METHOD(device_header_fixture,
                 "kernel_argument::as passes a view as a span to stream::launch_dynamic", "[kernel]") {
    auto values = require_value(stream.allocate<int>(100));
    require_value(stream.launch_dynamic(
        iota, {1, 1}, std::array{kernel_argument::as<span<int>>(require_value(values.slice(99, 1)))}));
}

TEST_CASE_METHOD(device_header_fixture, "module::kernel rejects a span parameter whose constness differs",
                 "[kernel][module]") {
    CHECK(require_error(header_module.kernel<void(span<const int>)>("iota")) == errc::signature_mismatch);
}

TEST_CASE_METHOD(device_header_fixture, "shared_array and dynamic_shared::take provide distinct arrays",
                 "[kernel]") {
    auto sums = require_value(stream.allocate<int>(4));
    require_value(
        stream.launch(require_value(header_module.kernel<void(span<int>, unsigned)>("sum_shared_arrays")),
                      {1, 4, 24}, sums, 4U));
    CHECK(require_value(stream.download(sums)) == std::vector{1131, 1121, 1111, 1101});
}

TEST_CASE_METHOD(context_fixture, "shared_array supports range-based for loops and const access",
                 "[kernel]") {
    const auto loaded_module = compile_and_load(R"(
#include <custody/device/prelude.hpp>
__global__ void sum_elements(int* output) {
    __shared__ custody::shared_array<int, 3> elements;
    for (int& element : elements) element = 2;
    const auto& const_elements = elements;
    *output = const_elements[2];
    for (const int element : const_elements) *output += element;
})");
    auto output = require_value(stream.allocate<int>(1));
    require_value(
        stream.launch(require_value(loaded_module.kernel<void(int*)>("sum_elements")), {1, 1}, output));
    CHECK(require_value(stream.download(output)) == std::vector{8});
}

TEST_CASE_METHOD(bounds_check_fixture,
                 "dynamic_shared::take traps if the launch has too little shared memory", "[kernel]") {
    require_value(
        stream.launch(require_value(header_module.kernel<void(span<int>, unsigned)>("sum_shared_arrays")),
                      {1, 4, 23}, values, 4U));
    CHECK(require_error(stream.synchronize()) == errc::device_fault);
    expected_findings = {mock::finding_kind::trap};
}

TEST_CASE_METHOD(bounds_check_fixture, "span traps on an out-of-range index", "[kernel]") {
    write_past_end(header_module);
    CHECK(require_error(stream.synchronize()) == errc::device_fault);
    expected_findings = {mock::finding_kind::trap};
}

TEST_CASE_METHOD(bounds_check_fixture,
                 "defining CUSTODY_UNSAFE_NO_BOUNDS_CHECKS disables the bounds check of span",
                 "[kernel][unsafe]") {
    write_past_end(compile_and_load(device_header_source, {.macros = {{"CUSTODY_UNSAFE_NO_BOUNDS_CHECKS"}}}));
    CHECK(require_value(stream.download(values))[3] == 1);
}

TEST_CASE_METHOD(device_header_fixture,
                 "bundle keeps its views alive and tracked, passed by value or stored in a buffer",
                 "[kernel][lifetime][sync]") {
    const auto other_stream = make_stream();
    auto input = require_value(stream.allocate<int>(3));
    auto factors = require_value(stream.allocate<int>(2));
    auto output = require_value(stream.allocate<int, 2>({3, 2}));
    std::optional operands = require_value(bundle<weighting_operands>::of(
        require_value(other_stream.upload_value(require_value(bundle<row_weights>::of(factors, 1000)))),
        input, output));
    auto device_operands = require_value(other_stream.upload_value(*operands));
    const auto weight_by_value =
        require_value(header_module.kernel<void(weighting_operands)>("weight_by_value"));
    const auto weight_by_pointer =
        require_value(header_module.kernel<void(const weighting_operands*)>("weight_by_pointer"));

    stall_stream(stream);
    require_value(stream.launch(iota, {1, 1}, input));
    require_value(stream.fill(factors, 2));
    require_value(input.close());
    require_value(GENERATE(true, false) ? other_stream.launch(weight_by_value, {2, 3}, *operands)
                                        : other_stream.launch(weight_by_pointer, {2, 3}, device_operands));
    operands.reset();
    require_value(device_operands.close());
    require_value(stream.fill(factors, 0));
    CHECK(require_value(stream.download(output)) == std::vector{1000, 1002, 1004, 1000, 1002, 1004});
}

TEST_CASE_METHOD(device_header_fixture,
                 "stream::launch fails with errc::closed for a closed buffer of bundles",
                 "[kernel][lifetime]") {
    const auto other_stream = make_stream();
    auto input = require_value(stream.allocate<int>(3));
    auto factors = require_value(stream.allocate<int>(2));
    auto output = require_value(stream.allocate<int, 2>({3, 2}));
    std::optional operands = require_value(bundle<weighting_operands>::of(
        require_value(other_stream.upload_value(require_value(bundle<row_weights>::of(factors, 1000)))),
        input, output));
    auto device_operands = require_value(other_stream.upload_value(*operands));
    const auto weight_by_pointer =
        require_value(header_module.kernel<void(const weighting_operands*)>("weight_by_pointer"));
    require_value(device_operands.close());
    CHECK(require_error(other_stream.launch(weight_by_pointer, {1, 1}, device_operands)) == errc::closed);
}

TEST_CASE_METHOD(device_header_fixture,
                 "stream::upload_value fails with errc::closed for a bundle with a closed view",
                 "[memory][lifetime]") {
    CHECK(require_error(stream.upload_value(require_value(bundle<row_weights>::of(buffer<int>{}, 0)))) ==
          errc::closed);
}

}  // namespace custody::testing
