// Which records an access_tracker keeps, and when it queries the driver.
#include "sync/access_tracker.hpp"
#include "unit/intercepting_fixture.hpp"

namespace custody::testing {
namespace {

using detail::access_kind;
using detail::event_policy;
using detail::range_access;

range_access make_read(std::size_t begin, std::size_t end) { return {{begin, end}, access_kind::read}; }
range_access make_write(std::size_t begin, std::size_t end) { return {{begin, end}, access_kind::write}; }
range_access make_keep_alive(std::size_t begin, std::size_t end) {
    return {{begin, end}, access_kind::keep_alive};
}

struct access_tracker_fixture : intercepting_fixture {
    /// Makes an empty submission to `target_stream`, and records `usage` as its access.
    detail::sequence_number submit_access(const custody::stream& target_stream, const range_access& usage) {
        detail::stream_timeline& timeline = *get_timeline(target_stream);
        require_value(tracker.wait_for_conflicts(timeline, usage));
        tracker.reserve_records(1);
        const detail::sequence_number sequence = submit_empty_work(timeline);
        tracker.record_access(timeline, sequence, usage);
        return sequence;
    }
    /// Submits one read from each of `stream_count` new streams.
    void read_from_new_streams(std::size_t stream_count) {
        for (std::size_t i = 0; i < stream_count; ++i)
            submit_access(reader_streams.emplace_back(make_stream()), make_read(0, 1));
    }
    /// Submits `write_count` one-byte writes to `stream`, at consecutive offsets from 0.
    void write_consecutive_bytes(std::size_t write_count) {
        for (std::size_t i = 0; i < write_count; ++i) submit_access(stream, make_write(i, i + 1));
    }
    /// Returns the number of records of `target_stream`, each of which holds a reference to its timeline.
    long get_record_count(const custody::stream& target_stream) const {
        return get_timeline(target_stream).use_count() - initial_reference_count;
    }
    bool is_repeatable(const custody::stream& target_stream, const range_access& requested) {
        return tracker.find_repeated_access(*get_timeline(target_stream), requested) != nullptr;
    }
    /// Returns true if the tracker asks for immediate events, as it does once several streams have used it.
    bool is_multi_stream() const {
        return tracker.get_event_policy(event_policy::batched) == event_policy::immediate;
    }

