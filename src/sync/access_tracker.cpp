#include "sync/access_tracker.hpp"

#include "support/unique_number.hpp"
#include "sync/stream_wait.hpp"

#include <algorithm>
#include <tuple>

namespace custody::detail {

access_tracker::access_tracker(memory_space space) noexcept
    : id_(generate_unique_number<access_tracker>()), is_host_accessible_(is_host_accessible(space)) {}

result<void> access_tracker::check_host_conflicts(const range_access& requested) noexcept {
    host_accesses_.remove_if(
        [](const host_access_record& record) { return !record.is_active.load(std::memory_order_acquire); });
    for (const host_access_record& record : host_accesses_) {
        if (record.usage.conflicts_with(requested)) {
            return error{errc::busy,
                         "requested byte range [{}, {}) conflicts with range [{}, {}), which is held by a "
                         "host_guard or an active unsafe_scope",
                         requested.range.begin,
                         requested.range.end,
                         record.usage.range.begin,
                         record.usage.range.end};
        }
    }
    return success();
}

host_access_flag* access_tracker::add_host_access(const range_access& usage) {
    return &host_accesses_.emplace_front(usage).is_active;
}

void access_tracker::register_stream(const stream_timeline& timeline) noexcept {
    if (first_timeline_id_ == 0) first_timeline_id_ = timeline.get_id();
    is_multi_stream_ = is_multi_stream_ || first_timeline_id_ != timeline.get_id();
}

void access_tracker::insert_record(access_record record) {
    const auto position =
        std::ranges::upper_bound(records_, record.timeline_id, {}, &access_record::timeline_id);
    records_.insert(position, std::move(record));
}

void access_tracker::reserve_records(std::size_t record_count) {
    if (records_.size() >= record_limit_) compact_records();
    if (records_.capacity() < records_.size() + record_count)
        records_.reserve(2 * records_.size() + record_count);
}

result<void> access_tracker::wait_for_conflicts(stream_timeline& timeline, const range_access& requested) {
    if (!host_accesses_.empty()) CUSTODY_TRY(check_host_conflicts(requested));
    register_stream(timeline);
    timeline.callbacks.dependencies.inherit(write_dependencies_);
    // A stream's newest records tend to be last, and a wait for a later submission covers the earlier ones.
    for (auto record = records_.rbegin(); record != records_.rend(); ++record) {
        if (record->timeline.get() != &timeline && record->usage.conflicts_with(requested) &&
            !record->is_completed())
            CUSTODY_TRY(timeline.order_after(*record->timeline, record->sequence));
    }
    return success();
}

void access_tracker::record_access(stream_timeline& timeline, sequence_number sequence,
                                   const range_access& usage) noexcept {
    bool is_recorded = false;
    std::erase_if(records_, [&](access_record& record) {
        const bool is_same_stream = record.timeline.get() == &timeline;
        if (is_same_stream && record.usage == usage) {
            record.sequence = sequence;
            record.has_no_later_conflict = is_recorded = true;
            return false;
        }
        if (!is_same_stream && record.usage.conflicts_with(usage)) record.has_no_later_conflict = false;
        const bool can_supersede = usage.kind == access_kind::write
                                       ? is_same_stream || record.usage.kind != access_kind::keep_alive
                                       : is_same_stream && record.usage.kind == usage.kind;
        return (can_supersede && usage.range.covers(record.usage.range)) || record.is_completed();
    });
    if (!is_recorded)
        insert_record({{timeline.shared_from_this(), sequence}, usage, timeline.get_id(), true});
}

void access_tracker::record_earlier_access(const submission_ref& submission, const range_access& usage) {
    register_stream(*submission.timeline);
    for (access_record& record : records_) record.has_no_later_conflict = false;
    insert_record({submission, usage, submission.timeline->get_id(), false});
}

void access_tracker::erase_completed_records() noexcept {
    std::erase_if(records_, [](const access_record& record) { return record.is_completed(); });
}

void access_tracker::poll_and_erase_completed_records() noexcept {
    std::erase_if(records_, [](const access_record& record) { return record.poll_completion(); });
}

// For each stream and access kind, merges the older half of the records into one that spans them all. Recent
// records stay exact, because an unnecessary wait for one of those would be the longest.
void access_tracker::compact_records() noexcept {
    const auto get_group = [](const access_record& record) {
        return std::pair{record.timeline_id, record.usage.kind};
    };
    std::ranges::sort(records_, {}, [&](const access_record& record) {
        return std::tuple{get_group(record), record.sequence};
    });
    for (auto record = records_.begin(); record != records_.end();) {
        const auto group_end =
            std::ranges::upper_bound(record, records_.end(), get_group(*record), {}, get_group);
        const auto merged = record + (group_end - record) / 2;
        for (; record != merged; ++record) {
            byte_range& range = merged->usage.range;
            range = {std::min(range.begin, record->usage.range.begin),
                     std::max(range.end, record->usage.range.end)};
            merged->has_no_later_conflict = false;
            record->timeline.reset();
        }
        record = group_end;
    }
    std::erase_if(records_, [](const access_record& record) { return record.timeline == nullptr; });
    // Merging cannot shrink the records of many different streams; only polling can remove those.
    if (records_.size() > record_limit_ * 3 / 4) poll_and_erase_completed_records();
    record_limit_ = std::max(default_record_limit, 2 * records_.size());
}

result<access_tracker::host_access_request> access_tracker::request_host_access(
    const range_access& requested) {
    const std::lock_guard lock{mutex_};
    CUSTODY_TRY(check_host_conflicts(requested));
    erase_completed_records();
    std::vector<submission_ref> conflicts;
    std::ranges::copy_if(records_, std::back_inserter(conflicts),
                         [&](const access_record& record) { return record.usage.conflicts_with(requested); });
    return host_access_request{add_host_access(requested), std::move(conflicts)};
}

result<void> access_tracker::wait_for_all_accesses() noexcept {
    for (;;) {
        std::unique_lock lock{mutex_};
        erase_completed_records();
        if (records_.empty()) return success();
        const submission_ref submission = records_.back();
        lock.unlock();
        CUSTODY_TRY(wait_for_completion(*submission.timeline, submission.sequence));
    }
}

std::optional<std::shared_ptr<stream_timeline>> access_tracker::find_only_stream() noexcept {
    const std::lock_guard lock{mutex_};
    const auto has_several_streams = [&] {
        return std::ranges::any_of(records_, [&](const access_record& record) {
            return record.timeline != records_.front().timeline;
        });
    };
    erase_completed_records();
    if (has_several_streams()) poll_and_erase_completed_records();
    if (has_several_streams()) return std::nullopt;
    return records_.empty() ? nullptr : records_.front().timeline;
}

bool access_tracker::poll_idle() noexcept {
    const std::lock_guard lock{mutex_};
    poll_and_erase_completed_records();
    return records_.empty();
}

result<void> access_tracker::take_callback_failure(access_kind kind) const noexcept {
    CUSTODY_TRY(write_dependencies_.take_failure());
    return kind == access_kind::write ? read_dependencies_.take_failure() : success();
}

bool access_tracker::is_used_by_other_context(const device_context& context) noexcept {
    const std::lock_guard lock{mutex_};
    erase_completed_records();
    return std::ranges::any_of(
        records_, [&](const access_record& record) { return !record.timeline->belongs_to(context); });
}

}  // namespace custody::detail
