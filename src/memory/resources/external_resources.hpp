#pragma once

#include "memory/memory_resource.hpp"

// The resources that wrap memory which the caller already has. They require `block_request::external`.
namespace custody::detail {

/// Pins the elements of a container with `cuMemHostRegister`.
class registered_resource final : public memory_resource {
public:
    using memory_resource::memory_resource;
    block_result allocate(const block_request& request) override;
    /// Unregisters the memory immediately, because the container returns to the caller.
    void disown(std::unique_ptr<memory_block> block) noexcept override;
};

/// Adopts or borrows memory that another library allocated, after checking it against the driver's
/// description. Its accesses are ordered after the work already queued on `block_request::stream`.
class external_resource final : public memory_resource {
public:
    using memory_resource::memory_resource;
    block_result allocate(const block_request& request) override;
};

}  // namespace custody::detail
