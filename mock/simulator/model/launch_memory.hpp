#pragma once

#include "ptx/execution/memory.hpp"
#include "simulator/memory/access_checker.hpp"
#include "simulator/memory/address_space.hpp"
#include "simulator/model/object_registry.hpp"

#include <span>

namespace custody::mock {

/// Global memory as one kernel launch sees it. An address refers to the allocation that it was in when the
/// launch was issued. An address inside one of `argument_allocations` refers to that allocation, which was
/// resolved when the arguments were set; for a graph node that is before the launch.
class launch_memory final : public ptx::global_memory {
public:
    launch_memory(address_space& memory, access_checker& checker, const object_registry& objects,
                  context_ptr context, operation_ptr launch,
                  std::span<const allocation_ptr> argument_allocations) noexcept
        : memory_(memory),
          checker_(checker),
          objects_(objects),
          context_(std::move(context)),
          launch_(std::move(launch)),
          argument_allocations_(argument_allocations) {}

    ptx::memory_block& find_block(std::uint64_t address, std::uint64_t byte_count, bool is_write) override;
    std::uint64_t allocate(std::uint64_t size) override;
    void release(std::uint64_t address) override;
    const ptx::texture_descriptor& find_texture(std::uint64_t handle) override;
    std::string get_block_name(const ptx::memory_block& block) const override;

    /// Passes the ranges that the kernel actually read and wrote to the race detectors.
    void commit_accesses();

private:
    struct accessed_block : ptx::memory_block {
        /// Returns the initialized ranges of `source` as offsets from `base`, which the interpreter requires.
        const range_set& resolve_initialized_ranges();

        allocation_ptr source;
        /// Holds the result of `resolve_initialized_ranges` if `source` has a nonzero physical offset.
        range_set translated_ranges;
    };

    /// Returns the allocation for an access. Throws `ptx::kernel_fault` if the access is invalid.
    allocation_ptr resolve_access(std::uint64_t address, std::uint64_t byte_count, bool is_write) const;

    address_space& memory_;
    access_checker& checker_;
    const object_registry& objects_;
    context_ptr context_;
    operation_ptr launch_;
    std::span<const allocation_ptr> argument_allocations_;
    std::map<std::uint64_t, std::shared_ptr<const simulated_texture>> textures_by_handle_;
    /// The blocks that the kernel has accessed, keyed by allocation number.
    std::map<std::size_t, accessed_block> accessed_blocks_;
};

}  // namespace custody::mock
