#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

namespace scoring {

/// Pseudorandom model weights and requests, with the expected score of each request.
struct workload {
    static constexpr std::size_t feature_count = 32;
    static constexpr double tolerance = 1e-5;

    explicit workload(std::size_t request_count)
        : weights(feature_count), requests(request_count * feature_count) {
        auto next_random = [engine = std::minstd_rand{}]() mutable {
            return std::uniform_real_distribution{-1.0F, 1.0F}(engine);
        };
        std::ranges::generate(weights, std::ref(next_random));
        std::ranges::generate(requests, std::ref(next_random));
        for (std::size_t i = 0; i < request_count; ++i) {
            const double sum =
                std::inner_product(weights.begin(), weights.end(), &requests[i * feature_count], 0.0);
            expected_scores.push_back(1 / (1 + std::exp(-sum)));
        }
    }

    std::vector<float> weights;
    std::vector<float> requests;
    std::vector<double> expected_scores;
};

}  // namespace scoring
