// Sharpens one region of a grayscale frame in place, using pitched buffers and a texture.
#include "harness.hpp"

#include <unsharp_mask.kernels.hpp>

#include <algorithm>

namespace {

using pixel = std::uint8_t;
using pixel_span = custody::pitched_span<pixel>;
using unsharp_mask_signature = void(custody::texture_object, custody::pitched_span<pixel>, float);

/// Sharpens `region` in place. It can be pageable host memory with any row pitch.
custody::result<void> sharpen(const custody::context& context, pixel_span region, float amount) {
    CUSTODY_TRY_ASSIGN(const auto image, custody::kernels::unsharp_mask());
    CUSTODY_TRY_ASSIGN(const auto loaded_module, context.load(image));
    CUSTODY_TRY_ASSIGN(const auto unsharp_mask, loaded_module.kernel<unsharp_mask_signature>("unsharp_mask"));
    CUSTODY_TRY_ASSIGN(const auto stream, context.make_stream());

    CUSTODY_TRY_ASSIGN(const auto original, stream.upload(region));
    CUSTODY_TRY_ASSIGN(auto sharpened, stream.allocate_uninitialized<pixel, 2>(original.extent()));
    CUSTODY_TRY_ASSIGN(const auto source,
                       custody::texture::over(
                           original, {.filter = custody::filter_mode::linear, .normalized_values = true}));
    CUSTODY_TRY(
        stream.launch(unsharp_mask, custody::cover(sharpened.extent(), {32, 8}), source, sharpened, amount));
    return stream.copy(sharpened, region);
}

/// Computes the expected pixel at (`x`, `y`). Like the texture, it clamps coordinates to the edge of
/// `region`.
double sharpen_on_host(pixel_span region, std::size_t x, std::size_t y, double amount) {
    const auto get_neighbors = [](std::size_t position, std::size_t size) {
        return std::array{std::max<std::size_t>(position, 1) - 1, position, position,
                          std::min(position + 1, size - 1)};
    };
    double blurred = 0;
    for (const std::size_t row : get_neighbors(y, region.height())) {
        for (const std::size_t column : get_neighbors(x, region.width()))
            blurred += region(column, row) / 16.0;
    }
    return std::clamp(region(x, y) + amount * (region(x, y) - blurred), 0.0, 255.0);
}

constexpr custody::extent frame_size{331, 200};
constexpr float amount = 1.5F;

/// Returns a test pattern of concentric rings whose frequency increases with the distance from the origin.
std::vector<pixel> make_zone_plate() {
    std::vector<pixel> frame;
    for (std::size_t y = 0; y < frame_size.height(); ++y) {
        for (std::size_t x = 0; x < frame_size.width(); ++x) {
            frame.push_back(
                static_cast<pixel>(128 + 90 * std::cos(static_cast<double>(x * x + y * y) / 300)));
        }
    }
    return frame;
}

custody::result<pixel_span> get_region(std::span<pixel> frame) {
    CUSTODY_TRY_ASSIGN(const pixel_span full_frame, custody::pitched(frame, frame_size));
    return full_frame.slice(37, 21, 203, 150);
}

custody::result<example::check_summary> run_sharpen(const custody::driver& cuda) {
    CUSTODY_TRY_ASSIGN(const auto context, custody::context::primary(cuda));
    std::vector<pixel> frame = make_zone_plate();
    CUSTODY_TRY_ASSIGN(const pixel_span region, get_region(frame));
    CUSTODY_TRY(sharpen(context, region, amount));

    std::vector<pixel> original = make_zone_plate();
    CUSTODY_TRY_ASSIGN(const pixel_span original_region, get_region(original));
    example::check_summary summary;
    for (std::size_t y = 0; y < region.height(); ++y) {
        for (std::size_t x = 0; x < region.width(); ++x) {
            summary.expect_near(region(x, y), sharpen_on_host(original_region, x, y, amount), 1);
            region(x, y) = original_region(x, y);
        }
    }
    // The region has been restored, so the frames are equal unless a pixel outside it changed.
    summary.expect_near(frame == original, true);
    return summary;
}

}  // namespace

int main() { return example::run_on_gpu_or_simulator(run_sharpen); }
