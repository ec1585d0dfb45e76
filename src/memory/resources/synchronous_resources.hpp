#pragma once

#include "memory/memory_resource.hpp"

// The resources whose driver calls are not stream-ordered. The driver waits for all of the context's work
// before it frees their blocks.
namespace custody::detail {

/// Returns the function that frees memory in `space` that was not allocated from a pool.
memory_block::free_function get_free_function(memory_space space) noexcept;

/// Fails with `errc::unsupported` unless the device accesses the pinned memory at `host_address` through that
/// same address. Unified addressing guarantees this only for `cuMemHostAlloc` with no flags.
result<void> validate_unified_address(driver_state& cuda, CUdeviceptr host_address) noexcept;

/// The steps that the synchronous resources share.
class synchronous_resource : public memory_resource {
public:
    using memory_resource::memory_resource;

protected:
    ~synchronous_resource() = default;

    /// Returns a block whose memory is the output of the driver call `tag`.
    template <class Call, class... Arguments>
    block_result allocate_with(const block_request& request, Call tag, Arguments... arguments);
};

/// Device memory from `cuMemAlloc`.
class unpooled_resource final : public synchronous_resource {
public:
    using synchronous_resource::synchronous_resource;
    block_result allocate(const block_request& request) override;
};

/// Pinned host memory from `cuMemHostAlloc`.
class pinned_resource final : public synchronous_resource {
public:
    using synchronous_resource::synchronous_resource;
    block_result allocate(const block_request& request) override;
};

/// Managed memory from `cuMemAllocManaged`.
class managed_resource final : public synchronous_resource {
public:
    using synchronous_resource::synchronous_resource;
    block_result allocate(const block_request& request) override;
};

/// CUDA arrays from `cuArray3DCreate`.
class array_resource final : public synchronous_resource {
public:
    using synchronous_resource::synchronous_resource;
    block_result allocate(const block_request& request) override;
};

}  // namespace custody::detail
