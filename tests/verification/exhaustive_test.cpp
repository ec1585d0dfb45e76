// Checks every short program over three streams and two buffers. Programs that differ only by renumbering
// streams or buffers, or by mirroring ranges, are checked once.
#include "support/fixtures.hpp"

#include <iostream>
#include <map>

namespace custody::testing {
namespace {

constexpr std::size_t stream_count = 3;
constexpr std::size_t buffer_count = 2;
constexpr std::size_t words_per_buffer = 3;
constexpr std::size_t max_program_length = 5;

struct word_range {
    std::size_t first;
    std::size_t count;
};
/// The full buffer, and two subranges that overlap each other.
constexpr std::array<word_range, 3> word_ranges{{{0, 3}, {0, 2}, {1, 2}}};

struct program_step {
    enum action_kind : std::uint8_t { read, write, host_read, host_write, destroy };

    bool is_queued() const { return action <= write; }
    friend std::ostream& operator<<(std::ostream& out, const program_step& step) {
        constexpr std::array names{"read", "write", "host read", "host write", "destroy"};
        return out << names[step.action] << " buffer " << step.buffer << " range " << step.range << " stream "
                   << step.stream;
    }

    action_kind action;
    std::size_t buffer;
    std::size_t stream = 0;
    std::size_t range = 0;
};

/// Visits `program` and each extension of it up to `length` steps. To skip symmetric programs, a step uses a
/// stream, buffer or range index only if all lower indices have been used; `max_indices` holds the highest
/// allowed.
template <class Visit>
void for_each_program(std::vector<program_step>& program, std::size_t length, program_step max_indices,
                      Visit& visit) {
    if (!program.empty()) visit(program);
    if (program.size() == length) return;
    const auto visit_with = [&](program_step next) {
        program_step next_max_indices = max_indices;
        next_max_indices.buffer = std::max(next_max_indices.buffer, next.buffer + 1);
        if (next.is_queued()) next_max_indices.stream = std::max(next_max_indices.stream, next.stream + 1);
        next_max_indices.range = std::max(next_max_indices.range, next.range + 1);
        program.push_back(next);
        for_each_program(program, length, next_max_indices, visit);
        program.pop_back();
    };
    for (std::size_t buffer = 0; buffer <= std::min(max_indices.buffer, buffer_count - 1); ++buffer) {
        for (const auto action : {program_step::host_read, program_step::host_write, program_step::destroy})
            visit_with({action, buffer});
        for (std::size_t stream = 0; stream <= std::min(max_indices.stream, stream_count - 1); ++stream) {
            for (std::size_t range = 0; range <= std::min(max_indices.range, word_ranges.size() - 1);
                 ++range) {
                for (const auto action : {program_step::read, program_step::write})
                    visit_with({action, buffer, stream, range});
            }
        }
    }
}

/// For each stream, the number of its latest operation that happens before a given point. Operation numbers
/// increase across programs.
using vector_clock = std::array<std::size_t, stream_count + 1>;

void merge_clock(vector_clock& target, const vector_clock& other) {
    std::ranges::transform(target, other, target.begin(), [](auto a, auto b) { return std::max(a, b); });
}

/// A driver handler that forwards every call, and derives each stream's vector clock from event records and
/// waits.
struct dependency_tracer {
    template <class Call, class... Arguments>
    CUresult operator()(Call tag, Arguments... arguments) {
        const std::tuple argument_tuple{arguments...};
        if constexpr (Call::id == call::event_record)
            events[std::get<0>(argument_tuple)] = get_clock(std::get<1>(argument_tuple));
        if constexpr (Call::id == call::stream_wait_event)
            merge_clock(get_clock(std::get<0>(argument_tuple)), events[std::get<1>(argument_tuple)]);
        if constexpr (Call::id == call::memcpy_dtod_async || Call::id == call::memcpy_htod_async ||
                      Call::id == call::memcpy_dtoh_async || Call::id == call::memset_d8_async)
            get_clock(std::get<3>(argument_tuple))[get_stream_index(std::get<3>(argument_tuple))] =
                operation_number;
        return next_driver.unsafe_table()(tag, arguments...);
    }
    std::size_t get_stream_index(CUstream stream) {
        return indices.try_emplace(stream, indices.size()).first->second;
    }
    vector_clock& get_clock(CUstream stream) { return streams.at(get_stream_index(stream)); }

