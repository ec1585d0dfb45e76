#include "doubled.hpp"

#include <custody/mock/catch2.hpp>
#include <custody/mock/simulator.hpp>

TEST_CASE("doubled multiplies each value by 2", "[example]") {
    const std::vector<float> input{1, 2, 3};
    custody::mock::simulator gpu;
    CHECK(doubled(gpu.driver(), input).value() == std::vector<float>{2, 4, 6});
    CHECK(gpu.findings().empty());
}

TEST_CASE("doubled releases its resources when any driver call fails", "[example]") {
    const std::vector<float> input{1, 2, 3};
    CHECK(custody::mock::fail_each_call([&](auto cuda) { return doubled(cuda, input); }).empty());
}
