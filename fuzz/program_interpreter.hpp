#pragma once

#include "program.hpp"
#include "program_kernels.hpp"

#include <algorithm>
#include <bit>
#include <deque>

namespace custody::fuzz {

/// The error that a failing callback returns.
inline constexpr errc callback_failure = errc::library_failure;

/// Applies the effect of one operation to the reference models.
using model_update = std::function<void()>;

inline model_update make_fill_update(const reference_model& destination, word value) {
    return [=] { std::ranges::fill(destination.get_words(), value); };
}
inline model_update make_copy_update(const reference_model& source, const reference_model& destination) {
    return [=] { std::ranges::copy(source.take_snapshot(), destination.get_words().begin()); };
}

/// A recording or a graph, with the model updates that each replay applies.
template <class Work>
struct modeled_work {
    Work actual;
    std::vector<model_update> model_updates;
};

struct stream_entry {
    /// The stream that owns the handle if `active` is borrowed, and otherwise null.
    std::shared_ptr<stream> owner;
    std::shared_ptr<stream> active;
};

/// Decodes operations from a fuzzer input and runs them. Owns the objects that the operations create.
class program_interpreter {
public:
    program_interpreter(const driver& cuda, const peer_opener& open_peer, input_reader& input)
        : cuda_(cuda), open_peer_(open_peer), input_(input) {}

    /// Runs operations until the input is exhausted, and returns the digest.
    std::uint64_t run();

private:
    // In object_operations.cpp.
    result<void> open_primary();
    result<void> open_peer();
    result<void> open_stream();
    result<void> load_kernels();
    result<void> allocate();
    result<void> destroy_object();
    result<void> close();
    result<void> record_or_finish();

    // In command_operations.cpp.
    result<void> fill();
    result<void> fill_region();
    result<void> copy();
    result<void> copy_each_word();
    result<void> copy_region();
    result<void> copy_through_array();
    result<void> copy_through_pitched_buffer();
    result<void> launch();
    result<void> blit();
    result<void> enqueue_callback();
    result<void> apply_value_operations();
    result<void> migrate_managed();
    result<void> replay();

    // In host_operations.cpp.
    result<void> upload();
    result<void> download();
    result<void> unpin();
    result<void> access_through_guard();
    result<void> synchronize();
    result<void> run_event_operation();
    result<void> fail_in_callback();

    // In query_operations.cpp.
    result<void> query_device();
    result<void> query_context();
    result<void> query_kernel();

    // In handle_operations.cpp.
    result<void> borrow_stream();
    result<void> adopt_context();
    result<void> adopt_object();
    result<void> adopt_graph();
    result<void> fill_in_unsafe_scope();

    // In tensor_operations.cpp, which is built if DLPack and CCCL are installed.
    result<void> export_tensor();

    /// Adds the error code to the digest, and aborts if the error is unexpected.
    void check_result(const result<void>& operation_result);
    void update_digest(word value) { digest_ = (digest_ ^ value) * 0x100000001b3; }
    /// Adds `actual` to the digest, and aborts if it differs from a valid model.
    void check_values(std::span<const word> actual, const reference_model& expected);
    result<void> download_and_check(const stream& stream, const modeled_memory& memory);

    template <class Object>
    result<Object*> pick_object(std::deque<Object>& objects) {
        if (objects.empty()) return error{errc::closed};
        return &input_.pick_element(objects);
    }
    result<const stream*> pick_stream() {
        return map(pick_object(streams_), [](auto* entry) -> const stream* { return entry->active.get(); });
    }
    std::size_t read_word_count() {
        return input_.read_bool() ? input_.read_index(max_word_count + 1) : input_.read_index(3);
    }
    /// Picks a range of `count` words in one of the allocations.
    result<modeled_memory> pick_range(std::size_t count) {
        CUSTODY_TRY_ASSIGN(const auto* const memory, pick_object(allocations_));
        return memory->slice(input_.read_index(max_word_count - count + 1), count);
    }
    /// Appends `object`, and destroys the oldest object if the list is full.
    template <class Object>
    static void add_object(std::deque<Object>& objects, Object object) {
        if (objects.size() == 5) objects.pop_front();
        objects.push_back(std::move(object));
    }

    template <class Memory>
    result<void> add_memory(result<Memory> allocation_result) {
        return map(std::move(allocation_result),
                   [&](Memory memory) { add_object(allocations_, modeled_memory::make_zeroed(memory)); });
    }

    /// Releases the owner's handle and passes it to `adopt`. If adoption fails, destroys the handle with the
    /// driver call `destroy`.
    template <class Owner, class Adopt, call_id Id, class Handle>
    result<Owner> release_and_adopt(result<Owner> owner_result, Adopt adopt,
                                    driver_call<Id, CUresult(Handle)> destroy) const {
        CUSTODY_TRY_ASSIGN(auto owner, std::move(owner_result));
        CUSTODY_TRY_ASSIGN(const auto handle, unsafe_release(owner));
        auto adopted = adopt(handle);
        if (!adopted) cuda_.unsafe_table()(destroy, std::bit_cast<Handle>(handle));
        return adopted;
    }
    /// Enqueues a fill with a raw driver call, as another library would.
    result<void> fill_raw(CUstream raw_stream, word* address, std::size_t count, word value) const {
        return check(cuda_.unsafe_table()(call::memset_d32_async, std::bit_cast<CUdeviceptr>(address), value,
                                          count, raw_stream));
    }

    /// Calls `enqueue(work_queue)` with a stream or the open recording. Applies `update` immediately for a
    /// stream, and at each replay for a recording.
    template <class Enqueue>
    result<void> submit(Enqueue enqueue, const model_update& update) {
        if (recording_ && input_.read_bool())
            return map(enqueue(recording_->actual), [&] { recording_->model_updates.push_back(update); });
        CUSTODY_TRY_ASSIGN(const auto* const stream, pick_stream());
        return map(enqueue(*stream), update);
    }

    const driver& cuda_;
    const peer_opener& open_peer_;
    input_reader& input_;
    word next_value_ = 0x100;
    std::uint64_t digest_ = 0xcbf29ce484222325;
    /// False once a partially queued operation has left memory contents unknown.
    bool is_model_valid_ = true;
    std::deque<context> contexts_;
    std::deque<stream_entry> streams_;
    std::deque<event> events_;
    std::deque<program_kernels> kernels_;
    std::deque<modeled_memory> allocations_;
    std::deque<host_guard<const word>> guards_;
    std::optional<modeled_work<recording>> recording_;
    std::deque<modeled_work<graph>> graphs_;
};

}  // namespace custody::fuzz
