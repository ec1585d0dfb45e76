// Tests kernel lookup, signature checks, kernel arguments and launch limits.
#include "support/fixtures.hpp"

#include <cuda_fp16.h>

#include <algorithm>

namespace geometry {
struct box {
    float width;
    double height;
};
struct same_size {
    double first, second;
};
}  // namespace geometry

template <>
inline constexpr bool custody::enable_device_copy<geometry::box> = true;
template <>
inline constexpr bool custody::enable_device_copy<geometry::same_size> = true;

namespace custody::testing {
namespace {

const image& get_assorted_kernels() {
    static const image compiled_image =
        require_value(compile(R"(
        namespace geometry {
        struct box { float width; double height; };
        __global__ void area(char sign, box shape, short addend, double* output) {
            *output = sign * shape.width * shape.height + addend;
        }
        }
        namespace a { __global__ void same_name(int* output) { *output = 1; } }
        namespace b { __global__ void same_name(int* output) { *output = 2; } }
        __global__ void store(int* output, int value) { *output = value; }
        __global__ void store(float* __restrict__ output, float value) { *output = value; }
        extern "C" __global__ void unmangled(const int* input, int* output, short addend) {
            *output = *input + addend;
        }
        template <class T, int N> __global__ void multiply(T* data) { *data *= N; }

        __global__ void write_coordinates(unsigned* output, unsigned width, unsigned height, unsigned depth) {
            const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
            const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
            const unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
            if (x < width && y < height && z < depth)
                output[(z * height + y) * width + x] = 100 * z + 10 * y + x;
        }
        __global__ void __launch_bounds__(64) use_shared_memory(int* output, unsigned word_count) {
            __shared__ int static_words[100];
            extern __shared__ int dynamic_words[];
            dynamic_words[word_count - 1] = static_words[threadIdx.x] = 4;
            __syncthreads();
            *output = dynamic_words[word_count - 1] + static_words[0];
        })",
                              {.instantiate = {"multiply<int, 3>", "multiply<float, 2+3>"}}));
    return compiled_image;
}

struct kernel_fixture : context_fixture {
    custody::module assorted_module = require_value(context.load(get_assorted_kernels()));
};

struct launch_limit_fixture : kernel_fixture {
    kernel<void(int*, unsigned)> use_shared_memory =
        require_value(assorted_module.kernel<void(int*, unsigned)>("use_shared_memory"));
    buffer<int> output = require_value(stream.allocate<int>(1));
};

/// Launches the common kernel `add` with arguments that are chosen at run time.
struct dynamic_launch_fixture : context_fixture {
    result<void> launch_add(const std::vector<kernel_argument>& arguments) const {
        const auto untyped_add = std::ranges::find(kernels, "add", &any_kernel::name);
        REQUIRE(untyped_add != kernels.end());
        return stream.launch_dynamic(*untyped_add, {1, 2}, arguments);
    }

    std::vector<any_kernel> kernels = require_value(common_module.kernels());
    buffer<int> data = require_value(stream.upload(std::vector{1, 2}));
};

}  // namespace

TEST_CASE_METHOD(kernel_fixture, "stream::launch passes arguments of mixed sizes, including temporaries",
                 "[kernel]") {
    const auto area =
        require_value(assorted_module.kernel<void(char, geometry::box, short, double*)>("geometry::area"));
    auto output = require_value(stream.allocate<double>(1));
    require_value(stream.launch(area, {1, 1}, char{2}, geometry::box{1.5F, 4}, short{-5}, output.view()));
    CHECK(require_value(stream.download(output)) == std::vector{7.0});
}

TEST_CASE_METHOD(kernel_fixture, "kernel reports its qualified name and parameter layout", "[kernel]") {
    const auto area =
        require_value(assorted_module.kernel<void(char, geometry::box, short, double*)>("geometry::area"));
    CHECK(area.name() == "geometry::area");
    CHECK(area.parameters()[1] == parameter_layout{8, 16});
}

TEST_CASE_METHOD(kernel_fixture, "module::kernel accepts an unqualified, qualified, template or mangled name",
                 "[kernel][module]") {
    auto output = require_value(stream.allocate<int>(1));
    const auto run_kernel = [&](std::string_view name) {
        require_value(stream.launch(require_value(assorted_module.kernel<void(int*)>(name)), {1, 1}, output));
        return require_value(stream.download(output))[0];
    };
    CHECK(run_kernel("a::same_name") == 1);
    CHECK(run_kernel("::b::same_name") == 2);
    CHECK(run_kernel("multiply<int,3>") == 6);
    // The signature selects the instantiation.
    CHECK(run_kernel("multiply") == 18);
    CHECK(run_kernel("_ZN1a9same_nameEPi") == 1);
    CHECK(require_value(assorted_module.kernel("multiply<float, 2+3>")).symbol() ==
          require_value(get_assorted_kernels().get_mangled_name("multiply<float, 2+3>")));
    CHECK(require_value(assorted_module.kernel("area")).name() == "geometry::area");
}

