#include "commands/copy_stager.hpp"

#include "commands/stream_sink.hpp"
#include "memory/pointer_query.hpp"
#include "support/polling.hpp"

#include <custody/detail/entry_point.hpp>

#include <sched.h>
#include <unistd.h>

#include <bit>
#include <cstring>

namespace custody::detail {
namespace {

constexpr std::size_t slot_bytes = std::size_t{512} << 10;
constexpr std::size_t slot_count = 32;
/// Adjacent slots share one transfer (one driver call), which is cheaper. The limit exists because no slot is
/// free until its entire transfer has completed.
constexpr std::size_t max_slots_per_transfer = 4;
constexpr std::size_t max_transfers_in_flight = 4;
/// Below these sizes, waking the worker threads costs more than it saves. The limit is higher for an upload,
/// which cannot start until the workers are awake.
constexpr std::size_t min_staged_download_bytes = std::size_t{2} << 20;
constexpr std::size_t min_staged_upload_bytes = std::size_t{5} << 20;
/// Creating the threads and the slots takes about as long as an unstaged copy of 64 MiB, so it is postponed
/// until that is a small fraction of the bytes copied.
constexpr std::size_t staging_setup_threshold_bytes = std::size_t{256} << 20;
constexpr unsigned max_copy_threads = 16;

/// The state of one staged copy. The range is divided into chunks of `slot_bytes`, and chunk `i` passes
/// through slot `i % slot_count`. In an upload the worker threads fill each slot and the device drains it. In
/// a download the roles are reversed.
class staged_copy {
public:
    staged_copy(locked_stream_sink& sink, access& tracked_access, const pitched_region& untracked,
                const pitched_region& tracked, void* slots) noexcept
        : sink_(sink),
          tracked_access_(tracked_access),
          is_upload_(tracked_access.usage.kind == access_kind::write),
          host_start_(std::bit_cast<std::byte*>(untracked.get_start().address)),
          device_start_(tracked.get_start()),
          slots_(static_cast<std::byte*>(slots)),
          total_bytes_(tracked.shape.get_volume_bytes()),
          chunk_count_((total_bytes_ + slot_bytes - 1) / slot_bytes),
          worker_chunk_limit_(is_upload_ ? slot_count : 0) {}

    /// Copies chunks between the pageable memory and the slots until none is left or the copy is canceled.
    /// Runs on each worker thread.
    void copy_chunks() noexcept {
        for (std::size_t chunk = 0;
             (chunk = next_chunk_.fetch_add(1, std::memory_order_relaxed)) < chunk_count_;) {
            wait_until(
                [&] { return chunk < worker_chunk_limit_.load(std::memory_order_acquire) || is_canceled_; });
            if (is_canceled_) return;
            std::byte* const host_chunk = host_start_ + chunk * slot_bytes;
            std::memcpy(is_upload_ ? get_slot(chunk) : host_chunk, is_upload_ ? host_chunk : get_slot(chunk),
                        get_chunk_bytes(chunk, 1));
            slot_progress_[chunk % slot_count].store(chunk + 1, std::memory_order_release);
        }
    }

    /// Queues the transfers between the slots and the device, and returns when every chunk has been both
    /// queued and copied by a worker. A failure cancels the workers. Runs on the calling thread.
    result<void> run_transfers() noexcept {
        auto transfer_result = catch_exceptions([&]() -> result<void> {
            while (queued_chunk_count_ < chunk_count_ || copied_chunk_count_ < chunk_count_)
                CUSTODY_TRY(poll_until_done([&] { return advance_pipeline(); }));
            return success();
        });
        if (transfer_result) return transfer_result;
        is_canceled_ = true;
        return queued_chunk_count_ == 0 ? transfer_result.error()
                                        : transfer_result.error().as_partly_queued();
    }

private:
    /// A transfer that has been queued and is not yet known to have completed.
    struct pending_transfer {
        sequence_number sequence;
        /// The index after that of the transfer's last chunk.
        std::size_t end_chunk;
    };

    std::byte* get_slot(std::size_t chunk) const noexcept { return slots_ + chunk % slot_count * slot_bytes; }

    /// Returns the total size of `count` chunks from `first_chunk`. The last chunk of the copy may be short.
    std::size_t get_chunk_bytes(std::size_t first_chunk, std::size_t count) const noexcept {
        return std::min(count * slot_bytes, total_bytes_ - first_chunk * slot_bytes);
    }

