#include "ptx/checks/shared_race_checker.hpp"

#include "common/string_format.hpp"
#include "ptx/execution/block_executor.hpp"

#include <algorithm>
#include <cstring>

namespace custody::mock::ptx {

void shared_race_checker::configure(const shared_memory& memory, const bytecode& code, unsigned warp_count) {
    if (clocks_.size() < warp_count && memory.size() != 0) clocks_.resize(warp_count);
    if (memory.size() == memory_size_) return;
    memory_size_ = memory.size();
    const bool has_word_sized_arrays = std::ranges::all_of(
        memory.get_arrays(), [](const shared_array& array) { return array.size % 4 == 0; });
    granule_shift_ = has_word_sized_arrays && !code.has_subword_accesses ? 2 : 0;
    for (access_table* table : {&writes_, &first_reads_, &second_reads_}) {
        table->timestamps.assign(memory_size_ >> granule_shift_, table == &writes_ ? gap_timestamp : 0);
        table->pcs.resize(table->timestamps.size());
    }
}

// Logical time continues across blocks. Old reads and clocks precede the barrier recorded here, so they need
// no reset.
void shared_race_checker::start_block(const shared_memory& memory) {
    for (const shared_array& array : memory.get_arrays()) {
        std::fill_n(writes_.timestamps.data() + (array.offset >> granule_shift_),
                    array.size >> granule_shift_,
                    array.is_driver_reserved() ? initial_timestamp : never_written);
    }
    record_block_barrier();
}

shared_race_checker::timestamp shared_race_checker::advance_time() {
    // Restart the time before it overflows. All earlier accesses then count as ordered.
    if (current_time_ >= gap_timestamp - 2 * time_increment) {
        for (timestamp& write : writes_.timestamps)
            write = write == gap_timestamp || write == never_written ? write : initial_timestamp;
        std::ranges::fill(first_reads_.timestamps, 0);
        std::ranges::fill(second_reads_.timestamps, 0);
        std::ranges::fill(clocks_, warp_clock{});
        barrier_time_ = current_time_ = time_increment;
    }
    return current_time_ += time_increment;
}

void shared_race_checker::record_block_barrier() { barrier_time_ = advance_time(); }

void shared_race_checker::record_warp_sync(unsigned warp_index, lane_mask lanes, lane_mask live_mask) {
    if (memory_size_ == 0) return;
    const timestamp sync_time = advance_time();
    warp_clock& clock = clocks_[warp_index];
    if (lanes == live_mask) {
        clock.convergence_time = sync_time;
        return;
    }
    lane_array<timestamp> joined{};
    for (const unsigned lane : set_bit_range{lanes}) {
        for (unsigned other = 0; other < warp_size; ++other)
            joined[other] = std::max(joined[other], clock.lane_times[lane][other]);
        joined[lane] = sync_time;
    }
    for (const unsigned lane : set_bit_range{lanes}) clock.lane_times[lane] = joined;
}

void shared_race_checker::record_barrier_arrival(unsigned warp_index) {
    if (memory_size_ != 0) clocks_[warp_index].warp_times[warp_index] = advance_time();
}

void shared_race_checker::record_partial_barrier(u32 arrived_warps, u32 waiting_warps) {
    if (memory_size_ == 0) return;
    lane_array<timestamp> joined{};
    for (const unsigned index : set_bit_range{arrived_warps}) {
        for (unsigned other = 0; other < warp_size; ++other)
            joined[other] = std::max(joined[other], clocks_[index].warp_times[other]);
    }
    for (const unsigned index : set_bit_range{waiting_warps}) clocks_[index].warp_times = joined;
}

void shared_race_checker::record_release(unsigned warp_index) {
    if (memory_size_ != 0) clocks_[warp_index].release_time = advance_time();
}

void shared_race_checker::record_acquire(unsigned warp_index) {
    if (memory_size_ != 0) clocks_[warp_index].acquire_time = current_time_;
}

bool shared_race_checker::is_ordered(timestamp earlier, unsigned thread, bool is_strong) const noexcept {
    if (is_trivially_ordered(earlier, thread) || (is_strong && (earlier & strong_bit) != 0)) return true;
    const unsigned other_thread = earlier & thread_mask;
    const warp_clock& clock = clocks_[thread / warp_size];
    if (earlier < clock.warp_times[other_thread / warp_size]) return true;
    if (earlier < clocks_[other_thread / warp_size].release_time && earlier < clock.acquire_time) return true;
    return other_thread / warp_size == thread / warp_size &&
           earlier < std::max(clock.convergence_time,
                              clock.lane_times[thread % warp_size][other_thread % warp_size]);
}

// A read-write race is attributed to the read, whichever access executed first, so that it is reported once.
void shared_race_checker::report_race(warp_state& warp, unsigned lane, const std::string& range_text,
                                      access_kind kind, const access_table& earlier, std::size_t granule) {
    block_executor& block = *warp.block;
    const bool is_earlier_read = &earlier != &writes_;
    const u32 faulting_pc = is_earlier_read ? earlier.pcs[granule] : warp.pc;
    // The race supersedes any uninitialized-read finding for the same op.
    block.grid.try_mark_reported(faulting_pc, finding_kind::uninitialized_read);
    std::erase_if(uninitialized_reads_,
                  [&](const uninitialized_read_record& read) { return read.pc == faulting_pc; });
    if (!block.grid.try_mark_reported(faulting_pc, finding_kind::shared_memory_race)) return;
    std::array locations{
        block.format_location(warp, lane),
        block.format_location(earlier.timestamps[granule] & thread_mask, earlier.pcs[granule])};
    if (is_earlier_read) std::swap(locations[0], locations[1]);
    block.request.report_finding(
        finding_kind::shared_memory_race,
        concatenate(is_earlier_read || kind == access_kind::read ? "reads " : "writes ", range_text,
                    locations[0], "\n  and, with no barrier in between, another thread writes them",
                    locations[1]));
}

void shared_race_checker::check_access(warp_state& warp, unsigned lane, u64 address, u32 size,
                                       access_kind kind, bool is_strong, const std::byte* new_value) {
    const shared_memory& memory = warp.block->shared;
    const std::size_t first_granule = address >> granule_shift_;
    const std::size_t last_granule = (address + size - 1) >> granule_shift_;
    std::vector<timestamp>& last_writes = writes_.timestamps;
    const unsigned thread = warp.get_thread_index(lane);
    const timestamp current = current_time_ | thread | (is_strong ? strong_bit : 0) |
                              (kind == access_kind::compare_and_swap ? compare_and_swap_bit : 0);
    // A write-write race is benign if both threads store the same value, as when many threads set one flag.
    const bool stores_same_value =
        kind == access_kind::write && std::memcmp(memory.data() + address, new_value, size) == 0;
    // A wide read may include padding, so it is a finding only if all its bytes are uninitialized.
    bool is_any_initialized = false;
    for (std::size_t granule = first_granule; granule <= last_granule; ++granule) {
        const auto check_against = [&](const access_table& earlier) {
            if (!is_ordered(earlier.timestamps[granule], thread, is_strong))
                report_race(warp, lane, memory.format_range(address, size), kind, earlier, granule);
        };
        is_any_initialized = is_any_initialized || last_writes[granule] != never_written;
        if (!stores_same_value &&
            (kind != access_kind::read || (last_writes[granule] & compare_and_swap_bit) == 0))
            check_against(writes_);
        if (kind == access_kind::read) {
            record_read(granule, current, warp.pc);
        } else {
            if (kind != access_kind::compare_and_swap) {
                check_against(first_reads_);
                check_against(second_reads_);
            }
            last_writes[granule] = current;
            writes_.pcs[granule] = warp.pc;
        }
    }
    if (kind != access_kind::write && !is_any_initialized &&
        warp.block->try_mark_reported(warp, finding_kind::uninitialized_read))
        uninitialized_reads_.push_back({warp.pc, concatenate("reads ", memory.format_range(address, size),
                                                             "; these bytes are uninitialized",
                                                             warp.block->format_location(warp, lane))});
}

void shared_race_checker::report_uninitialized_reads(const launch_request& request) {
    for (const uninitialized_read_record& read : uninitialized_reads_)
        request.report_finding(finding_kind::uninitialized_read, read.message);
    uninitialized_reads_.clear();
}

}  // namespace custody::mock::ptx
