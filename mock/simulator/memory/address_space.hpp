#pragma once

#include "simulator/core/finding_log.hpp"
#include "simulator/memory/allocation.hpp"
#include "simulator/scheduling/work_queues.hpp"

#include <algorithm>
#include <deque>

namespace custody::mock {

/// Maps addresses to allocations, and accounts for the memory in use on each device. A freed device address
/// is reused by the next allocation of the same kind and size class.
class address_space {
public:
    address_space(const call_tracker& calls, finding_log& findings, work_queues& queues,
                  std::size_t device_capacity) noexcept;

    /// Creates physical memory and maps it. Fails the call with `CUDA_ERROR_OUT_OF_MEMORY` if it does not
    /// fit.
    allocation_ptr allocate(memory_kind kind, std::size_t size, int device,
                            std::shared_ptr<context_base> context);
    /// Maps the program's own memory at its host address.
    /// @param flags The flags that were passed to cuMemHostRegister.
    allocation_ptr register_host_memory(std::span<std::byte> bytes, unsigned flags, int device,
                                        std::shared_ptr<context_base> context);
    /// Frees `block` and makes its address reusable. The caller must record the `access_kind::free` access.
    void release(const allocation_ptr& block);
    /// Allocates freed graph memory again, at the same address.
    void remap_allocation(allocation& block);

    /// Returns the allocation whose addresses or trailing guard gap contained `address` at `time`, or null.
    /// The allocation may have been freed.
    allocation_ptr find_nearest(std::uint64_t address, logical_time time = never) const;
    /// Returns the live allocation that contains `address`, or null.
    allocation_ptr find_live(std::uint64_t address) const;
    /// Returns the first live allocation that overlaps the range, or null.
    allocation_ptr find_overlapping(std::uint64_t address, std::uint64_t byte_count) const;
    /// Returns the live allocation that contains the range, or null if the range is pageable host memory.
    /// Fails the call if the allocation has been freed or the range extends beyond it.
    allocation_ptr resolve_range(std::uint64_t address, std::uint64_t byte_count) const;
    /// Returns the live allocation that contains the range. Fails the call if there is none.
    allocation_ptr resolve_device_range(std::uint64_t address, std::uint64_t byte_count) const;
    /// Returns the live allocation that starts at `address`. Fails the call if there is none, or if its kind
    /// is not in `allowed_kinds`.
    allocation_ptr resolve_for_free(std::uint64_t address,
                                    std::initializer_list<memory_kind> allowed_kinds) const;
    /// Returns the live allocations in creation order.
    std::vector<allocation_ptr> list_live_allocations() const;

    std::size_t get_device_capacity() const noexcept { return device_capacity_; }
    std::size_t get_free_bytes(int device) const;
    /// Limits the memory in use on each device to `limit_bytes`, without changing the reported capacity.
    void set_usage_limit(std::size_t limit_bytes) noexcept {
        usage_limit_ = std::min(limit_bytes, device_capacity_);
    }

private:
    void reserve_capacity(const allocation& block);
    /// Assigns an address to `block`, and inserts it into the map.
    void map_allocation(const allocation_ptr& block, std::shared_ptr<context_base> context);
    std::uint64_t acquire_address(memory_kind kind, std::uint64_t size);
    /// Unmaps the freed allocations that no pending operation can access.
    void unmap_unreachable_allocations();

    const call_tracker& calls_;
    finding_log& findings_;
    work_queues& queues_;
    std::size_t device_capacity_;
    std::size_t usage_limit_;
    std::size_t created_count_ = 0;
    /// Device addresses start in a range that contains no host memory.
    std::uint64_t next_address_ = 0x2000'0000'0000;
    std::uint64_t next_constant_address_;
    std::map<std::uint64_t, allocation_ptr> allocations_by_address_;
    /// The reusable addresses for each memory kind and reserved size.
    std::map<std::pair<memory_kind, std::uint64_t>, std::vector<std::uint64_t>> free_addresses_;
    /// Freed allocations that keep their bytes until all work issued before the free has run.
    std::deque<allocation_ptr> pending_unmaps_;
    /// The most recently unmapped host-visible allocations, so that a double free can name the first free.
    std::deque<allocation_ptr> unmapped_host_allocations_;
    std::map<int, std::size_t> used_bytes_by_device_;
};

}  // namespace custody::mock
