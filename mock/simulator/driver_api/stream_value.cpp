// Streams that wait for a word of memory, or write one.
#include "simulator/driver_api/entry_points.hpp"
#include "simulator/driver_api/stream.hpp"

namespace custody::mock {
namespace {

struct memory_word {
    allocation_ptr block;
    std::uint64_t offset;
    unsigned bytes;

    // Another thread of the host may be spinning on it, or about to write it.
    template <class Word>
    std::atomic_ref<Word> as() const noexcept {
        return std::atomic_ref{*reinterpret_cast<Word*>(block->data() + offset)};
    }
    std::uint64_t load() const noexcept {
        return bytes == 4 ? as<std::uint32_t>().load() : as<std::uint64_t>().load();
    }
    void store(std::uint64_t value) const noexcept {
        bytes == 4 ? as<std::uint32_t>().store(static_cast<std::uint32_t>(value))
                   : as<std::uint64_t>().store(value);
    }
};

memory_word word_at(const address_space& memory, CUdeviceptr address, unsigned bytes) {
    require(address != 0 && address % bytes == 0);
    allocation_ptr block = memory.resolve_device_range(address, bytes);
    require(block->kind != memory_kind::managed && block->kind != memory_kind::pooled &&
            block->kind != memory_kind::graph);
    const std::uint64_t offset = address - block->base;
    return {std::move(block), offset, bytes};
}

bool compares_true(unsigned comparison, std::uint64_t found, std::uint64_t wanted, unsigned bytes) noexcept {
    const unsigned unused_bits = 64 - 8 * bytes;
    switch (comparison) {
        case CU_STREAM_WAIT_VALUE_GEQ: return static_cast<std::int64_t>((found - wanted) << unused_bits) >= 0;
        case CU_STREAM_WAIT_VALUE_EQ: return found == wanted;
        case CU_STREAM_WAIT_VALUE_AND: return (found & wanted) != 0;
        default: return ~(found | wanted) << unused_bits != 0;
    }
}

/// Orders a wait after the write that satisfied it.
void acquire(work_queues& queues, access_checker& checker, const memory_word& word,
             const operation_ptr& wait) {
    const operation_ptr writer = word.block->get_last_write(word.offset).accessor;
    const bool is_another_stream = writer && !writer->is_observed_by_host() && !writer->happens_before(*wait);
    if (writer && word.block->get_last_write(word.offset).kind != access_kind::free)
        wait->order_after(*writer);
    // The host writes unseen, at any time up to now.
    if (word.block->is_host_visible() && !is_another_stream) wait->host_sync_time = queues.advance_time();
    checker.record_access(*word.block, wait, access_kind::poll, word.offset, word.offset + word.bytes);
}

task wait_task(driver_model& model, CUdeviceptr address, unsigned bytes, std::uint64_t value,
               unsigned flags) {
    require((flags & CU_STREAM_WAIT_VALUE_FLUSH) == 0 ||
                model.get_devices().get_attribute(CU_DEVICE_ATTRIBUTE_CAN_FLUSH_REMOTE_WRITES) != 0,
            CUDA_ERROR_NOT_SUPPORTED);
    const unsigned comparison = flags & ~unsigned{CU_STREAM_WAIT_VALUE_FLUSH};
    require(comparison <= CU_STREAM_WAIT_VALUE_NOR);
    const memory_word word = word_at(model.get_memory(), address, bytes);
    const auto is_satisfied = [=, &model](const operation_ptr& wait) {
        // Memory that has been freed may be gone, and `acquire` reports the free if it came too soon.
        const bool is_gone = word.block->kind == memory_kind::registered && word.block->is_freed();
        const bool is_known = word.block->is_initialized(word.offset, word.offset + bytes);
        if (!is_gone && !compares_true(comparison, word.load(), value, bytes)) return false;
        if (!is_known)
            model.get_findings().report(finding_kind::uninitialized_read,
                                        concatenate(*wait, " is satisfied by bytes that nothing has written"));
        acquire(model.get_queues(), model.get_access_checker(), word, wait);
        return true;
    };
    constexpr std::array relations{" >= ", " == ", " AND ", " NOR "};
    return {
        .kind = task_kind::value_wait,
        .is_satisfied = is_satisfied,
        .detail = concatenate(" for (offset ", word.offset, " of ", *word.block, ")", relations[comparison], value),
        .required_objects = {word.block}};
}

task write_task(driver_model& model, CUdeviceptr address, unsigned bytes, std::uint64_t value,
                unsigned flags) {
    require(flags <= CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER);
    const memory_word word = word_at(model.get_memory(), address, bytes);
    const auto run = [=, &model](const operation_ptr& by) {
        model.get_access_checker().record_access(*word.block, by, access_kind::signal, word.offset,
                                                 word.offset + bytes);
        word.block->mark_written(word.offset, word.offset + bytes);
        word.store(value);
    };
    return {.kind = word.block->is_host_visible() ? task_kind::signal : task_kind::device_work,
            .run = run,
            .required_objects = {word.block}};
}

task task_for(driver_model& model, const CUstreamBatchMemOpParams& step) {
    const auto& wait = step.waitValue;
    const auto& write = step.writeValue;
    switch (read_enum_value(step.operation)) {
        case CU_STREAM_MEM_OP_WAIT_VALUE_32: return wait_task(model, wait.address, 4, wait.value, wait.flags);
        case CU_STREAM_MEM_OP_WAIT_VALUE_64:
            return wait_task(model, wait.address, 8, wait.value64, wait.flags);
        case CU_STREAM_MEM_OP_WRITE_VALUE_32:
            return write_task(model, write.address, 4, write.value, write.flags);
        case CU_STREAM_MEM_OP_WRITE_VALUE_64:
            return write_task(model, write.address, 8, write.value64, write.flags);
        case CU_STREAM_MEM_OP_BARRIER: return {};
        case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES:
            require(model.get_devices().get_attribute(CU_DEVICE_ATTRIBUTE_CAN_FLUSH_REMOTE_WRITES) != 0,
                    CUDA_ERROR_NOT_SUPPORTED);
            return {};
        default: throw driver_error{CUDA_ERROR_INVALID_VALUE};
    }
}

void submit_one(driver_model& model, CUstream stream, decltype(wait_task)& make, CUdeviceptr address,
                unsigned bytes, std::uint64_t value, unsigned flags) {
    const stream_ptr on = resolve_stream_for_work(model, stream);
    submit_node(model, *on, {CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, {make(model, address, bytes, value, flags)}});
}

}  // namespace

void entry_points::stream_batch_mem_op(driver_model& model, CUstream stream, unsigned count,
                                       CUstreamBatchMemOpParams* operations, unsigned flags) {
    constexpr unsigned most_operations = 255;
    const stream_ptr on = resolve_stream_for_work(model, stream);
    require(flags == 0 && count <= most_operations && (count == 0 || operations != nullptr));
    graph_node batch{CU_GRAPH_NODE_TYPE_BATCH_MEM_OP};
    for (const auto& step : std::span{operations, count}) batch.tasks.push_back(task_for(model, step));
    submit_node(model, *on, std::move(batch));
}

void entry_points::stream_wait_value_32(driver_model& model, CUstream stream, CUdeviceptr address,
                                        cuuint32_t value, unsigned flags) {
    submit_one(model, stream, wait_task, address, sizeof value, value, flags);
}

void entry_points::stream_wait_value_64(driver_model& model, CUstream stream, CUdeviceptr address,
                                        cuuint64_t value, unsigned flags) {
    submit_one(model, stream, wait_task, address, sizeof value, value, flags);
}

void entry_points::stream_write_value_32(driver_model& model, CUstream stream, CUdeviceptr address,
                                         cuuint32_t value, unsigned flags) {
    submit_one(model, stream, write_task, address, sizeof value, value, flags);
}

void entry_points::stream_write_value_64(driver_model& model, CUstream stream, CUdeviceptr address,
                                         cuuint64_t value, unsigned flags) {
    submit_one(model, stream, write_task, address, sizeof value, value, flags);
}

}  // namespace custody::mock
