#pragma once

#include "ptx/execution/lanes.hpp"
#include "ptx/execution/memory.hpp"

#include <new>
#include <string>

namespace custody::mock::ptx {

class block_executor;

/// One thread's local memory and call stack.
struct thread_stack {
    static constexpr u32 first_frame_address = 256;

    /// One active call. It owns the local addresses in [`base`, `end`).
    struct frame {
        u32 function_index;
        u32 base;
        u32 end;
        u32 return_address;
        u32 call_site_index;
        /// True if the call is recursive, so that the callee's registers were pushed onto `saved_registers`.
        bool has_saved_registers;
    };

    /// Pushes a frame for `callee`, separated from the previous frame by a guard gap. Throws `kernel_fault`
    /// on stack overflow.
    frame& push_frame(u32 function_index, const decoded_function& callee);
    /// Grows `bytes` to cover `size` bytes at `start`, and returns `start + size`. Throws `kernel_fault` on
    /// stack overflow.
    u32 reserve_bytes(u64 start, u64 size);

    std::vector<std::byte> bytes;
    std::vector<frame> frames;
    std::vector<u64> saved_registers;
};

/// The registers and control state of 32 threads. Lanes with the same pc execute together, and the lanes with
/// the lowest pc execute first.
class warp_state {
public:
    /// Lanes that share a pc and are not currently executing.
    struct lane_group {
        u32 pc;
        lane_mask lanes;
        /// The barrier or collective op that the lanes wait at, if any.
        const micro_op* wait_op = nullptr;
    };

    explicit warp_state(const bytecode& kernel_code);

    /// Resets the warp to the kernel's entry point. `initial_lanes` are the lanes that have a thread.
    void start(block_executor& parent_block, unsigned warp_index, lane_mask initial_lanes);
    /// Executes until every lane has exited or is waiting, the warp appears to be polling, or `step_limit` is
    /// reached. Returns the number of ops executed.
    u64 run(u64 step_limit);

    std::byte* get_register_bytes(register_slot slot) const noexcept { return registers_.get() + slot; }
    lane_mask& get_predicate(register_slot slot) const noexcept {
        return *reinterpret_cast<lane_mask*>(get_register_bytes(slot));
    }
    /// Returns the `warp_size` words of a register that holds values of type `T`.
    template <class T>
    storage_type<T>* get_lanes(register_slot slot) const noexcept {
        return reinterpret_cast<storage_type<T>*>(get_register_bytes(slot));
    }
    /// Returns the value of a register in one lane. `T` is `bool` for a predicate.
    template <class T>
    T read_lane(register_slot slot, unsigned lane) const noexcept {
        if constexpr (std::is_same_v<T, bool>) {
            return (get_predicate(slot) & lane_bits[lane]) != 0;
        } else {
            return from_storage<T>(get_lanes<T>(slot)[lane]);
        }
    }
    /// Writes a predicate register in the lanes of `exec_mask`.
    void write_register(register_slot slot, lane_mask value) const noexcept {
        get_predicate(slot) ^= (get_predicate(slot) ^ value) & exec_mask;
    }
    /// Writes a data register in the lanes of `exec_mask`.
    template <class Word>
    void write_register(register_slot slot, const lane_array<Word>& values) const noexcept {
        copy_lanes(get_lanes<Word>(slot), values, exec_mask);
    }

    /// Sets the pc of `lanes` to `target_pc`. The warp diverges unless they are all the active lanes.
    void jump_to(lane_mask lanes, u32 target_pc) {
        if (lanes == active_mask_) {
            pc = target_pc;
        } else {
            diverge_lanes(lanes, target_pc);
        }
    }
    /// Terminates the threads in `lanes`, which may complete a collective that other lanes wait at.
    void exit_lanes(lane_mask lanes);
    /// Suspends the lanes of `exec_mask` until `release_barrier_groups` is called.
    void wait_at_barrier(const micro_op& op);
    /// Suspends each lane of `exec_mask` until all live lanes in its member mask have reached a collective of
    /// the same kind, then calls the inner function of `op`.
    void wait_at_collective(const micro_op& op);

    /// Makes every lane that waits at a barrier runnable.
    void release_barrier_groups();
    const std::vector<lane_group>& get_barrier_groups() const noexcept { return barrier_groups_; }
    const std::vector<lane_group>& get_collective_groups() const noexcept { return collective_groups_; }

    /// Returns true if some lanes have yielded because they appear to be polling.
    bool has_yielded_lanes() const noexcept { return !yielded_groups_.empty(); }
    /// Returns a group of lanes that has not exited, preferring one that has yielded.
    lane_group get_unfinished_lanes() const noexcept {
        return has_yielded_lanes() ? yielded_groups_.back()
                                   : lane_group{pc, active_mask_ != 0 ? active_mask_ : live_mask};
    }

    /// Returns the linear index of the thread in `lane` within its block.
    unsigned get_thread_index(unsigned lane) const noexcept { return index * warp_size + lane; }
    /// Terminates the kernel by throwing a `kernel_fault` that is attributed to `lane`.
    [[noreturn]] void raise_fault(unsigned lane, finding_kind kind, CUresult status, std::string message);

    const bytecode& code;
    block_executor* block = nullptr;
    /// The warp's index within its block.
    unsigned index = 0;
    /// The index of the next op. While a handler runs, the current op is at `pc - 1`.
    u32 pc = 0;
    /// The lanes that execute the current op: those that are active and whose guard is true.
    lane_mask exec_mask = 0;
    /// The lanes that have not exited.
    lane_mask live_mask = 0;
    /// The lane that a `kernel_fault` is attributed to. Set it before a call that may throw one.
    unsigned faulting_lane = 0;
    /// True after a volatile or atomic read or a `nanosleep`, which suggests that the warp is waiting for
    /// another thread.
    bool is_polling = false;
    /// True if all live lanes reached a `__syncthreads` at `pc - 1` together. This fast path creates no
    /// `lane_group`.
    bool is_converged_at_barrier = false;

    /// The operand that each lane contributes to its current collective.
    lane_array<u64> collective_inputs{};
    /// The member mask of each lane's current collective.
    lane_array<lane_mask> member_masks{};
    lane_array<thread_stack> stacks;

private:
    static constexpr std::align_val_t register_file_alignment{64};
    struct aligned_delete {
        void operator()(std::byte* register_file) const noexcept {
            ::operator delete(register_file, register_file_alignment);
        }
    };

    void diverge_lanes(lane_mask lanes, u32 target_pc);
    void suspend_lanes(std::vector<lane_group>& wait_list, const micro_op& op);
    void make_runnable(u32 resume_pc, lane_mask lanes);
    /// Activates the runnable lanes with the lowest pc. Returns false if no lane can run.
    bool select_active_lanes();
    void complete_collectives();

    std::unique_ptr<std::byte, aligned_delete> registers_;
    /// The lanes that are executing at `pc`.
    lane_mask active_mask_ = 0;
    /// When `pc` reaches this value, other lanes may have to execute first or join the active lanes.
    u32 reconvergence_pc_ = 0;
    /// Sorted by descending pc.
    std::vector<lane_group> runnable_groups_;
    /// Polling lanes, which resume only when no other lane is runnable.
    std::vector<lane_group> yielded_groups_;
    std::vector<lane_group> barrier_groups_;
    std::vector<lane_group> collective_groups_;
};

}  // namespace custody::mock::ptx