    driver next_driver;
    std::size_t operation_number = 0;
    std::map<CUstream, std::size_t> indices{};
    std::array<vector_clock, stream_count + 1> streams{};
    std::map<CUevent, vector_clock> events{};
};

/// Runs programs on buffers of type `Buffer`, and fails on a wrong value, a misuse or an unnecessary wait.
/// Each buffer is allocated by the first step that uses it.
template <class Buffer>
class order_checker {
public:
    explicit order_checker(bool has_cache) {
        traced_driver_.tune(has_cache ? tuning{} : tuning::off());
        for (std::size_t i = 0; i < stream_slots_.size(); ++i) {
            stream_slot& stream_entry = stream_slots_[i];
            stream_entry.stream = require_value(context_.make_stream());
            tracer_->get_stream_index(stream_entry.stream.unsafe_handle());
            std::vector<int> values;
            for (std::size_t word = 0; word < max_program_length * words_per_buffer; ++word)
                values.push_back(get_step_value(word / words_per_buffer));
            stream_entry.sources = require_value(stream_entry.stream.upload(values));
            stream_entry.results = require_value(stream_entry.stream.template allocate<int>(values.size()));
        }
    }

    void operator()(const std::vector<program_step>& program) {
        first_operation_ = tracer_->operation_number + 1;
        bool values_match = true;
        for (std::size_t index = 0; index < program.size(); ++index)
            values_match &= run_step(program[index], index);
        for (buffer_slot& buffer_entry : buffer_slots_)
            values_match &= !buffer_entry.memory.is_open() || check_host_read(buffer_entry);
        buffer_slots_ = {};
        for (stream_slot& stream_entry : stream_slots_) values_match &= check_results(stream_entry);
        const findings misuse = fixture_.simulator->misuse();
        if (values_match && misuse.empty() && !has_unnecessary_wait_) return;
        CAPTURE(program, misuse, values_match, has_unnecessary_wait_);
        FAIL("a program produced a wrong value, a misuse or an unnecessary wait");
    }

private:
    static constexpr bool is_pinned = Buffer::space == memory_space::host;
    static constexpr std::size_t host_stream_index = stream_count;

    /// A stream, and the source and result buffers that only it uses.
    struct stream_slot {
        custody::stream stream;
        buffer<int> sources;
        buffer<int> results;
        std::map<std::size_t, int> expected;
        /// The latest operations that this stream is allowed to wait for.
        vector_clock allowed_clock{};
    };
    struct access_record {
        std::size_t stream;
        bool writes;
        /// The stream's clock at the access. Empty if the buffer was not yet shared between streams, in which
        /// case a wait for the access may cover all work on its stream.
        std::optional<vector_clock> exact_clock;
    };
    struct buffer_slot {
        Buffer memory;
        std::array<int, words_per_buffer> model{};
        std::vector<access_record> accesses;
        bool is_shared = false;
    };

    static int get_step_value(std::size_t index) { return static_cast<int>(index) + 1; }

    /// Records an access, and allows `stream` to wait for each earlier conflicting access. Ranges are not
    /// compared, because every pair overlaps.
    void record_access(buffer_slot& buffer_entry, std::size_t stream, bool writes) {
        vector_clock& allowed_clock = stream_slots_[stream].allowed_clock;
        for (const access_record& earlier : buffer_entry.accesses) {
            buffer_entry.is_shared |= earlier.stream != stream;
            if (writes || earlier.writes)
                merge_clock(allowed_clock,
                            earlier.exact_clock.value_or(stream_slots_[earlier.stream].allowed_clock));
        }
        allowed_clock[stream] = ++tracer_->operation_number;
        buffer_entry.accesses.push_back(
            {stream, writes, buffer_entry.is_shared ? std::optional{allowed_clock} : std::nullopt});
    }

    void allocate(buffer_slot& buffer_entry, std::size_t stream) {
        if constexpr (is_pinned) {
            buffer_entry.memory = require_value(context_.allocate_host<int>(words_per_buffer));
        } else {
            record_access(buffer_entry, stream, true);
            buffer_entry.memory =
                require_value(stream_slots_[stream].stream.template allocate<int>(words_per_buffer));
        }
    }