    const long initial_reference_count = get_timeline(stream).use_count();
    custody::stream other_stream = make_stream();
    std::vector<custody::stream> reader_streams;
    detail::access_tracker tracker{memory_space::device};
};

}  // namespace

TEST_CASE_METHOD(access_tracker_fixture,
                 "access_tracker::record_access updates the record of an identical access", "[sync]") {
    submit_access(stream, make_write(0, 8));
    const detail::sequence_number last_sequence = submit_access(stream, make_write(0, 8));
    REQUIRE(is_repeatable(stream, make_write(0, 8)));
    CHECK(*tracker.find_repeated_access(*get_timeline(stream), make_write(0, 8)) == last_sequence);
    CHECK(get_record_count(stream) == 1);
}

TEST_CASE_METHOD(access_tracker_fixture,
                 "access_tracker::find_repeated_access ignores another stream's record", "[sync]") {
    submit_access(stream, make_write(0, 8));
    CHECK_FALSE(is_repeatable(other_stream, make_write(0, 8)));
}

TEST_CASE_METHOD(access_tracker_fixture,
                 "access_tracker::find_repeated_access finds a record until another stream conflicts",
                 "[sync]") {
    submit_access(stream, make_write(0, 8));
    if (GENERATE(true, false)) submit_access(stream, make_write(0, 8));  // an updated record behaves the same
    submit_access(stream, make_write(4, 12));
    submit_access(other_stream, make_write(12, 16));
    CHECK(is_repeatable(stream, make_write(0, 8)));
    CHECK(is_repeatable(other_stream, make_write(12, 16)));
    submit_access(other_stream, make_read(0, 1));
    CHECK_FALSE(is_repeatable(stream, make_write(0, 8)));
}

TEST_CASE_METHOD(access_tracker_fixture,
                 "access_tracker::record_access erases exactly the records that it supersedes", "[sync]") {
    const auto [earlier_access, is_on_same_stream, later_access, is_superseded] =
        GENERATE(table<range_access, bool, range_access, bool>(
            {{make_read(1, 2), false, make_write(0, 4), true},
             {make_write(1, 2), false, make_write(0, 4), true},
             {make_keep_alive(1, 2), false, make_write(0, 4), false},
             {make_keep_alive(1, 2), true, make_write(0, 4), true},
             {make_write(1, 5), true, make_write(0, 4), false},
             {make_read(1, 2), true, make_read(0, 4), true},
             {make_read(1, 2), false, make_read(0, 4), false},
             {make_write(1, 2), true, make_read(0, 4), false}}));
    submit_access(is_on_same_stream ? stream : other_stream, earlier_access);
    submit_access(stream, later_access);
    CHECK(get_record_count(stream) + get_record_count(other_stream) == (is_superseded ? 1 : 2));
}

TEST_CASE_METHOD(access_tracker_fixture, "access_tracker::record_access erases completed records", "[sync]") {
    submit_access(stream, make_write(0, 1));
    require_value(stream.synchronize());
    submit_access(other_stream, make_write(1, 2));
    CHECK(get_record_count(stream) == 0);
}

TEST_CASE_METHOD(access_tracker_fixture, "access_tracker::request_host_access erases completed records",
                 "[sync]") {
    submit_access(stream, make_write(0, 1));
    require_value(stream.synchronize());
    CHECK(require_value(tracker.request_host_access(make_read(0, 1))).conflicts.empty());
    CHECK(get_record_count(stream) == 0);
}

TEST_CASE_METHOD(access_tracker_fixture,
                 "access_tracker::reserve_records merges the older half of 32 records", "[sync]") {
    write_consecutive_bytes(32);
    CHECK(get_record_count(stream) == 32);
    submit_access(stream, make_write(32, 33));
    CHECK(get_record_count(stream) == 17);
}

TEST_CASE_METHOD(access_tracker_fixture, "access_tracker::find_repeated_access ignores a merged record",
                 "[sync]") {
    write_consecutive_bytes(33);
    CHECK_FALSE(is_repeatable(stream, make_write(0, 17)));
    CHECK(is_repeatable(stream, make_write(17, 18)));
}

TEST_CASE_METHOD(access_tracker_fixture,
                 "access_tracker::reserve_records polls only if merging removes under a quarter", "[sync]") {
    const std::size_t stream_count = GENERATE(16U, 18U);
    read_from_new_streams(stream_count);
    for (std::size_t i = stream_count; i < 32; ++i) submit_access(stream, make_read(i, i + 1));
    const std::size_t query_count =
        count_calls_during(call::stream_query, [&] { submit_access(other_stream, make_read(0, 1)); });
    CHECK((query_count == 0) == (stream_count == 16));
}

TEST_CASE_METHOD(access_tracker_fixture,
                 "access_tracker::reserve_records doubles its limit if no record can be erased", "[sync]") {
    force_queries_pending();
    CHECK(count_calls_during(call::stream_query, [&] { read_from_new_streams(100); }) == 32 + 64);
}

TEST_CASE_METHOD(access_tracker_fixture,
                 "access_tracker::find_only_stream polls before it reports several streams", "[sync]") {
    submit_access(stream, make_read(0, 1));
    submit_access(other_stream, make_read(0, 1));
    force_queries_pending();
    CHECK_FALSE(tracker.find_only_stream());
    stop_intercepting();
    CHECK(tracker.find_only_stream() == std::optional{std::shared_ptr<detail::stream_timeline>{}});
}

TEST_CASE_METHOD(access_tracker_fixture,
                 "access_tracker::is_used_by_other_context is true until that work completes",
                 "[sync][peer]") {
    const auto remote_stream = require_value(open_context(1).make_stream());
    submit_access(stream, make_read(0, 1));
    submit_access(remote_stream, make_read(0, 1));
    CHECK(tracker.is_used_by_other_context(get_context_core(context).device));
    require_value(remote_stream.synchronize());
    CHECK_FALSE(tracker.is_used_by_other_context(get_context_core(context).device));
}

TEST_CASE_METHOD(access_tracker_fixture,
                 "access_tracker::record_earlier_access registers the submission's stream", "[sync]") {
    const auto& other_timeline = get_timeline(other_stream);
    tracker.record_earlier_access({other_timeline, submit_empty_work(*other_timeline)}, make_read(0, 1));
    submit_access(stream, make_read(0, 1));
    CHECK(is_multi_stream());
}

TEST_CASE_METHOD(access_tracker_fixture,
                 "access_tracker::try_reassign_to fails while another stream's access is pending", "[sync]") {
    submit_access(other_stream, make_read(0, 1));
    submit_access(stream, make_read(0, 1));
    CHECK_FALSE(tracker.try_reassign_to(get_timeline(stream).get()));
}

TEST_CASE_METHOD(access_tracker_fixture,
                 "access_tracker::try_reassign_to leaves the new stream as the only user", "[sync]") {
    submit_access(other_stream, make_read(0, 1));
    submit_access(stream, make_read(0, 1));
    require_value(other_stream.synchronize());
    REQUIRE(tracker.try_reassign_to(get_timeline(stream).get()));
    CHECK(get_record_count(other_stream) == 0);
    const bool is_used_by_other_stream = GENERATE(true, false);
    submit_access(is_used_by_other_stream ? other_stream : stream, make_write(0, 1));
    CHECK(is_multi_stream() == is_used_by_other_stream);
}

TEST_CASE_METHOD(access_tracker_fixture,
                 "access_tracker::wait_for_all_accesses does not hold the lock while it waits", "[sync]") {
    submit_access(stream, make_write(0, 1));
    bool was_unlocked = false;
    intercept(call::event_synchronize, [&] {
        was_unlocked = std::unique_lock{tracker, std::try_to_lock}.owns_lock();
        return CUDA_SUCCESS;
    });
    require_value(tracker.wait_for_all_accesses());
    CHECK(was_unlocked);
}

}  // namespace custody::testing
