#pragma once

#include "memory/memory_resource.hpp"

namespace custody::detail {

/// An adaptor that limits the bytes allocated from an upstream resource. It must be owned by a
/// `std::shared_ptr`: each block keeps it alive, because a pool's buffers may outlive the pool object.
class quota_resource final : public memory_resource, public std::enable_shared_from_this<quota_resource> {
public:
    quota_resource(context_core& context, std::shared_ptr<memory_resource> upstream) noexcept
        : memory_resource(context), upstream_(std::move(upstream)) {}

    /// Reserves the bytes in `quota`, which can block or fail, and then allocates upstream.
    block_result allocate(const block_request& request) override;
    void deallocate(std::unique_ptr<memory_block> block) noexcept override;
    void disown(std::unique_ptr<memory_block> block) noexcept override;

    pool_quota quota;

private:
    const std::shared_ptr<memory_resource> upstream_;
};

}  // namespace custody::detail