    bool check_host_read(buffer_slot& buffer_entry) {
        if constexpr (is_pinned) {
            const auto guard = require_value(buffer_entry.memory.read());
            fixture_.simulator->host_reads(std::as_bytes(guard.span()));
            return std::ranges::equal(guard, buffer_entry.model);
        } else {
            record_access(buffer_entry, host_stream_index, false);
            return std::ranges::equal(
                require_value(stream_slots_[host_stream_index].stream.download(buffer_entry.memory)),
                buffer_entry.model);
        }
    }

    void write_from_host(buffer_slot& buffer_entry) {
        if constexpr (is_pinned) {
            const auto guard = require_value(buffer_entry.memory.write());
            fixture_.simulator->host_writes(std::as_bytes(guard.span()));
            std::ranges::copy(buffer_entry.model, guard.begin());
        } else {
            record_access(buffer_entry, host_stream_index, true);
            require_value(
                stream_slots_[host_stream_index].stream.copy(buffer_entry.model, buffer_entry.memory));
        }
    }

    bool run_step(const program_step& step, std::size_t index) {
        buffer_slot& buffer_entry = buffer_slots_[step.buffer];
        if (step.action == program_step::destroy) {
            buffer_entry = {};
            return true;
        }
        if (!buffer_entry.memory.is_open())
            allocate(buffer_entry, step.is_queued() ? step.stream : host_stream_index);
        const auto [first, count] = word_ranges[step.range];
        const std::span model{&buffer_entry.model[first], count};
        if (step.action == program_step::host_read) return check_host_read(buffer_entry);
        if (step.action != program_step::read) std::ranges::fill(model, get_step_value(index));
        if (step.action == program_step::host_write) {
            write_from_host(buffer_entry);
            return true;
        }

        stream_slot& stream_entry = stream_slots_[step.stream];
        const std::size_t offset = index * words_per_buffer;
        record_access(buffer_entry, step.stream, step.action == program_step::write);
        if (step.action == program_step::write) {
            require_value(stream_entry.stream.copy(stream_entry.sources.slice(offset, count),
                                                   buffer_entry.memory.slice(first, count)));
        } else {
            require_value(stream_entry.stream.copy(buffer_entry.memory.slice(first, count),
                                                   stream_entry.results.slice(offset, count)));
            for (std::size_t i = 0; i < count; ++i) stream_entry.expected[offset + i] = model[i];
        }
        for (std::size_t other = 0; other < stream_count; ++other)
            has_unnecessary_wait_ |= tracer_->streams[step.stream][other] >
                                     std::max(stream_entry.allowed_clock[other], first_operation_ - 1);
        return true;
    }

    bool check_results(stream_slot& stream_entry) {
        if (stream_entry.expected.empty()) return stream_entry.stream.synchronize().has_value();
        const auto actual = require_value(stream_entry.stream.download(stream_entry.results));
        return std::ranges::all_of(std::exchange(stream_entry.expected, {}),
                                   [&](auto entry) { return actual[entry.first] == entry.second; });
    }

    driver_fixture fixture_{mock::simulator_options{}};
    std::shared_ptr<dependency_tracer> tracer_ =
        std::make_shared<dependency_tracer>(dependency_tracer{fixture_.cuda});
    driver traced_driver_ = driver::from_handler(tracer_);
    context context_ = require_value(context::primary(traced_driver_));
    std::array<stream_slot, stream_count + 1> stream_slots_;
    std::array<buffer_slot, buffer_count> buffer_slots_;
    std::size_t first_operation_ = 0;
    bool has_unnecessary_wait_ = false;
};

template <class Buffer>
void check_every_program() {
    const std::size_t length =
        std::min(get_environment_number("CUSTODY_PROGRAM_LENGTH", 3), max_program_length);
    for (const bool has_cache : {false, true}) {
        order_checker<Buffer> checker{has_cache};
        std::size_t count = 0;
        const auto visit = [&](const auto& program) { ++count, checker(program); };
        std::vector<program_step> program;
        for_each_program(program, length, {.action = {}, .buffer = 0, .stream = 0, .range = 1}, visit);
        std::cout << count << " programs of up to " << length << " steps, with the cache "
                  << (has_cache ? "on\n" : "off\n");
    }
}

}  // namespace

TEST_CASE("every short program on device memory has exactly the required ordering",
          "[exhaustive][sync][memory]") {
    check_every_program<buffer<int>>();
}

TEST_CASE("every short program on pinned memory has exactly the required ordering",
          "[exhaustive][sync][host_memory]") {
    check_every_program<host_buffer<int>>();
}

}  // namespace custody::testing
