#pragma once

#include "sync/stream_timeline.hpp"

#include <custody/detail/region.hpp>

#include <algorithm>
#include <forward_list>

namespace custody::detail {

/// The pending accesses to one block of physical memory, by streams and by the host. Ranges are offsets into
/// the physical memory, so two mappings of the same bytes conflict.
///
/// Invariant: each pending access either has a record, or is ordered before a recorded access that covers its
/// bytes and conflicts with everything that it conflicts with. Waiting for the conflicting records is
/// therefore sufficient.
class access_tracker {
public:
    explicit access_tracker(memory_space space) noexcept;

    /// Returns a number that no other tracker of the process has. Trackers are locked in order of it.
    std::uint64_t get_id() const noexcept { return id_; }

    void lock() noexcept { mutex_.lock(); }
    bool try_lock() noexcept { return mutex_.try_lock(); }
    void unlock() noexcept { mutex_.unlock(); }

    /// @name Members that require the lock
    /// A submission holds it from `wait_for_conflicts` to `record_access`.
    /// @{

    /// If `timeline` has made an identical access and no other stream has conflicted with it since, returns
    /// that record's sequence number; otherwise null. Updating the number then has the effect of
    /// `wait_for_conflicts` and `record_access`.
    sequence_number* find_repeated_access(const stream_timeline& timeline,
                                          const range_access& requested) noexcept {
        if (!host_accesses_.empty()) return nullptr;
        const std::uint64_t timeline_id = timeline.get_id();
        auto record = is_multi_stream_
                          ? std::ranges::lower_bound(records_, timeline_id, {}, &access_record::timeline_id)
                          : records_.begin();
        for (; record != records_.end() && record->timeline_id <= timeline_id; ++record) {
            if (record->usage == requested && record->timeline_id == timeline_id &&
                record->has_no_later_conflict)
                return &record->sequence;
        }
        return nullptr;
    }

    /// Makes `timeline` wait, on the device, for the accesses that conflict with `requested`. Fails with
    /// `errc::busy` if a host access conflicts.
    result<void> wait_for_conflicts(stream_timeline& timeline, const range_access& requested);
    /// Makes the memory depend on the callbacks on which `timeline` depends. Those of a read matter only to a
    /// later write by the host.
    void inherit_callback_dependencies(const stream_timeline& timeline, access_kind kind) {
        if (kind == access_kind::write) {
            write_dependencies_.inherit(timeline.callbacks.dependencies);
        } else if (is_host_accessible_) {
            read_dependencies_.inherit(timeline.callbacks.dependencies);
        }
    }
    /// Ensures that `record_count` calls of `record_access`, which follow the enqueue, cannot fail.
    void reserve_records(std::size_t record_count);
    /// Returns when an access needs its completion event. `host_policy` applies to host-accessible memory
    /// that only one stream has used.
    event_policy get_event_policy(event_policy host_policy) const noexcept {
        if (is_multi_stream_) return event_policy::immediate;
        return is_host_accessible_ ? host_policy : event_policy::lazy;
    }
    /// Records the access of submission `sequence`, and erases the records that it supersedes.
    void record_access(stream_timeline& timeline, sequence_number sequence,
                       const range_access& usage) noexcept;
    /// Records an access by a submission that was made before the memory was tracked.
    void record_earlier_access(const submission_ref& submission, const range_access& usage);

    /// Makes every access that conflicts with `usage` fail until the returned flag is cleared. Clearing it
    /// needs no lock.
    host_access_flag* add_host_access(const range_access& usage);

    /// @}

    /// Prepares memory that has no owner for reuse by `next_timeline`, or by any stream if that is null.
    /// Returns false if another stream may still be using it. The caller has exclusive access, so this needs
    /// no lock.
    bool try_reassign_to(const stream_timeline* next_timeline) noexcept {
        const auto is_of_other_stream = [&](const access_record& record) {
            return record.timeline.get() != next_timeline;
        };
        for (const access_record& record : records_) {
            if (is_of_other_stream(record) && !record.is_completed()) return false;
        }
        std::erase_if(records_, is_of_other_stream);
        first_timeline_id_ = next_timeline != nullptr ? next_timeline->get_id() : 0;
        is_multi_stream_ = false;
        write_dependencies_.clear();
        read_dependencies_.clear();
        return true;
    }

    /// @name Members that are called without the lock
    /// @{

    struct host_access_request {
        host_access_flag* flag;
        /// The submissions that must complete before the host may access the bytes.
        std::vector<submission_ref> conflicts;
    };
    /// Registers the access of a host guard. Fails with `errc::busy` if another host access conflicts.
    result<host_access_request> request_host_access(const range_access& requested);

    /// Blocks until every access has completed. The memory must not receive new accesses meanwhile.
    result<void> wait_for_all_accesses() noexcept;

    /// Returns the only stream that may still be using the memory, a null pointer if there is none, or
    /// `std::nullopt` if there are several. May query the driver.
    std::optional<std::shared_ptr<stream_timeline>> find_only_stream() noexcept;
    /// Returns true if every access has completed. May query the driver.
    bool poll_idle() noexcept;
    /// Removes and returns the failure of a callback that affects a host access of this `kind`. Call it after
    /// waiting for the conflicts.
    result<void> take_callback_failure(access_kind kind) const noexcept;
    /// Returns true if a context other than `context` may still be using the memory. Makes no driver call.
    bool is_used_by_other_context(const device_context& context) noexcept;

    /// @}

private:
    static constexpr std::size_t default_record_limit = 32;

    struct access_record : submission_ref {
        range_access usage;
        std::uint64_t timeline_id;
        /// True while no other stream has made a conflicting access since this one.
        bool has_no_later_conflict;
    };

    struct host_access_record {
        explicit host_access_record(const range_access& host_usage) noexcept : usage(host_usage) {}
        range_access usage;
        host_access_flag is_active{true};
    };

    // The following functions require `mutex_`.
    result<void> check_host_conflicts(const range_access& requested) noexcept;
    void register_stream(const stream_timeline& timeline) noexcept;
    void insert_record(access_record record);
    void erase_completed_records() noexcept;
    void poll_and_erase_completed_records() noexcept;
    void compact_records() noexcept;

    const std::uint64_t id_;
    ranked_mutex<spin_mutex, lock_rank::access_tracker> mutex_{id_};
    const bool is_host_accessible_;
    /// True once more than one stream has used the memory.
    bool is_multi_stream_ = false;
    std::vector<access_record> records_;  // sorted by timeline id
    std::forward_list<host_access_record> host_accesses_;
    /// The number of records at which they are compacted.
    std::size_t record_limit_ = default_record_limit;
    std::uint64_t first_timeline_id_ = 0;
    callback_dependency_set write_dependencies_;
    callback_dependency_set read_dependencies_;
};

}  // namespace custody::detail
