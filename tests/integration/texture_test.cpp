#include "support/fixtures.hpp"

#include <vector_types.h>

#include <bit>

// The declared format has four bytes and the type has three, so the type must not satisfy `texel`.
using three_bytes = std::array<std::uint8_t, 3>;
template <>
inline constexpr custody::texel_format custody::texel_format_of<three_bytes>{CU_AD_FORMAT_UNSIGNED_INT8, 4};

namespace custody::testing {
namespace {

static_assert(texel_format_of<uchar4> == texel_format{CU_AD_FORMAT_UNSIGNED_INT8, 4});
static_assert(texel_format_of<short2> == texel_format{CU_AD_FORMAT_SIGNED_INT16, 2});
static_assert(texel_format_of<std::array<unsigned, 2>> == texel_format{CU_AD_FORMAT_UNSIGNED_INT32, 2});
static_assert(texel_format_of<int> == texel_format{CU_AD_FORMAT_SIGNED_INT32, 1});
static_assert(!texel<float3> && !texel<double> && !texel<std::array<float2, 2>> && !texel<three_bytes>);

const image& get_texture_kernels() {
    static const image compiled_image = require_value(compile(R"(
#include <custody/device/prelude.hpp>
using namespace custody;
extern "C" __global__ void sample_2d(cudaTextureObject_t source, const float2* points, float* output) {
    output[threadIdx.x] = tex2D<float>(source, points[threadIdx.x].x, points[threadIdx.x].y);
}
__global__ void fetch_1d(texture_object source, span<int> output) {
    output[threadIdx.x] = tex1Dfetch<int2>(source, threadIdx.x).y;
}
__global__ void sample_1d(cudaTextureObject_t source, span<float> output) {
    output[0] = tex1D<float>(source, 1.0f);
}
__global__ void sample_border(texture_object source, span<int2> output) {
    output[0] = tex2D<int2>(source, 9.0f, 0.0f);
}
__global__ void write_3d(surface_object destination) {
    surf3Dwrite(make_uchar4(threadIdx.x, threadIdx.y, threadIdx.z, 9), destination,
                threadIdx.x * 4, threadIdx.y, threadIdx.z);
}
__global__ void sample_3d(texture_object source, span<uchar4> output) {
    output[0] = tex3D<uchar4>(source, 2.5f, 1.5f, 0.5f);
})"));
    return compiled_image;
}

struct texture_fixture : context_fixture {
    /// Returns the values of the 2D texture `source` at `points`.
    std::vector<float> sample_points(const texture& source,
                                     const std::vector<std::array<float, 2>>& points) const {
        auto output = require_value(stream.allocate<float>(points.size()));
        require_value(stream.launch(sample_2d, {1, points.size()}, source,
                                    require_value(stream.upload(points)), output));
        return require_value(stream.download(output));
    }

    custody::module texture_module = require_value(context.load(get_texture_kernels()));
    kernel<void(texture_object, const std::array<float, 2>*, float*)> sample_2d = require_value(
        texture_module.kernel<void(texture_object, const std::array<float, 2>*, float*)>("sample_2d"));
};

struct texture_validation_fixture : context_fixture {
    /// Checks that `call_result` holds `errc::invalid_argument`, and returns the error's message.
    static std::string get_rejection_message(const auto& call_result) {
        CHECK(require_error(call_result) == errc::invalid_argument);
        return require_error(call_result).message();
    }

    array_buffer<int, 2> integer_array = require_value(stream.allocate_array<int, 2>({4, 4}));
    buffer<float> linear_data = require_value(stream.allocate<float>(1024));
};

}  // namespace

TEST_CASE_METHOD(texture_fixture,
                 "texture::over applies the filter and address modes to an array or pitched buffer",
                 "[texture]") {
    auto array = require_value(stream.allocate_array<float, 2>({2, 2}));
    require_value(stream.copy(std::array{1.0F, 3.0F, 5.0F, 7.0F}, array));
    const auto pitched_copy = require_value(stream.upload(array));
    const bool is_array = GENERATE(true, false);
    const auto make_texture = [&](const texture_options& options) {
        return require_value(is_array ? texture::over(array, options) : texture::over(pitched_copy, options));
    };
    CHECK(sample_points(make_texture({}), {{0.9F, 0}, {1, 1}, {9, -9}}) == std::vector<float>{1, 7, 3});
    CHECK(sample_points(make_texture({.filter = filter_mode::linear}), {{1, 0.5F}, {1, 1}}) ==
          std::vector<float>{2, 4});
    CHECK(sample_points(
              make_texture({.addressing = {address_mode::border, address_mode::clamp, address_mode::clamp},
                            .border_color = {-1}}),
              {{9, 0}, {0, 9}}) == std::vector<float>{-1, 5});
    CHECK(sample_points(
              make_texture({.addressing = {address_mode::wrap, address_mode::mirror, address_mode::clamp},
                            .normalized_coordinates = true}),
              {{1.25F, 1.25F}}) == std::vector<float>{5});
}

TEST_CASE_METHOD(texture_fixture, "texture::over a 1D buffer fetches integer texels by index", "[texture]") {
    auto output = require_value(stream.allocate<int>(2));
    const auto pair_texture =
        require_value(texture::over(require_value(stream.upload(std::vector<int2>{{1, 2}, {3, 4}}))));
    require_value(
        stream.launch(require_value(texture_module.kernel<void(texture_object, span<int>)>("fetch_1d")),
                      {1, 2}, pair_texture, output));
    CHECK(require_value(stream.download(output)) == std::vector{2, 4});
}

TEST_CASE_METHOD(texture_fixture, "texture_options::normalized_values maps 8-bit texels to the range 0 to 1",
                 "[texture]") {
    auto byte_array = require_value(stream.allocate_array<std::uint8_t>(2));
    require_value(stream.fill(byte_array, 255));
    auto output = require_value(stream.allocate<float, 0>({}));
    require_value(stream.launch(
        require_value(texture_module.kernel<void(texture_object, span<float>)>("sample_1d")), {1, 1},
        require_value(texture::over(byte_array, {.filter = filter_mode::linear, .normalized_values = true})),
        output));
    CHECK(require_value(stream.download(output)) == 1);
}

TEST_CASE_METHOD(texture_fixture,
                 "texture and surface keep their array alive and are ordered as accesses to it",
                 "[texture][lifetime][sync]") {
    auto array = require_value(stream.allocate_array<uchar4, 3>({3, 2, 2}));
    auto destination = require_value(surface::over(array));
    auto source = require_value(texture::over(array));
    require_value(array.close());
    const auto other_stream = make_stream();
    auto output = require_value(other_stream.allocate<uchar4, 0>({}));
    const auto write_3d = require_value(texture_module.kernel<void(surface_object)>("write_3d"));
    const auto sample_3d =
        require_value(texture_module.kernel<void(texture_object, span<uchar4>)>("sample_3d"));
    stall_stream(stream);
    require_value(stream.launch(write_3d, {1, {3, 2, 2}}, destination));
    require_value(other_stream.launch(sample_3d, {1, 1}, source, output));
    require_value(destination.close());
    require_value(source.close());
    CHECK(std::bit_cast<std::uint32_t>(require_value(other_stream.download(output))) == 0x09000102);
}

TEST_CASE_METHOD(texture_fixture, "stream::launch fails with errc::closed for a closed surface",
                 "[texture][kernel]") {
    auto array = require_value(stream.allocate_array<uchar4, 3>({3, 2, 2}));
    auto destination = require_value(surface::over(array));
    const auto write_3d = require_value(texture_module.kernel<void(surface_object)>("write_3d"));
    require_value(destination.close());
    CHECK(require_error(stream.launch(write_3d, {1, 1}, destination)) == errc::closed);
}

TEST_CASE_METHOD(texture_fixture, "an integer texture returns border_color exactly", "[texture]") {
    const auto array = require_value(stream.allocate_array<int2, 2>({2, 2}));
    const auto border_texture = require_value(
        texture::over(array, {.addressing = address_mode::border, .border_color = {-7, 0x7fff'ffff}}));
    auto output = require_value(stream.allocate<int2>(1));
    require_value(
        stream.launch(require_value(texture_module.kernel<void(texture_object, span<int2>)>("sample_border")),
                      {1, 1}, border_texture, output));
    CHECK(require_value(stream.download(require_value(output.as<int>()))) == std::vector{-7, 0x7fff'ffff});
}

TEST_CASE_METHOD(context_fixture,
                 "texture::over rejects a border_color that the integer texel cannot represent",
                 "[texture]") {
    const auto byte_array = require_value(stream.allocate_array<std::uint8_t>(1));
    CHECK(texture::over(byte_array, {.border_color = {255}}));
    for (const double color : {0.5, -1.0, 256.0})
        CHECK(require_error(texture::over(byte_array, {.border_color = {color}})).message() ==
              contains_substring{"fit in 8 bits"});
}

TEST_CASE_METHOD(texture_validation_fixture,
                 "texture::over rejects options that do not apply to the texel type", "[texture]") {
    CHECK(get_rejection_message(texture::over(integer_array, {.filter = filter_mode::linear})) ==
          contains_substring{"linear filtering needs"});
    CHECK(get_rejection_message(texture::over(integer_array, {.normalized_values = true})) ==
          contains_substring{"8 or 16 bits"});
    CHECK(get_rejection_message(texture::over(linear_data, {.normalized_values = true})) ==
          contains_substring{"8 or 16 bits"});
}

TEST_CASE_METHOD(texture_validation_fixture,
                 "texture::over rejects address_mode::wrap without normalized coordinates", "[texture]") {
    CHECK(get_rejection_message(texture::over(integer_array, {.addressing = {address_mode::wrap}})) ==
          contains_substring{"normalized_coordinates"});
}

TEST_CASE_METHOD(texture_validation_fixture, "texture::over rejects a slice of an array", "[texture]") {
    CHECK(get_rejection_message(texture::over(require_value(integer_array.slice({0, 0}, {4, 3})))) ==
          contains_substring{"whole array"});
}

TEST_CASE_METHOD(texture_validation_fixture, "texture::over rejects sampling options for a 1D buffer",
                 "[texture]") {
    CHECK(get_rejection_message(texture::over(linear_data, {.filter = filter_mode::linear})) ==
          contains_substring{"fetched by index"});
    CHECK(get_rejection_message(texture::over(linear_data, {.normalized_coordinates = true})) ==
          contains_substring{"fetched by index"});
    CHECK(get_rejection_message(texture::over(
              linear_data, {.addressing = {address_mode::border, address_mode::clamp,
                                           address_mode::clamp}})) == contains_substring{"fetched by index"});
}

TEST_CASE_METHOD(texture_validation_fixture, "texture::over rejects a misaligned address or pitch",
                 "[texture]") {
    CHECK(get_rejection_message(texture::over(require_value(linear_data.slice(1, 4)))) ==
          contains_substring{"multiple of 512"});
    CHECK(get_rejection_message(texture::over(require_value(pitched(linear_data, extent{3, 3})))) ==
          contains_substring{"row pitch 12"});
}

TEST_CASE_METHOD(texture_validation_fixture, "texture::over rejects an extent above the device's limit",
                 "[texture]") {
    CHECK(get_rejection_message(texture::over(require_value(stream.allocate<char, 2>({1, 70'000})))) ==
          contains_substring{"texture height 70000"});
}

TEST_CASE_METHOD(texture_validation_fixture, "texture::over and surface::over reject empty memory",
                 "[texture]") {
    CHECK(get_rejection_message(texture::over(require_value(linear_data.slice(0, 0)))) ==
          contains_substring{"at least one texel"});
    auto empty_array = require_value(stream.allocate_array<int>(0));
    CHECK(get_rejection_message(surface::over(empty_array)) == contains_substring{"at least one texel"});
}

TEST_CASE_METHOD(texture_validation_fixture, "texture::over fails with errc::closed for a closed buffer",
                 "[texture]") {
    CHECK(require_error(texture::over(buffer<float>{})) == errc::closed);
}

}  // namespace custody::testing
