#include <custody/device/prelude.hpp>

/// Adds `amount` times the difference between each pixel and its blurred neighborhood. `source` must use
/// linear filtering and return values normalized to [0, 1].
__global__ void unsharp_mask(custody::texture_object source, custody::pitched_span<unsigned char> destination,
                             float amount) {
    for (const auto y : custody::grid_stride(destination.height(), custody::axis::y)) {
        for (const auto x : custody::grid_stride(destination.width())) {
            const auto sample = [&](float offset_x, float offset_y) {
                return tex2D<float>(source, x + offset_x, y + offset_y);
            };
            // A sample at a pixel's corner is the mean of the four adjacent pixels, so four samples form a
            // 3x3 Gaussian blur.
            const float blurred = (sample(0, 0) + sample(1, 0) + sample(0, 1) + sample(1, 1)) / 4;
            const float center = sample(0.5F, 0.5F);
            destination(x, y) = __float2uint_rn(255 * __saturatef(center + amount * (center - blurred)));
        }
    }
}
