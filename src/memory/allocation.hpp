#pragma once

#include "memory/resources/block_cache.hpp"

#include <custody/pitched.hpp>

namespace custody::detail {

/// The state of a buffer: a layout, and a mapping of one block. It is constructed first and given its block
/// last, so that a failure in between leaks nothing.
class allocation final : public memory_state {
public:
    using pointer = std::shared_ptr<allocation>;

    /// Constructs an allocation that has no block yet.
    allocation(const std::shared_ptr<context_core>& parent, memory_space buffer_space,
               const layout& buffer_layout) noexcept;
    /// Returns the block to its resource.
    ~allocation();

    /// Returns an allocation that has no block yet, with the layout that `request.space` calls for. Fails
    /// with `errc::size_overflow`.
    static result<pointer> create(const std::shared_ptr<context_core>& parent,
                                  const allocation_request& request);

    /// Allocates a block from `resource` and maps it. Call it inside `device_context::run`.
    result<void> allocate_from(memory_resource& resource, const block_request& request);
    /// Maps the whole of `block`, which came from `resource`.
    void map_block(memory_resource& resource, std::unique_ptr<memory_block> block) noexcept;

    /// Waits for the pending accesses, and leaves the memory to the caller.
    /// @param container The keep-alive object that the caller expects the memory to have, or null.
    result<void> release_ownership(const void* container);

private:
    /// The kinds of object id, indexed by `memory_space`.
    static constexpr std::array object_kinds{"buffer", "host buffer", "managed buffer", "array"};

    static result<layout> compute_layout(const allocation_request& request) noexcept;

    std::unique_ptr<memory_block> block_;
    /// The context owns this resource, or else the block keeps it alive.
    memory_resource* resource_ = nullptr;
};

// These functions are inline because an allocation from the block cache uses them.

inline result<allocation::pointer> allocation::create(const std::shared_ptr<context_core>& parent,
                                                      const allocation_request& request) {
    if (std::size_t size_bytes = 0;
        request.rank <= 1 && multiply_sizes(request.size[0], request.element_bytes, size_bytes)) [[likely]]
        return std::make_shared<allocation>(parent, request.space, layout::make_linear(size_bytes));
    CUSTODY_TRY_ASSIGN(const layout buffer_layout, compute_layout(request));
    return std::make_shared<allocation>(parent, request.space, buffer_layout);
}

inline allocation::allocation(const std::shared_ptr<context_core>& parent, memory_space buffer_space,
                              const layout& buffer_layout) noexcept
    : memory_state(object_kinds[static_cast<std::size_t>(buffer_space)], parent) {
    space = buffer_space;
    shape = buffer_layout;
    bytes = buffer_layout.empty() ? 0 : buffer_layout.slice_pitch * buffer_layout.slice_count;
}

inline void allocation::map_block(memory_resource& resource, std::unique_ptr<memory_block> block) noexcept {
    resource_ = &resource;
    block_ = std::move(block);
    address = block_->address;
    bytes = block_->bytes;
    tracker = &block_->tracker;
    granted_devices = block_->granted_devices;
}

}  // namespace custody::detail
