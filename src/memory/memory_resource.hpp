#pragma once

#include "memory/memory_block.hpp"
#include "stream/stream_state.hpp"

#include <custody/detail/allocation_request.hpp>

namespace custody::detail {

/// Memory that the caller already has, and that a resource registers, adopts or borrows.
struct external_memory {
    /// The first byte's address; for an array, its handle.
    const void* address;
    ownership mode;
    /// Kept until the block is released.
    const std::shared_ptr<void>& keep_alive;
};

/// The parameters of `memory_resource::allocate`.
struct block_request {
    /// The buffer that the block is for.
    const allocation_request& buffer;
    /// The block's size, including padding. A block of zero bytes needs no driver call.
    std::size_t bytes;
    /// The stream on which the block can be used without waiting. A stream-ordered resource requires one.
    const stream_state* stream = nullptr;
    /// Whether a `block_cache` may return a cached block, and keep this one afterwards.
    bool is_cacheable = false;
    /// Required by the resources that wrap the caller's memory.
    const external_memory* external = nullptr;
};

using block_result = result<std::unique_ptr<memory_block>>;

/// A source of physical memory for one context. An implementation either obtains memory from the driver, or
/// adapts an upstream resource.
///
/// Allocation and deallocation are stream-ordered: a block's tracker holds its pending accesses, so a
/// resource may take back and reuse a block while work is still using it, as long as the next user inherits
/// them. Whether the driver blocks when it frees a block is that block's `is_release_blocking`.
///
/// Every member is thread-safe and may run user code, so the caller must hold no lock.
class memory_resource {
public:
    explicit memory_resource(context_core& context) noexcept : context_(context) {}
    memory_resource(const memory_resource&) = delete;
    memory_resource& operator=(const memory_resource&) = delete;

    /// Returns a block with unspecified contents. Call it inside `device_context::run`. A failure leaks
    /// nothing, so the call can be repeated.
    virtual block_result allocate(const block_request& request) = 0;

    /// Takes back a block that this resource returned. It does not wait for the block's pending accesses.
    virtual void deallocate(std::unique_ptr<memory_block> block) noexcept {
        context_.releases.retire(std::move(block));
    }

    /// Stops managing an idle block that this resource returned, and leaves its memory to the caller.
    virtual void disown(std::unique_ptr<memory_block> /*block*/) noexcept {}

    /// Gives up the unused memory that this resource holds for later allocations.
    virtual result<void> trim() noexcept { return success(); }

protected:
    ~memory_resource() = default;

    /// Returns a block for `request` that has no memory yet.
    std::unique_ptr<memory_block> make_block(const block_request& request) const {
        return std::make_unique<memory_block>(context_.device, request.buffer.space, request.bytes);
    }

    context_core& context_;
};

/// Adds the requested size to an out-of-memory error.
template <class Value>
result<Value> add_size_to_error(result<Value> allocation_result, std::size_t bytes) noexcept {
    if (!allocation_result && allocation_result.error() == errc::out_of_memory)
        return allocation_result.error().with_reason("the requested size is {} bytes", bytes);
    return allocation_result;
}

}  // namespace custody::detail
