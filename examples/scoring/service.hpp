#pragma once

#include <custody/custody.hpp>

namespace scoring {

struct service_options {
    /// The maximum number of requests in one batch.
    std::size_t batch_size = 4096;
    /// The maximum amount of device memory that batches may use. There is no limit by default.
    std::optional<std::size_t> batch_bytes{};
};

/// Scores requests in batches, and halves its batch size whenever the device runs out of memory.
class service {
public:
    /// Loads the kernel and uploads `weights`, which has one element per feature.
    static custody::result<service> start(const custody::driver& cuda, std::span<const float> weights,
                                          const service_options& options = {});

    /// Returns one score per request. `requests` holds the requests consecutively, each with one feature per
    /// weight. Fails with `errc::out_of_memory` only if a single request does not fit; the service remains
    /// usable after that.
    custody::result<std::vector<float>> score(std::span<const float> requests);

    std::size_t get_batch_size() const { return batch_size_; }

private:
    using score_rows_signature = void(custody::pitched_span<const float>, custody::span<const float>,
                                      custody::span<float>);

    service() = default;
    custody::result<void> score_batch(std::span<const float> requests, std::span<float> scores) const;

    custody::stream stream_;
    custody::pool pool_;
    custody::kernel<score_rows_signature> score_rows_;
    custody::buffer<float> weights_;
    std::size_t batch_size_ = 0;
};

}  // namespace scoring
