// Tests the out-of-memory path without a GPU. The simulator checks the results, and the scripted mock checks
// the driver calls.
#include "service.hpp"
#include "workload.hpp"

#include <custody/mock/catch2.hpp>
#include <custody/mock/simulator.hpp>

namespace {

using trompeloeil::_;

constexpr std::size_t request_bytes = scoring::workload::feature_count * sizeof(float);

bool has_expected_scores(const custody::result<std::vector<float>>& scores,
                         const scoring::workload& workload) {
    return scores &&
           std::ranges::equal(scores.value(), workload.expected_scores, [](double actual, double expected) {
               return std::abs(actual - expected) <= scoring::workload::tolerance;
           });
}

struct simulator_fixture {
    const scoring::workload burst{100};
    custody::mock::simulator gpu;
    scoring::service service =
        scoring::service::start(gpu.driver(), burst.weights, {.batch_size = 64}).value();
};

struct scripted_fixture {
    /// Scores the burst while the allocations for 8 requests and then for 4 requests fail.
    void score_after_two_failed_allocations() {
        trompeloeil::sequence attempts;
        REQUIRE_CALL(script, mem_alloc_from_pool_async(_, 8 * request_bytes, _, _))
            .IN_SEQUENCE(attempts)
            .RETURN(CUDA_ERROR_OUT_OF_MEMORY);
        REQUIRE_CALL(script, mem_alloc_from_pool_async(_, 4 * request_bytes, _, _))
            .IN_SEQUENCE(attempts)
            .RETURN(CUDA_ERROR_OUT_OF_MEMORY);
        CHECK(has_expected_scores(service.score(burst.requests), burst));
    }

    const scoring::workload burst{8};
    custody::mock::simulator gpu;
    custody::mock::scripted script{gpu.driver()};
    scoring::service service = scoring::service::start(script.driver(), burst.weights).value();
};

}  // namespace

TEST_CASE_METHOD(simulator_fixture, "service::score keeps the batch size when memory is sufficient",
                 "[scoring]") {
    CHECK(has_expected_scores(service.score(burst.requests), burst));
    CHECK(service.get_batch_size() == 64);
}

TEST_CASE_METHOD(simulator_fixture, "service::score halves the batch size until a batch fits", "[scoring]") {
    gpu.cap_memory(30 * request_bytes);
    CHECK(has_expected_scores(service.score(burst.requests), burst));
    CHECK(service.get_batch_size() == 16);
    CHECK(gpu.misuse().empty());
}

TEST_CASE_METHOD(simulator_fixture, "service::score succeeds after an out-of-memory failure", "[scoring]") {
    gpu.cap_memory(0);
    CHECK(service.score(burst.requests).error() == custody::errc::out_of_memory);
    gpu.cap_memory(std::size_t{1} << 30);
    CHECK(has_expected_scores(service.score(burst.requests), burst));
    CHECK(gpu.misuse().empty());
}

TEST_CASE("service leaks nothing and returns no wrong score when any driver call fails", "[scoring]") {
    const scoring::workload burst{6};
    const auto serve = [&](const custody::driver& cuda) {
        auto service = scoring::service::start(cuda, burst.weights, {.batch_bytes = 4 * request_bytes});
        if (!service) return;
        const auto scores = service.value().score(burst.requests);
        if (scores) CHECK(has_expected_scores(scores, burst));
    };
    CHECK(custody::mock::fail_each_call(serve).empty());
}

TEST_CASE_METHOD(scripted_fixture, "service::score halves the allocation size after each failure",
                 "[scoring]") {
    score_after_two_failed_allocations();
    CHECK(service.get_batch_size() == 2);
}

TEST_CASE_METHOD(scripted_fixture, "service::score reuses the reduced batch size in later calls",
                 "[scoring]") {
    score_after_two_failed_allocations();
    FORBID_CALL(script, mem_alloc_from_pool_async(_, trompeloeil::gt(2 * request_bytes), _, _));
    CHECK(has_expected_scores(service.score(burst.requests), burst));
}

TEST_CASE_METHOD(scripted_fixture, "service::score does not retry other errors", "[scoring]") {
    const std::size_t batch_size = service.get_batch_size();
    REQUIRE_CALL(script, mem_alloc_from_pool_async(_, _, _, _)).RETURN(CUDA_ERROR_INVALID_VALUE);
    CHECK(service.score(burst.requests).error().status() == CUDA_ERROR_INVALID_VALUE);
    CHECK(service.get_batch_size() == batch_size);
}
