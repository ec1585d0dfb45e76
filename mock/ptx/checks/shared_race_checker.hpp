#pragma once

#include "ptx/execution/kernel.hpp"
#include "ptx/execution/shared_memory.hpp"
#include "ptx/execution/warp_state.hpp"

namespace custody::mock::ptx {

/// What an instruction does to the memory that it accesses.
enum class access_kind : u8 {
    read,
    write,
    /// An atomic read-modify-write other than compare-and-swap.
    update,
    /// Never races with a read, because a compare-and-swap loop usually starts with a non-atomic read.
    compare_and_swap,
};

/// Detects data races and uninitialized reads in one block's shared memory.
///
/// Memory is tracked in granules of four bytes, or of one byte if the kernel needs that. Each granule has a
/// timestamp for its last write and for two of the reads since. A timestamp combines a logical time, which
/// advances at each synchronization, with the index of the accessing thread.
class shared_race_checker {
public:
    /// Sizes the checker for `memory`, which must already be configured for `code`.
    void configure(const shared_memory& memory, const bytecode& code, unsigned warp_count);
    /// Marks the arrays of `memory` as uninitialized, for a new block.
    void start_block(const shared_memory& memory);

    /// Checks and records one lane's access to its block's shared memory. The access must be in bounds and
    /// not yet performed.
    ///
    /// @param is_strong True for a volatile or atomic access. Two such accesses never race.
    /// @param new_value The `size` bytes that an `access_kind::write` will store.
    void check_access(warp_state& warp, unsigned lane, u64 address, u32 size, access_kind kind,
                      bool is_strong, const std::byte* new_value);

    /// The fast path for a weak four-byte access by `thread`. Records it and returns true if it is aligned,
    /// in bounds and free of findings. Otherwise records nothing and returns false, and the caller must use
    /// the full checks.
    template <access_kind Kind>
    bool try_record_word_access(unsigned thread, u32 pc, u64 address) noexcept;
    /// The fast path for a warp in which each lane of `mask` makes a weak access to the word at
    /// `address + 4 * lane`. Records all the accesses and returns true, or records none and returns false.
    ///
    /// If it returns true, the words of all 32 lanes are within the storage, whether or not they are in
    /// `mask`.
    template <access_kind Kind>
    bool try_record_warp_access(unsigned first_thread, lane_mask mask, u32 pc, u64 address) noexcept;

    /// Reports the uninitialized reads that were not reclassified as races. Call it when a block finishes or
    /// faults.
    void report_uninitialized_reads(const launch_request& request);

    /// Orders all earlier accesses of the block before all later ones.
    void record_block_barrier();
    /// Orders the earlier accesses of `lanes` before their later ones. `live_mask` has the warp's lanes that
    /// have not exited.
    void record_warp_sync(unsigned warp_index, lane_mask lanes, lane_mask live_mask);
    /// Records that a warp has arrived at a barrier that has a thread count.
    void record_barrier_arrival(unsigned warp_index);
    /// Orders the accesses that `arrived_warps` made before arriving before the later accesses of
    /// `waiting_warps`.
    void record_partial_barrier(u32 arrived_warps, u32 waiting_warps);
    /// Records a fence. A fence followed by another warp's strong read can implement a lock or a flag, so
    /// that pair orders accesses.
    void record_release(unsigned warp_index);
    /// Records a strong read, which is ordered after every earlier `record_release`.
    void record_acquire(unsigned warp_index);

private:
    /// Bits 0 to 10 hold the thread index, bits 11 and 12 flags, and the higher bits the logical time.
    using timestamp = u32;
    static constexpr timestamp thread_mask = 0x7ff;
    static constexpr timestamp strong_bit = 0x800;
    static constexpr timestamp compare_and_swap_bit = 0x1000;
    static constexpr timestamp time_increment = 0x2000;
    static constexpr timestamp never_written = 0;
    /// A write that is ordered before every access.
    static constexpr timestamp initial_timestamp = 1;
    /// The write timestamp of a granule outside every array. It is ordered before no access, so the fast
    /// paths reject such a granule without a separate bounds check.
    static constexpr timestamp gap_timestamp = ~timestamp{0};

    /// The synchronization state of one warp.
    struct warp_clock {
        /// The time at which all live lanes last synchronized.
        timestamp convergence_time = 0;
        timestamp release_time = 0;
        timestamp acquire_time = 0;
        /// A vector clock: the accesses of warp `i` before `warp_times[i]` are ordered before this warp's
        /// next access.
        lane_array<timestamp> warp_times{};
        /// A vector clock over the warp's lanes, for each lane. An entry applies only if it is later than
        /// `convergence_time`.
        lane_array<lane_array<timestamp>> lane_times{};
    };

    /// A read of uninitialized bytes. Its report is deferred, because a later write may show that a barrier
    /// is missing, which makes it a race.
    struct uninitialized_read_record {
        u32 pc;
        std::string message;
    };
    /// One access for each granule: its timestamp, and the pc that follows the accessing op.
    struct access_table {
        std::vector<timestamp> timestamps;
        std::vector<u32> pcs;
    };

