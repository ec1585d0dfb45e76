#include <custody/device/prelude.hpp>

/// Computes a logistic regression score for each row of `requests`.
__global__ void score_rows(custody::pitched_span<const float> requests, custody::span<const float> weights,
                           custody::span<float> scores) {
    for (const auto request : custody::grid_stride(requests.height())) {
        const auto features = requests.row(request);
        float sum = 0;
        for (size_t i = 0; i < features.size(); ++i) sum += weights[i] * features[i];
        scores[request] = 1 / (1 + expf(-sum));
    }
}