    /// Counts the chunks that the workers have copied, retires at most one transfer and queues at most one.
    /// Returns `progress::done` if any of these made progress.
    result<progress> advance_pipeline() {
        const auto get_counters = [&] {
            return std::tuple{copied_chunk_count_, queued_transfer_count_, completed_transfer_count_};
        };
        const auto initial_counters = get_counters();
        while (slot_progress_[copied_chunk_count_ % slot_count].load(std::memory_order_acquire) ==
               copied_chunk_count_ + 1)
            ++copied_chunk_count_;
        if (completed_transfer_count_ < queued_transfer_count_) CUSTODY_TRY(poll_oldest_transfer());

        const std::size_t ready_count =
            std::min(chunk_count_, is_upload_ ? copied_chunk_count_ : copied_chunk_count_ + slot_count) -
            queued_chunk_count_;
        const std::size_t batch_size =
            std::min({ready_count, max_slots_per_transfer, slot_count - queued_chunk_count_ % slot_count});
        // While the device has queued transfers to execute, it is better to wait for a full batch.
        const std::size_t in_flight_count = queued_transfer_count_ - completed_transfer_count_;
        const bool is_batch_full = batch_size < ready_count || batch_size == max_slots_per_transfer ||
                                   queued_chunk_count_ + batch_size == chunk_count_;
        if (batch_size != 0 && in_flight_count < (is_batch_full ? max_transfers_in_flight : 2))
            CUSTODY_TRY(enqueue_transfer(batch_size));
        return initial_counters == get_counters() ? progress::pending : progress::done;
    }

    /// Makes the slots of the oldest pending transfer available to the workers, if that transfer has
    /// completed.
    result<void> poll_oldest_transfer() noexcept {
        const pending_transfer& oldest = transfers_[completed_transfer_count_ % transfers_.size()];
        CUSTODY_TRY_ASSIGN(const progress status, sink_.stream.timeline->poll(oldest.sequence));
        if (status == progress::pending) return success();
        ++completed_transfer_count_;
        worker_chunk_limit_.store(oldest.end_chunk + (is_upload_ ? slot_count : 0),
                                  std::memory_order_release);
        return success();
    }

    /// Queues one transfer for the next `batch_size` chunks, whose slots must be adjacent.
    result<void> enqueue_transfer(std::size_t batch_size) {
        const memory_address slot_address{std::bit_cast<CUdeviceptr>(get_slot(queued_chunk_count_)),
                                          memory_space::host};
        const memory_address device_address{device_start_.address + queued_chunk_count_ * slot_bytes,
                                            device_start_.space};
        CUSTODY_TRY(sink_.submit(operation_kind::copy, {&tracked_access_, 1}, [&](command_writer& writer) {
            return writer.add_linear_copy(is_upload_ ? device_address : slot_address,
                                          is_upload_ ? slot_address : device_address,
                                          get_chunk_bytes(queued_chunk_count_, batch_size));
        }));
        queued_chunk_count_ += batch_size;
        CUSTODY_TRY_ASSIGN(const sequence_number sequence, sink_.stream.timeline->record_event());
        transfers_[queued_transfer_count_++ % transfers_.size()] = {sequence, queued_chunk_count_};
        return success();
    }

    locked_stream_sink& sink_;
    access& tracked_access_;
    const bool is_upload_;
    std::byte* const host_start_;
    const memory_address device_start_;
    std::byte* const slots_;
    const std::size_t total_bytes_;
    const std::size_t chunk_count_;

    // The following members are shared with the worker threads.
    alignas(64) std::atomic<std::size_t> next_chunk_{0};
    /// The workers may copy the chunks whose index is below this limit.
    alignas(64) std::atomic<std::size_t> worker_chunk_limit_;
    std::atomic<bool> is_canceled_{false};
    /// For each slot, 1 + the index of the last chunk that a worker copied through it.
    alignas(64) std::array<std::atomic<std::size_t>, slot_count> slot_progress_{};

