// Scores a burst of requests with a memory limit that is too small for the initial batch size.
#include "harness.hpp"
#include "service.hpp"
#include "workload.hpp"

namespace {

custody::result<example::check_summary> serve_burst(const custody::driver& cuda) {
    const scoring::workload burst{5000};
    const scoring::service_options options{.batch_size = 4096, .batch_bytes = 100'000};
    CUSTODY_TRY_ASSIGN(auto service, scoring::service::start(cuda, burst.weights, options));
    CUSTODY_TRY_ASSIGN(const auto scores, service.score(burst.requests));
    std::cout << "The batch size changed from " << options.batch_size << " to " << service.get_batch_size()
              << '\n';

    example::check_summary summary;
    summary.expect_near(service.get_batch_size() < options.batch_size, true);
    for (std::size_t i = 0; i < burst.expected_scores.size(); ++i) {
        summary.expect_near(scores.at(i), burst.expected_scores[i], scoring::workload::tolerance);
    }
    return summary;
}

}  // namespace

int main() { return example::run_on_gpu_or_simulator(serve_burst); }
