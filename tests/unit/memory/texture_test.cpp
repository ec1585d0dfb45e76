// Texel formats, texture options and the device's texture limits.
#include "support/fixtures.hpp"

namespace custody::testing {

TEST_CASE("deduce_texel_format returns the channel format and count of an element type", "[texture]") {
    CHECK(detail::deduce_texel_format<std::array<short, 2>>() == texel_format{CU_AD_FORMAT_SIGNED_INT16, 2});
}

TEST_CASE("deduce_texel_format has no format for three channels or for double", "[texture]") {
    CHECK(detail::deduce_texel_format<std::array<float, 3>>() == texel_format{});
    CHECK(detail::deduce_texel_format<double>() != texel_format{CU_AD_FORMAT_FLOAT, 1});
}

TEST_CASE("get_channel_bytes returns 2 for each 16-bit format", "[texture]") {
    CHECK(detail::get_channel_bytes(
              GENERATE(CU_AD_FORMAT_SIGNED_INT16, CU_AD_FORMAT_UNSIGNED_INT16, CU_AD_FORMAT_HALF)) == 2);
}

TEST_CASE("matches_element_size accepts only a supported format and channel count", "[texture]") {
    CHECK(detail::matches_element_size({CU_AD_FORMAT_FLOAT, 2}, 8));
    CHECK_FALSE(detail::matches_element_size({CU_AD_FORMAT_NV12, 1}, 1));
    CHECK_FALSE(detail::matches_element_size({CU_AD_FORMAT_FLOAT, 8}, 32));
}

TEST_CASE("texture_object and surface_object convert to their handles", "[texture]") {
    CHECK(static_cast<unsigned long long>(texture_object{5}) == 5);
    CHECK(static_cast<unsigned long long>(surface_object{6}) == 6);
}

TEST_CASE("texture_options::addressing applies a single mode to every axis", "[texture]") {
    using enum address_mode;
    CHECK(texture_options{.addressing = {border}}.addressing.axes == std::array{border, border, border});
}

TEST_CASE("texture_options::addressing clamps the third axis if two modes are given", "[texture]") {
    using enum address_mode;
    CHECK(texture_options{.addressing = {border, mirror}}.addressing.axes ==
          std::array{border, mirror, clamp});
}

TEST_CASE("texture::over names the device limit that a 2D buffer exceeds", "[texture]") {
    const auto [limit_attribute, expected_message] = GENERATE(table<CUdevice_attribute, std::string>(
        {{CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH, "texture row pitch"},
         {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH, "texture width"},
         {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT, "texture height"}}));
    const context_fixture fixture{{.attributes = {{limit_attribute, 3}}}};
    CHECK(require_error(texture::over(require_value(fixture.stream.allocate<float, 2>({4, 4})))).message() ==
          contains_substring{expected_message});
}

TEST_CASE_METHOD(context_fixture, "texture::over rejects address_mode::mirror without normalized_coordinates",
                 "[texture]") {
    const auto volume = require_value(stream.allocate_array<float, 3>({2, 2, 2}));
    CHECK(require_error(texture::over(volume, {.addressing = {address_mode::mirror}})).message() ==
          contains_substring{"normalized_coordinates"});
}

}  // namespace custody::testing