    timestamp advance_time();
    /// Returns true if the access `earlier` cannot race with an access that `thread` makes at the current
    /// time.
    bool is_ordered(timestamp earlier, unsigned thread, bool is_strong) const noexcept;
    /// Returns true if the access `earlier` precedes the last block barrier or was made by `thread`. Does not
    /// branch.
    bool is_trivially_ordered(timestamp earlier, unsigned thread) const noexcept {
        return (static_cast<int>(earlier < barrier_time_) |
                static_cast<int>((earlier & thread_mask) == thread)) != 0;
    }
    /// Returns true if granules are words, `address` is word-aligned, and the storage has a word for every
    /// lane from there.
    bool can_use_fast_path(u64 address) const noexcept {
        return granule_shift_ == 2 && address % 4 == 0 &&
               address + shared_memory::tail_padding < memory_size_;
    }
    /// Returns 1 if the access may be out of bounds, racy or an uninitialized read, and otherwise 0. The
    /// result is an integer so that loops over the lanes vectorize.
    template <access_kind Kind>
    unsigned needs_full_check(std::size_t word, unsigned thread) const noexcept;
    void record_read(std::size_t granule, timestamp current, u32 pc) noexcept;
    /// Reports a race between the current access of `lane` and the access to `granule` in `earlier`.
    void report_race(warp_state& warp, unsigned lane, const std::string& range_text, access_kind kind,
                     const access_table& earlier, std::size_t granule);

    std::size_t memory_size_ = 0;
    /// The base-2 logarithm of the granule size.
    unsigned granule_shift_ = 2;
    access_table writes_;
    access_table first_reads_;
    /// Reads that are concurrent with the one in `first_reads_`.
    access_table second_reads_;

    timestamp current_time_ = 0;
    /// The time of the last block-wide barrier.
    timestamp barrier_time_ = 0;
    std::vector<warp_clock> clocks_;
    std::vector<uninitialized_read_record> uninitialized_reads_;
};

inline void shared_race_checker::record_read(std::size_t granule, timestamp current, u32 pc) noexcept {
    const timestamp first = first_reads_.timestamps[granule];
    const timestamp second = second_reads_.timestamps[granule];
    const auto get_warp = [](timestamp read) { return (read & thread_mask) / warp_size; };
    const bool replaces_first = is_trivially_ordered(first, current & thread_mask);
    // A second read from another warp is more likely to race, so one from the first read's warp does not
    // replace it.
    if (!replaces_first && second >= barrier_time_ && get_warp(current) == get_warp(first) &&
        get_warp(second) != get_warp(first))
        return;
    access_table& table = replaces_first ? first_reads_ : second_reads_;
    table.timestamps[granule] = current;
    table.pcs[granule] = pc;
}

template <access_kind Kind>
unsigned shared_race_checker::needs_full_check(std::size_t word, unsigned thread) const noexcept {
    const timestamp last_write = writes_.timestamps[word];
    return unsigned{!is_trivially_ordered(last_write, thread)} |
           (Kind == access_kind::read
                ? unsigned{last_write == never_written}
                : unsigned{!is_trivially_ordered(first_reads_.timestamps[word], thread)} |
                      unsigned{!is_trivially_ordered(second_reads_.timestamps[word], thread)});
}

template <access_kind Kind>
bool shared_race_checker::try_record_word_access(unsigned thread, u32 pc, u64 address) noexcept {
    const std::size_t word = address / 4;
    if (!can_use_fast_path(address) || needs_full_check<Kind>(word, thread) != 0) return false;
    if constexpr (Kind == access_kind::read) {
        record_read(word, current_time_ | thread, pc);
    } else {
        writes_.timestamps[word] = current_time_ | thread;
        writes_.pcs[word] = pc;
    }
    return true;
}

template <access_kind Kind>
bool shared_race_checker::try_record_warp_access(unsigned first_thread, lane_mask mask, u32 pc,
                                                 u64 address) noexcept {
    if (!can_use_fast_path(address)) return false;
    const std::size_t word = address / 4;
    unsigned any_needs_check = 0;
    lane_array<timestamp> timestamps;
    lane_array<u32> pcs;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
        const unsigned thread = first_thread + lane;
        const bool is_second_read =
            Kind == access_kind::read && !is_trivially_ordered(first_reads_.timestamps[word + lane], thread);
        any_needs_check |= (needs_full_check<Kind>(word + lane, thread) | unsigned{is_second_read}) &
                           expand_mask_bit(mask, lane);
        timestamps[lane] = current_time_ | thread;
        pcs[lane] = pc;
    }
    if (any_needs_check != 0) return false;
    access_table& table = Kind == access_kind::read ? first_reads_ : writes_;
    copy_lanes(&table.timestamps[word], timestamps, mask);
    copy_lanes(&table.pcs[word], pcs, mask);
    return true;
}

}  // namespace custody::mock::ptx