    // Only the calling thread uses the following members.
    /// The workers have copied every chunk whose index is below this count.
    alignas(64) std::size_t copied_chunk_count_ = 0;
    std::size_t queued_chunk_count_ = 0;
    std::size_t queued_transfer_count_ = 0;
    std::size_t completed_transfer_count_ = 0;
    std::array<pending_transfer, max_transfers_in_flight> transfers_{};
};

/// Returns half the number of CPUs that the process may use, up to 8. Workers that shared a CPU would only
/// delay each other.
unsigned get_default_copy_thread_count() noexcept {
    constexpr unsigned max_default_count = 8;
    cpu_set_t allowed_cpus;
    if (sched_getaffinity(getpid(), sizeof allowed_cpus, &allowed_cpus) != 0) return max_default_count;
    return std::min(max_default_count, static_cast<unsigned>(CPU_COUNT(&allowed_cpus)) / 2);
}

}  // namespace

// The threads do not exist in a forked child, and may already have terminated at process exit. In both cases
// the resources are leaked, so that the threads are not joined.
copy_stager::~copy_stager() {
    if (context_.device.cuda.is_process_epoch_expired()) static_cast<void>(resources_.release());
}

copy_stager::lease copy_stager::try_acquire_lease(const pitched_region& untracked,
                                                  const pitched_region& tracked, bool is_upload) noexcept {
    const std::size_t bytes = tracked.shape.get_volume_bytes();
    if (bytes < (is_upload ? min_staged_upload_bytes : min_staged_download_bytes) ||
        !untracked.is_contiguous() || !tracked.is_contiguous() || tracked.space == memory_space::host)
        return nullptr;
    driver_state& cuda = context_.device.cuda;
    static const unsigned default_thread_count = get_default_copy_thread_count();
    const unsigned thread_count =
        std::min(cuda.get_tuning().copy_threads.value_or(default_thread_count), max_copy_threads);
    if (thread_count < 2 || !mutex_.try_lock()) return nullptr;
    lease acquired_lease{this};

    // Host memory that is registered with the driver is already pinned, so staging would not help.
    const auto query_result = query_pointer_info(cuda, std::bit_cast<const void*>(untracked.base));
    if (!query_result || query_result.value()) return nullptr;
    if (!resources_ &&
        !(count_unstaged_bytes(bytes) && catch_exceptions([&] { return create_resources(thread_count); })))
        return nullptr;
    return acquired_lease;
}

bool copy_stager::count_unstaged_bytes(std::size_t bytes) noexcept {
    unstaged_bytes_ += bytes;
    if (unstaged_bytes_ < staging_setup_threshold_bytes) return false;
    unstaged_bytes_ = 0;
    return true;
}

result<void> copy_stager::create_resources(unsigned thread_count) {
    auto resources = std::make_unique<staging_resources>(context_, thread_count);
    if (resources->workers.size() < 2) return error{errc::unsupported};
    CUSTODY_TRY_ASSIGN(void* const slots,
                       context_.device.cuda.get(call::mem_host_alloc, slot_count * slot_bytes, 0U));
    resources->slots.set(slots);
    thread_count_ = resources->workers.size();
    resources_ = std::move(resources);
    return success();
}

result<void> copy_stager::copy_staged(const stream_state& stream, access& tracked_access,
                                      const pitched_region& untracked, const pitched_region& tracked) {
    locked_stream_sink sink{stream, {&tracked_access, 1}};
    staged_copy pipeline{sink, tracked_access, untracked, tracked, resources_->slots.get()};
    result<void> copy_result = success();
    resources_->workers.run_on_workers([&] { pipeline.copy_chunks(); },
                                       [&] { copy_result = pipeline.run_transfers(); });
    return copy_result;
}

void copy_stager::destroy_resources(lease active_lease) noexcept {
    thread_count_ = 0;
    const auto resources = std::move(resources_);
    active_lease.reset();
}

void copy_stager::defer_slot_release(lease active_lease) noexcept {
    resources_->slots.set_usage(handle_usage::any_submission);
    destroy_resources(std::move(active_lease));
}

bool copy_stager::trim() noexcept {
    if (thread_count_ == 0 || !mutex_.try_lock()) return false;
    destroy_resources(lease{this});
    return true;
}

void copy_stager::report_usage(cache_usage& usage) const noexcept {
    usage.copy_threads = thread_count_;
    usage.staging_bytes = usage.copy_threads == 0 ? 0 : slot_count * slot_bytes;
}

}  // namespace custody::detail
