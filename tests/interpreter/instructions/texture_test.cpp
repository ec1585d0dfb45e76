// The texture and surface instructions, and the CUDA C++ functions that compile to them.
#include "interpreter/instructions/texture_cases.hpp"
#include "interpreter/texture_fixture.hpp"

#include <algorithm>
#include <map>

namespace custody::testing {
namespace {

struct texture_case_fixture : context_fixture {
    /// Runs `test_case`, and returns the hash of the texels if its instruction is a store, or of the loaded
    /// values otherwise.
    std::uint64_t compute_result_hash(const texture_case& test_case) {
        const raw_texture texture{*this, test_case.config};
        texture.write_texels(test_case.texels);
        if (!modules_by_instruction.contains(test_case.instruction))
            modules_by_instruction.emplace(
                test_case.instruction,
                require_value(context.load(require_value(image::from_ptx(test_case.generate_ptx())))));
        const auto test_kernel =
            require_value(modules_by_instruction.at(test_case.instruction)
                              .kernel<void(unsigned long long, const std::uint32_t*, std::uint32_t*)>("run"));
        const std::size_t sample_count = test_case.coordinates.size() / 3;
        auto output = require_value(stream.allocate<std::uint32_t>(4 * sample_count));
        require_value(stream.launch(test_kernel, {1, sample_count}, texture.get_handle(),
                                    require_value(stream.upload(test_case.coordinates)), output));
        const auto loaded_values = require_value(stream.download(output));
        return test_case.is_store() ? hash_bytes(texture.read_texels())
                                    : hash_bytes(std::as_bytes(std::span{loaded_values}));
    }

    std::map<std::string, custody::module> modules_by_instruction;
};

/// Runs a test case twice: with optimization and as a debug build.
struct texture_function_fixture : texture_kernel_fixture {
    /// Compiles `body` with `compile_kernel`, and launches it with `config` on `texture` and `output`.
    void launch_kernel(const std::string& body, const launch_config& config, const raw_texture& texture) {
        require_value(
            stream.launch(compile_kernel(body, {.debug = debug}), config, texture.get_handle(), output));
    }

    const debug_level debug = GENERATE(debug_level::none, debug_level::full);
};

}  // namespace

// To add a case, add a line with an arbitrary hash to texture_results.txt and run this test on a GPU. The
// failure message shows the correct hash.
TEST_CASE_METHOD(texture_case_fixture,
                 "each texture and surface instruction matches the result recorded on a GPU",
                 "[interpreter][texture]") {
    const auto cases = read_texture_cases();
    REQUIRE(cases.size() > 400);
    for (const texture_case& test_case : cases) {
        CAPTURE(test_case.line);
        CHECK(compute_result_hash(test_case) == test_case.expected_hash);
    }
}

TEST_CASE_METHOD(texture_function_fixture,
                 "tex2D with linear filtering returns the mean halfway between texels",
                 "[interpreter][texture]") {
    texture_config config{.extent = {4, 3}};
    config.sampling.filterMode = CU_TR_FILTER_MODE_LINEAR;
    const raw_texture texture{*this, config};
    texture.write_ascending_floats();
    launch_kernel("out[3 * y + x] = tex2D<float>(handle, x + 1, y + 1);", {1, {3, 2}}, texture);
    CHECK(require_value(stream.download(output)) == std::vector{2.5F, 3.5F, 4.5F, 6.5F, 7.5F, 8.5F});
}

TEST_CASE_METHOD(texture_function_fixture, "tex1Dfetch returns zero past the end of linear memory",
                 "[interpreter][texture]") {
    const raw_texture texture{*this,
                              {.resource = texture_resource::linear, .extent = {4}, .channel_count = 2}};
    texture.write_ascending_floats();
    launch_kernel("out[x] = tex1Dfetch<float2>(handle, x).y;", {1, 6}, texture);
    CHECK(require_value(stream.download(output)) == std::vector<float>{1, 3, 5, 7, 0, 0});
}

TEST_CASE_METHOD(texture_function_fixture,
                 "surf3Dwrite with cudaBoundaryModeZero writes only texels that are in bounds",
                 "[interpreter][texture]") {
    const raw_texture surface{*this, {.resource = texture_resource::surface, .extent = {2, 2, 2}}};
    surface.write_ascending_floats();
    launch_kernel("surf3Dwrite(-1.0F, handle, 4, x, x, cudaBoundaryModeZero);", {1, 3}, surface);
    const std::vector<float> expected{0, -1, 2, 3, 4, 5, 6, -1};
    CHECK(std::ranges::equal(surface.read_texels(), std::as_bytes(std::span{expected})));
}

TEST_CASE_METHOD(texture_function_fixture, "surf2Dread returns the texels that an earlier launch wrote",
                 "[interpreter][texture]") {
    const raw_texture surface{*this, {.resource = texture_resource::surface, .extent = {3, 2}}};
    launch_kernel("surf2Dwrite(10.0F * y + x, handle, 4 * x, y);", {1, {3, 2}}, surface);
    launch_kernel("out[3 * y + x] = surf2Dread<float>(handle, 4 * x + 4, y, cudaBoundaryModeClamp);",
                  {1, {3, 2}}, surface);
    CHECK(require_value(stream.download(output)) == std::vector<float>{1, 2, 2, 11, 12, 12});
}

}  // namespace custody::testing
