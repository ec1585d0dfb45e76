#include "../../fuzz/program.hpp"
#include "support/fixtures.hpp"

#include <random>

namespace custody::testing {
namespace {

/// Runs fuzzer programs on one driver. Keeps both contexts open, because a real driver takes about 0.1 s to
/// create one.
struct program_runner {
    explicit program_runner(const driver& tested_driver) : cuda(tested_driver) {
        require_value(primary.grant_access(peer));
        require_value(peer.grant_access(primary));
    }
    std::uint64_t run(std::span<const std::uint8_t> bytes) const {
        fuzz::input_reader input{bytes.data(), bytes.size()};
        return fuzz::run_program(
            cuda, [&] { return unsafe_borrow(cuda, peer.unsafe_handle()); }, input);
    }

    driver cuda;
    context primary = require_value(context::primary(cuda));
    context peer = require_value(context::create(cuda));
};

}  // namespace

TEST_CASE_METHOD(driver_fixture,
                 "random programs produce the same results on the test driver and on an eager simulator",
                 "[differential][sync]") {
    const driver_fixture eager_fixture{{.schedule = mock::schedule::earliest}};
    const program_runner tested{cuda};
    const program_runner reference{eager_fixture.cuda};
    const std::size_t program_count = get_environment_number("CUSTODY_PROGRAMS", 200);
    const std::size_t first_seed = get_environment_number("CUSTODY_FIRST_SEED", 0);
    for (std::size_t seed = first_seed; seed < first_seed + program_count; ++seed) {
        std::mt19937_64 random{seed};
        std::vector<std::uint8_t> bytes(20 + random() % 300);
        std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(random()); });
        CAPTURE(seed);
        // Run the simulator first, so that a program that would hang a GPU is reported instead.
        const std::uint64_t expected = reference.run(bytes);
        REQUIRE(tested.run(bytes) == expected);
    }
}

}  // namespace custody::testing
