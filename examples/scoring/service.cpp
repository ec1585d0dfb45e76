#include "service.hpp"

#include <score_rows.kernels.hpp>

#include <algorithm>

namespace scoring {

custody::result<service> service::start(const custody::driver& cuda, std::span<const float> weights,
                                        const service_options& options) {
    if (weights.empty() || options.batch_size == 0) {
        return custody::error{custody::errc::invalid_argument,
                              "weight count {} and batch_size {} must both be at least 1", weights.size(),
                              options.batch_size};
    }
    CUSTODY_TRY_ASSIGN(const auto context, custody::context::primary(cuda));
    CUSTODY_TRY_ASSIGN(const auto image, custody::kernels::score_rows());
    CUSTODY_TRY_ASSIGN(const auto loaded_module, context.load(image));

    service instance;
    CUSTODY_TRY_ASSIGN(instance.score_rows_, loaded_module.kernel<score_rows_signature>("score_rows"));
    CUSTODY_TRY_ASSIGN(instance.stream_, context.make_stream());
    CUSTODY_TRY_ASSIGN(instance.pool_, context.make_pool({.max_bytes = options.batch_bytes}));
    CUSTODY_TRY_ASSIGN(instance.weights_, instance.stream_.upload(weights));
    instance.batch_size_ = options.batch_size;
    return instance;
}

custody::result<std::vector<float>> service::score(std::span<const float> requests) {
    const std::size_t feature_count = weights_.size();
    if (requests.size() % feature_count != 0) {
        return custody::error{custody::errc::size_mismatch,
                              "requests has {} values, which is not a multiple of the feature count {}",
                              requests.size(), feature_count};
    }
    std::vector<float> scores(requests.size() / feature_count);
    for (std::size_t scored_count = 0; scored_count < scores.size();) {
        const std::size_t count = std::min(batch_size_, scores.size() - scored_count);
        const auto batch_result =
            score_batch(requests.subspan(scored_count * feature_count, count * feature_count),
                        std::span{scores}.subspan(scored_count, count));
        if (batch_result) {
            scored_count += count;
        } else if (batch_result.error() == custody::errc::out_of_memory && count > 1) {
            batch_size_ = count / 2;
        } else {
            return batch_result.error();
        }
    }
    return scores;
}

// The buffers return their memory to the pool on every return path, including errors.
custody::result<void> service::score_batch(std::span<const float> requests, std::span<float> scores) const {
    CUSTODY_TRY_ASSIGN(auto rows,
                       pool_.allocate_uninitialized<float, 2>(stream_, {weights_.size(), scores.size()}));
    CUSTODY_TRY_ASSIGN(auto device_scores, pool_.allocate_uninitialized<float>(stream_, scores.size()));
    CUSTODY_TRY(stream_.copy(requests, rows));
    CUSTODY_TRY(
        stream_.launch(score_rows_, custody::cover(scores.size(), 128), rows, weights_, device_scores));
    return stream_.copy(device_scores, scores);
}

}  // namespace scoring