TEST_CASE_METHOD(kernel_fixture, "module::kernel selects an overload by its signature", "[kernel][module]") {
    CHECK(require_value(assorted_module.kernel<void(float*, float)>("store")).symbol() !=
          require_value(assorted_module.kernel<void(int*, int)>("store")).symbol());
}

TEST_CASE_METHOD(kernel_fixture, "module::kernel rejects an ambiguous name", "[kernel][module]") {
    CHECK(require_error(assorted_module.kernel<void(int*)>("same_name")).message() ==
          contains_substring{"ambiguous"});
}

TEST_CASE_METHOD(kernel_fixture, "module::kernel rejects an unknown name and lists the available kernels",
                 "[kernel][module]") {
    CHECK(require_error(assorted_module.kernel("rea")).message() == contains_substring{"geometry::area"});
    CHECK(require_error(assorted_module.kernel("")) == errc::not_found);
}

TEST_CASE_METHOD(kernel_fixture, "module::kernel rejects a signature that differs from the image's",
                 "[kernel][module]") {
    const auto get_mismatch_message = [](const auto& lookup_result) {
        CHECK(require_error(lookup_result) == errc::signature_mismatch);
        return lookup_result.error().message();
    };
    CHECK(get_mismatch_message(common_module.kernel<void(float*, float)>("scale")) ==
          contains_substring{"parameter count 2 differs from the kernel's count of 3"});
    CHECK(get_mismatch_message(common_module.kernel<void(float*, int, std::size_t)>("scale")) ==
          contains_substring{"takes float, not int"});
    CHECK(get_mismatch_message(common_module.kernel<void(const float*, float, std::size_t)>("scale")) ==
          contains_substring{"takes float*, not float const*"});
    CHECK(get_mismatch_message(assorted_module.kernel<void(char, geometry::same_size, short, double*)>(
              "area")) == contains_substring{"takes geometry::box"});
    CHECK(get_mismatch_message(assorted_module.kernel<void(const int*, int*, int)>("unmangled")) ==
          contains_substring{"has size 2 in the kernel, but declared size 4"});
    CHECK(get_mismatch_message(assorted_module.kernel<void(const int*, int*, short, short)>("unmangled")) ==
          contains_substring{"the kernel's count of 3"});
}

TEST_CASE_METHOD(kernel_fixture, "cover provides a thread for each element, in up to three dimensions",
                 "[kernel]") {
    static_assert(cover(1000, 256).grid == dimensions{4});
    static_assert(cover(SIZE_MAX, 2).grid == dimensions{SIZE_MAX / 2 + 1});
    const auto write_coordinates = require_value(
        assorted_module.kernel<void(unsigned*, unsigned, unsigned, unsigned)>("write_coordinates"));
    auto output = require_value(stream.allocate_uninitialized<unsigned>(std::size_t{9} * 5 * 3));
    require_value(stream.launch(write_coordinates, cover({9, 5, 3}, {4, 2, 2}), output, 9U, 5U, 3U));
    const auto values = require_value(stream.download(output));
    CHECK(values[9] == 10);
    CHECK(values.back() == 248);
}

