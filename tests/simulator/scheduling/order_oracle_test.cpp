// Compares the race detector with a brute-force oracle that keeps the full happens-before set of each step.
#include "simulator/driver_api_fixture.hpp"

#include <bitset>
#include <random>

namespace custody::testing::raw {
namespace {

constexpr std::size_t program_step_count = 40;
using step_set = std::bitset<program_step_count>;

/// Stream 0 is the legacy stream, streams 1 and 2 are blocking, and the others are non-blocking.
class order_oracle {
public:
    static constexpr std::size_t stream_count = 5;

    /// Appends `step` to `stream`, and returns the set of `step` and all steps that happen before it.
    step_set enqueue_step(std::size_t step, std::size_t stream, step_set predecessors = {}) {
        predecessors |= host_synchronized_steps | get_stream_steps(stream) |
                        (stream == 1 || stream == 2 ? stream_steps_[0] : step_set{});
        return stream_steps_[stream] = predecessors.set(step);
    }
    /// Returns the steps that a synchronization with `stream` waits for.
    step_set get_stream_steps(std::size_t stream) const {
        return stream == 0 ? stream_steps_[0] | stream_steps_[1] | stream_steps_[2] : stream_steps_[stream];
    }
    void record_access(std::size_t step, std::size_t stream, std::size_t offset, bool is_write) {
        const step_set unordered = ~enqueue_step(step, stream);
        has_race = has_race ||
                   ((is_write ? writers_[offset] | readers_[offset] : writers_[offset]) & unordered).any();
        (is_write ? writers_ : readers_)[offset].set(step);
    }

    step_set host_synchronized_steps;
    bool has_race = false;

private:
    std::array<step_set, stream_count> stream_steps_{};
    std::array<step_set, 4> writers_{};
    std::array<step_set, 4> readers_{};
};

/// Runs the random program for `seed`, and returns whether the oracle finds a race in it.
bool run_seeded_program(const driver_api_fixture& fixture, unsigned seed) {
    const std::array<CUstream, order_oracle::stream_count> streams{
        nullptr, fixture.create_object(call::stream_create, CU_STREAM_DEFAULT, 0),
        fixture.create_object(call::stream_create, CU_STREAM_DEFAULT, 0), fixture.first_stream,
        fixture.second_stream};
    const std::array events{fixture.create_object(call::event_create, 0),
                            fixture.create_object(call::event_create, 0)};
    const CUdeviceptr scratch = fixture.allocate_device_memory(program_step_count);
    std::array<step_set, 2> event_steps{};
    order_oracle oracle;
    std::minstd_rand random{seed + 1};
    for (std::size_t step = 0; step < program_step_count; ++step) {
        const std::size_t stream = random() % streams.size();
        const std::size_t offset = random() % 4;
        const std::size_t event = random() % events.size();
        const std::size_t choice = random() % 16;
        if (choice < 1) {
            fixture.fill_bytes(fixture.device_data + offset, 1, streams[stream]);
            oracle.record_access(step, stream, offset, true);
        } else if (choice < 3) {
            fixture.require_call(call::memcpy_dtod_async, scratch + step, fixture.device_data + offset, 1U,
                                 streams[stream]);
            oracle.record_access(step, stream, offset, false);
        } else if (choice < 9) {
            fixture.require_call(call::event_record, events[event], streams[stream]);
            event_steps[event] = oracle.enqueue_step(step, stream);
        } else if (choice < 14) {
            fixture.require_call(call::stream_wait_event, streams[stream], events[event], 0U);
            // A wait for an already synchronized event queues nothing, so it does not synchronize with the
            // legacy stream.
            if ((event_steps[event] & ~oracle.host_synchronized_steps).any())
                oracle.enqueue_step(step, stream, event_steps[event]);
        } else if (choice < 15) {
            fixture.require_call(call::stream_synchronize, streams[stream]);
            oracle.host_synchronized_steps |= oracle.get_stream_steps(stream);
        } else {
            fixture.require_call(call::event_synchronize, events[event]);
            oracle.host_synchronized_steps |= event_steps[event];
        }
    }
    return oracle.has_race;
}

}  // namespace

TEST_CASE("simulator::misuse agrees with a happens-before oracle under each schedule", "[simulator][sync]") {
    constexpr unsigned program_count = 500;
    const auto schedule = GENERATE(mock::schedule::latest, mock::schedule::earliest, mock::schedule::random);
    unsigned racy_program_count = 0;
    for (unsigned seed = 0; seed < program_count; ++seed) {
        CAPTURE(seed);
        const driver_api_fixture fixture{{.schedule = schedule, .seed = seed}};
        const bool has_race = run_seeded_program(fixture, seed);
        REQUIRE(fixture.gpu.misuse().empty() != has_race);
        racy_program_count += has_race ? 1 : 0;
    }
    CHECK(racy_program_count > program_count / 5);
    CHECK(racy_program_count < program_count * 4 / 5);
}

}  // namespace custody::testing::raw
