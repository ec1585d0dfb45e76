#include "api/memory.hpp"
#include "commands/copy.hpp"
#include "stream/event_state.hpp"
#include "support/polling.hpp"

#include <custody/stream.hpp>

namespace custody {
namespace {

using detail::event_state;
using detail::get_state_as;
using detail::stream_state;
using detail::with_state;

CUstreamBatchMemOpParams make_batch_parameters(const detail::retained_access& word, condition wait_condition,
                                               std::uint64_t value) noexcept {
    const bool is_64_bit = word.usage.range.end - word.usage.range.begin == sizeof value;
    CUstreamBatchMemOpParams parameters{};
    const auto set_fields = [&](auto& fields, CUstreamBatchMemOpType operation, unsigned flags) {
        fields.operation = operation;
        fields.address = word.memory->address + word.usage.range.begin;
        fields.value64 = value;  // On a little-endian host this also sets the 32-bit `value`.
        fields.flags = flags;
    };
    if (word.usage.kind == detail::access_kind::write) {
        set_fields(parameters.writeValue,
                   is_64_bit ? CU_STREAM_MEM_OP_WRITE_VALUE_64 : CU_STREAM_MEM_OP_WRITE_VALUE_32, 0);
    } else {
        set_fields(parameters.waitValue,
                   is_64_bit ? CU_STREAM_MEM_OP_WAIT_VALUE_64 : CU_STREAM_MEM_OP_WAIT_VALUE_32,
                   static_cast<unsigned>(wait_condition));
    }
    return parameters;
}

/// Runs after a successful wait for `state`: releases the deferred resources whose work has completed, and
/// returns the failure of any callback on which the stream depends.
result<void> finish_synchronization(const stream_state& state) noexcept {
    state.context->releases.release_completed();
    return state.timeline->callbacks.dependencies.take_failure();
}

}  // namespace

detail::memory_result stream::upload_object(const detail::allocation_request& request, const void* value,
                                            std::span<const detail::retained_access> pointees,
                                            call_site site) const noexcept {
    return with_state<stream_state>(*this, site, [&](auto& self) -> detail::memory_result {
        for (const detail::retained_access& pointee : pointees)
            CUSTODY_TRY(detail::validate_reachable(self, pointee.borrow()));
        CUSTODY_TRY_ASSIGN(auto memory, detail::allocate_memory(self, nullptr, request));
        memory->pointees.assign(pointees.begin(), pointees.end());
        const std::shared_ptr<detail::object_state> keep_alive = memory;
        using endpoint_kind = detail::copy_endpoint::endpoint_kind;
        CUSTODY_TRY(detail::copy_untracked(
            self, detail::get_context_state(*self.context).stager,
            {endpoint_kind::host_range, {.shape = memory->shape}, value},
            {endpoint_kind::tracked, {memory.get(), 0, memory->shape, &keep_alive}}, memory->bytes));
        return memory;
    });
}

result<void> stream::prefetch_bytes(const detail::region& memory_region, location destination,
                                    call_site site) const noexcept {
    return with_state<stream_state>(*this, site, [&](auto& self) -> result<void> {
        CUSTODY_TRY(detail::validate_shared_operand(self, memory_region.memory));
        if (memory_region.shape.empty()) return success();
        detail::access read_access = memory_region.get_access(detail::access_kind::read);
        return self.submit({&read_access, 1}, [&](CUstream handle) {
            return self.context->device.cuda.call(call::mem_prefetch_async, memory_region.get_address(),
                                                  memory_region.shape.get_footprint_bytes(),
                                                  destination.unsafe_handle(), 0U, handle);
        });
    });
}

result<void> stream::apply(std::span<const value_operation> batch, call_site site) const noexcept {
    return with_state<stream_state>(*this, site, [&](auto& self) -> result<void> {
        std::vector<detail::access> accesses;
        std::vector<CUstreamBatchMemOpParams> parameters;
        for (const value_operation& operation : batch) {
            CUSTODY_TRY(detail::validate_reachable(self, accesses.emplace_back(operation.word_.borrow())));
            if (operation.word_.memory->granted_devices != nullptr)
                return error{
                    errc::invalid_argument,
                    "buffer {} is pool memory, which value operations do not support; use allocate_words",
                    operation.word_.memory->id.number};
            parameters.push_back(
                make_batch_parameters(operation.word_, operation.condition_, operation.value_));
        }
        // A long batch is split into separate submissions, so that the cost of ordering it is linear in its
        // size.
        constexpr std::size_t max_operations_per_call = 255;
        const bool has_wait = std::ranges::any_of(
            accesses, [](const auto& operand) { return operand.usage.kind != detail::access_kind::write; });
        for (std::size_t first = 0; first < batch.size(); first += max_operations_per_call) {
            const std::size_t count = std::min(max_operations_per_call, batch.size() - first);
            const auto submit_result = detail::catch_exceptions([&] {
                return self.submit(
                    std::span{accesses}.subspan(first, count), [&](CUstream handle) -> result<void> {
                        if (has_wait) CUSTODY_TRY(self.timeline->record_event_before_blocking());
                        return self.context->device.cuda.call(call::stream_batch_mem_op, handle,
                                                              static_cast<unsigned>(count),
                                                              &parameters[first], 0U);
                    });
            });
            if (!submit_result)
                return first == 0 ? submit_result.error() : submit_result.error().as_partly_queued();
        }
        return success();
    });
}

result<void> stream::record(const event& target_event, call_site site) const noexcept {
    return with_state<stream_state>(*this, site, [&](auto& self) -> result<void> {
        auto* const state = get_state_as<event_state>(target_event);
        CUSTODY_TRY(detail::validate_operand(self, state));
        CUSTODY_TRY(self.submit({}, [&](CUstream handle) {
            return self.context->device.cuda.call(call::event_record, state->handle.get(), handle);
        }));
        state->callback_dependencies.assign(self.timeline->callbacks.dependencies);
        state->was_recorded = true;
        return success();
    });
}

result<void> stream::wait(const event& awaited_event, call_site site) const noexcept {
    return with_state<stream_state>(*this, site, [&](auto& self) -> result<void> {
        const auto* const awaited = get_state_as<event_state>(awaited_event);
        CUSTODY_TRY(detail::validate_shared_operand(self, awaited));
        self.timeline->callbacks.dependencies.inherit(awaited->callback_dependencies);
        return self.timeline->order_after(awaited->handle.get());
    });
}

result<void> stream::wait(const stream& awaited_stream, call_site site) const noexcept {
    return with_state<stream_state>(*this, site, [&](auto& self) -> result<void> {
        const auto* const awaited = get_state_as<stream_state>(awaited_stream);
        CUSTODY_TRY(detail::validate_shared_operand(self, awaited));
        if (awaited == &self) return success();
        self.timeline->callbacks.dependencies.inherit(awaited->timeline->callbacks.dependencies);
        // An empty submission forces a new completion event, which also covers work queued through the raw
        // handle.
        detail::sequence_number sequence = 0;
        CUSTODY_TRY(awaited->timeline->submit([](CUstream) -> result<void> { return success(); },
                                              detail::event_policy::lazy, sequence));
        return self.timeline->order_after(*awaited->timeline, sequence);
    });
}

result<progress> stream::query(call_site site) const noexcept {
    return synchronize(std::chrono::seconds{0}, site);
}

result<void> stream::synchronize(call_site site) const noexcept {
    return with_state<stream_state>(*this, site, [](auto& self) -> result<void> {
        CUSTODY_TRY(synchronize_stream(*self.timeline));
        return finish_synchronization(self);
    });
}

result<progress> stream::synchronize(wait_timeout timeout, call_site site) const noexcept {
    return with_state<stream_state>(*this, site, [&](auto& self) -> result<progress> {
        CUSTODY_TRY_ASSIGN(const progress status,
                           detail::poll_until(timeout, [&] { return query_stream(*self.timeline); }));
        if (status == progress::done) CUSTODY_TRY(finish_synchronization(self));
        return status;
    });
}

result<int> stream::priority(call_site site) const noexcept {
    return with_state<stream_state>(*this, site, [](auto& self) -> result<int> {
        int value = 0;
        CUSTODY_TRY(self.context->device.cuda.call(call::stream_get_priority,
                                                   self.timeline->get_handle().get(), &value));
        return value;
    });
}

CUstream stream::unsafe_handle() const noexcept {
    return state_ ? get_state_as<stream_state>(*this)->timeline->get_handle().get() : nullptr;
}

}  // namespace custody