TEST_CASE_METHOD(launch_limit_fixture, "stream::launch names the limit that a launch_config exceeds",
                 "[kernel][error]") {
    const auto get_launch_error = [&](const launch_config& config) {
        const error failure = require_error(stream.launch(use_shared_memory, config, output, 1U));
        CHECK(failure == errc::invalid_launch);
        CHECK(failure.where().line == __LINE__ - 2);
        return failure.message();
    };
    CHECK(get_launch_error({{1, 65536}, 1}) ==
          contains_substring{"grid.y 65536 exceeds the device's limit of 65535"});
    CHECK(get_launch_error({std::uint64_t{1} << 32, 1}) == contains_substring{"grid.x"});
    CHECK(get_launch_error({{1, 1, -1}, 1}) == contains_substring{"grid.z"});
    CHECK(get_launch_error({1, {1, 1025}}) == contains_substring{"block.y"});
    CHECK(get_launch_error({1, {1, 0}}) == contains_substring{"no threads"});
    CHECK(get_launch_error({1, {1, 1, 0}}) == contains_substring{"no threads"});
    CHECK(get_launch_error({1, {1, 1, 65}}) == contains_substring{"block.z"});
    CHECK(get_launch_error({1, {8, 9}}) ==
          contains_substring{"block size 72 exceeds the kernel's limit of 64 threads"});
    CHECK(get_launch_error(cover(100, 0)) == contains_substring{"no threads"});
    CHECK(get_launch_error({1, 1, 100'000}) == contains_substring{"allow_shared_memory"});
}

TEST_CASE_METHOD(launch_limit_fixture,
                 "kernel::allow_shared_memory raises the limit for every handle to the kernel", "[kernel]") {
    CHECK(require_error(stream.launch(use_shared_memory, {1, 1, 100'000}, output, 1U)) ==
          errc::invalid_launch);
    require_value(require_value(assorted_module.kernel("use_shared_memory")).allow_shared_memory(100'000));
    require_value(stream.launch(use_shared_memory, {1, 1, 100'000}, output, 25'000U));
    CHECK(require_value(stream.download(output)) == std::vector{8});
}

TEST_CASE_METHOD(launch_limit_fixture, "kernel::allow_shared_memory rejects a size above the device's limit",
                 "[kernel]") {
    CHECK(require_error(use_shared_memory.allow_shared_memory(SIZE_MAX)) == errc::out_of_range);
}

TEST_CASE_METHOD(launch_limit_fixture, "kernel::attributes reports the kernel's limits and resource usage",
                 "[kernel]") {
    const kernel_attributes attributes = require_value(use_shared_memory.attributes());
    CHECK(attributes.max_threads_per_block == 64);
    CHECK(attributes.static_shared_bytes == 400);
    CHECK(attributes.max_dynamic_shared_bytes == 49152 - 400);
    CHECK(attributes.registers > 0);
}

TEST_CASE_METHOD(launch_limit_fixture, "kernel::prefer accepts a cache preference", "[kernel]") {
    require_value(use_shared_memory.prefer(cache_preference::shared_memory));
}

TEST_CASE_METHOD(launch_limit_fixture,
                 "kernel::occupancy depends on the block size and dynamic shared memory", "[kernel]") {
    const device gpu = require_value(context.device());
    CHECK(require_value(scale.occupancy(256)) ==
          require_value(gpu.get(attribute::max_threads_per_multiprocessor)) / 256);
    CHECK(require_value(scale.occupancy(32, 40'000)) < require_value(scale.occupancy(32)));
}

TEST_CASE_METHOD(launch_limit_fixture, "kernel::occupancy rejects a block size above the kernel's limit",
                 "[kernel]") {
    CHECK(require_error(scale.occupancy(2048)) == errc::invalid_launch);
}

TEST_CASE_METHOD(launch_limit_fixture,
                 "kernel::get_max_occupancy_block_size agrees with occupancy and the launch bounds",
                 "[kernel]") {
    const device gpu = require_value(context.device());
    const occupancy_block_size suggestion = require_value(scale.get_max_occupancy_block_size());
    CHECK(suggestion.blocks == require_value(scale.occupancy(suggestion.threads_per_block)) *
                                   require_value(gpu.get(attribute::multiprocessors)));
    CHECK(require_value(use_shared_memory.get_max_occupancy_block_size()).threads_per_block == 64);
}

TEST_CASE_METHOD(context_fixture, "module::kernels lists every kernel, sorted by symbol",
                 "[kernel][module]") {
    const auto kernels = require_value(common_module.kernels());
    CHECK(require_value(common_module.kernel_count()) == 4);
    REQUIRE(kernels.size() == 4);
    CHECK(std::ranges::is_sorted(kernels, {}, &any_kernel::symbol));
}

TEST_CASE_METHOD(dynamic_launch_fixture, "stream::launch_dynamic accepts arguments chosen at run time",
                 "[kernel]") {
    require_value(launch_add({data, std::as_const(data), data, data.size()}));
    CHECK(require_value(stream.download(data)) == std::vector{2, 4});
}

TEST_CASE_METHOD(dynamic_launch_fixture,
                 "stream::launch_dynamic rejects arguments that do not match the kernel's signature",
                 "[kernel]") {
    CHECK(require_error(launch_add({data, data, data})) == errc::signature_mismatch);
    CHECK(require_error(launch_add({data, data, data, 2})) == errc::signature_mismatch);
    CHECK(require_error(launch_add({data, data, std::as_const(data), data.size()})) ==
          errc::signature_mismatch);
    CHECK(require_error(launch_add({data, data, std::size_t{0}, data.size()})) == errc::signature_mismatch);
}

TEST_CASE_METHOD(dynamic_launch_fixture, "stream::launch_dynamic fails with errc::closed for a closed buffer",
                 "[kernel]") {
    CHECK(require_error(launch_add({data, data, buffer<int>{}, data.size()})) == errc::closed);
}

TEST_CASE_METHOD(context_fixture, "a destroyed module stays loaded until its queued launches complete",
                 "[kernel][module][lifetime]") {
    auto output = require_value(stream.allocate<int>(1));
    {
        const auto store = require_value(
            require_value(context.load(get_assorted_kernels())).kernel<void(int*, int)>("store"));
        stall_stream(stream);
        require_value(stream.launch(store, {1, 1}, output, 42));
    }
    CHECK(require_value(stream.download(output)) == std::vector{42});
}

TEST_CASE_METHOD(context_fixture, "__half2 is a valid element type and kernel parameter",
                 "[kernel][memory]") {
    const auto loaded_module = compile_and_load(R"(
        struct __half2 { short x, y; };
        __global__ void swap_halves(__half2* pair) { *pair = {pair->y, pair->x}; })");
    auto pair = require_value(stream.allocate<__half2>(1));
    require_value(stream.fill(pair, __half2{__half{1.0F}, __half{2.0F}}));
    require_value(
        stream.launch(require_value(loaded_module.kernel<void(__half2*)>("swap_halves")), {1, 1}, pair));
    CHECK(static_cast<float>(require_value(stream.download(pair))[0].x) == 2);
}

}  // namespace custody::testing
