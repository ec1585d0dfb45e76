#include "simulator/memory/address_space.hpp"

#include "ptx/execution/memory.hpp"
#include "common/saturating_math.hpp"

#include <bit>
#include <utility>

namespace custody::mock {
namespace {

/// The key under which pinned host memory is accounted.
constexpr int host_device_ordinal = -1;

/// Returns the size of the address range for a device allocation. It includes a guard gap, so that an overrun
/// does not reach the next allocation. Large sizes are rounded to a power of two, so that reuse keeps the
/// address space from running out.
std::uint64_t get_reserved_size(std::uint64_t size) noexcept {
    const std::uint64_t padded_size = 2 * round_up(size, backing_store::alignment) + (64 << 10);
    // An odd multiple of the alignment prevents a program from relying on more than the driver guarantees.
    return (padded_size < 16 << 20 ? padded_size : std::bit_ceil(padded_size)) + backing_store::alignment;
}

int get_accounting_device(const allocation& block) noexcept {
    return block.is_host_memory() ? host_device_ordinal : block.device;
}

/// Managed memory can be oversubscribed, and registered memory belongs to the program.
bool is_counted_against_capacity(const allocation& block) noexcept {
    return block.kind != memory_kind::managed && block.kind != memory_kind::registered;
}

}  // namespace

address_space::address_space(const call_tracker& calls, finding_log& findings, work_queues& queues,
                             std::size_t device_capacity) noexcept
    : calls_(calls),
      findings_(findings),
      queues_(queues),
      device_capacity_(device_capacity),
      usage_limit_(device_capacity),
      next_constant_address_(ptx::constant_window) {}

std::uint64_t address_space::acquire_address(memory_kind kind, std::uint64_t size) {
    std::uint64_t& next_address = kind == memory_kind::constant ? next_constant_address_ : next_address_;
    const auto free_list = free_addresses_.find({kind, get_reserved_size(size)});
    if (free_list == free_addresses_.end())
        return std::exchange(next_address, next_address + get_reserved_size(size));
    const std::uint64_t address = free_list->second.back();
    free_list->second.pop_back();
    if (free_list->second.empty()) free_addresses_.erase(free_list);
    return address;
}

std::size_t address_space::get_free_bytes(int device) const {
    const auto usage = used_bytes_by_device_.find(device);
    const std::size_t limit = device == host_device_ordinal ? device_capacity_ : usage_limit_;
    return limit - std::min(limit, usage == used_bytes_by_device_.end() ? 0 : usage->second);
}

void address_space::reserve_capacity(const allocation& block) {
    if (!is_counted_against_capacity(block)) return;
    require(block.size <= get_free_bytes(get_accounting_device(block)), CUDA_ERROR_OUT_OF_MEMORY);
    used_bytes_by_device_[get_accounting_device(block)] += block.size;
}

void address_space::map_allocation(const allocation_ptr& block, std::shared_ptr<context_base> context) {
    if (context) ++context->live_object_count;
    const char* const type_name = block->kind == memory_kind::array ? "array storage" : "allocation";
    static_cast<driver_object&>(*block) = {
        {type_name, ++created_count_}, calls_.get_current_call(), {}, std::move(context)};
    block->creation_time = queues_.advance_time();
    block->physical->add_mapping();
    if (block->is_host_visible()) {
        block->base = std::bit_cast<std::uint64_t>(block->data());
        // Entries for memory that has been unregistered may start anywhere inside the new range.
        allocations_by_address_.erase(allocations_by_address_.upper_bound(block->base),
                                      allocations_by_address_.lower_bound(block->base + block->size));
    } else {
        block->base = acquire_address(block->kind, block->size);
    }
    block->predecessor = std::exchange(allocations_by_address_[block->base], block);
}

allocation_ptr address_space::allocate(memory_kind kind, std::size_t size, int device,
                                       std::shared_ptr<context_base> context) {
    unmap_unreachable_allocations();
    memory_mapping mapping{.size = size,
                           .physical = std::make_shared<physical_memory>(size, is_host_visible_kind(kind))};
    if (kind == memory_kind::constant) mapping.permissions = memory_permissions::read_only;
    auto block = std::make_shared<allocation>(kind, std::move(mapping));
    block->device = device;
    reserve_capacity(*block);
    map_allocation(block, std::move(context));
    return block;
}

allocation_ptr address_space::register_host_memory(std::span<std::byte> bytes, unsigned flags, int device,
                                                   std::shared_ptr<context_base> context) {
    memory_mapping mapping{.size = bytes.size(), .physical = std::make_shared<physical_memory>(bytes)};
    if ((flags & CU_MEMHOSTREGISTER_READ_ONLY) != 0) mapping.permissions = memory_permissions::read_only;
    auto block = std::make_shared<allocation>(memory_kind::registered, std::move(mapping));
    block->device = device;
    block->host_flags = flags;
    map_allocation(block, std::move(context));
    return block;
}

void address_space::release(const allocation_ptr& block) {
    block->free_time = queues_.advance_time();
    block->destroyed_by = calls_.get_current_call();
    if (block->context) --block->context->live_object_count;
    if (block->pool) block->pool->used_bytes -= block->size;
    if (is_counted_against_capacity(*block))
        used_bytes_by_device_[get_accounting_device(*block)] -= block->size;
    if (block->kind == memory_kind::graph) return;
    if (!block->is_host_visible() && block->kind != memory_kind::heap)
        free_addresses_[{block->kind, get_reserved_size(block->size)}].push_back(block->base);
    pending_unmaps_.push_back(block);
    unmap_unreachable_allocations();
}

void address_space::remap_allocation(allocation& block) {
    reserve_capacity(block);
    block.free_time = never;
    block.destroyed_by.reset();
}

void address_space::unmap_unreachable_allocations() {
    constexpr std::size_t max_unmapped_host_allocations = 64;
    for (; !pending_unmaps_.empty() && pending_unmaps_.front()->free_time < queues_.get_oldest_front_time();
         pending_unmaps_.pop_front()) {
        const allocation_ptr& block = pending_unmaps_.front();
        block->physical->remove_mapping();
        if (!block->is_host_visible()) continue;
        if (const auto entry = allocations_by_address_.find(block->base);
            entry != allocations_by_address_.end() && entry->second == block)
            allocations_by_address_.erase(entry);
        unmapped_host_allocations_.push_front(block);
        if (unmapped_host_allocations_.size() > max_unmapped_host_allocations)
            unmapped_host_allocations_.pop_back();
    }
}

allocation_ptr address_space::find_nearest(std::uint64_t address, logical_time time) const {
    const auto next = allocations_by_address_.upper_bound(address);
    if (next == allocations_by_address_.begin()) return nullptr;
    allocation_ptr block = std::prev(next)->second;
    while (block && block->creation_time > time) block = block->predecessor.lock();
    // Memory that has been unregistered is pageable memory again.
    if (!block || (block->kind == memory_kind::registered && block->free_time < time)) return nullptr;
    const std::uint64_t reserved_size =
        block->is_host_visible() ? block->size : get_reserved_size(block->size);
    return address - block->base < reserved_size ? block : nullptr;
}

allocation_ptr address_space::find_live(std::uint64_t address) const {
    auto block = find_nearest(address);
    return block && !block->is_freed() && block->contains(address) ? block : nullptr;
}

allocation_ptr address_space::find_overlapping(std::uint64_t address, std::uint64_t byte_count) const {
    if (auto block = find_live(address)) return block;
    for (auto entry = allocations_by_address_.upper_bound(address);
         entry != allocations_by_address_.end() && entry->first - address < byte_count; ++entry) {
        if (!entry->second->is_freed()) return entry->second;
    }
    return nullptr;
}

allocation_ptr address_space::resolve_range(std::uint64_t address, std::uint64_t byte_count) const {
    auto block = find_nearest(address);
    if (!block) return nullptr;
    if (block->is_freed())
        findings_.fail_call(CUDA_ERROR_INVALID_VALUE, finding_kind::use_after_free,
                            concatenate("uses ", *block, ", which was created by ", block->created_by,
                                 " and freed by ", *block->destroyed_by));
    const std::uint64_t offset = address - block->base;
    if (offset > block->size || byte_count > block->size - offset) {
        findings_.fail_call(
            CUDA_ERROR_INVALID_VALUE, finding_kind::out_of_bounds,
            concatenate("uses ", byte_count, " bytes at offset ", offset, " of ", *block, ", which has ",
                 block->size, " bytes and was created by ", block->created_by));
    }
    return block;
}

allocation_ptr address_space::resolve_device_range(std::uint64_t address, std::uint64_t byte_count) const {
    if (auto block = resolve_range(address, byte_count)) return block;
    findings_.fail_call(CUDA_ERROR_INVALID_VALUE, finding_kind::out_of_bounds,
                        concatenate("uses address ", hex{address}, ", which is not in any allocation"));
}

allocation_ptr address_space::resolve_for_free(std::uint64_t address,
                                               std::initializer_list<memory_kind> allowed_kinds) const {
    auto block = find_nearest(address);
    if (!block) {
        const auto unmapped = std::ranges::find(unmapped_host_allocations_, address, &allocation::base);
        if (unmapped != unmapped_host_allocations_.end()) block = *unmapped;
    }
    if (!block || block->base != address ||
        std::ranges::find(allowed_kinds, block->kind) == allowed_kinds.end())
        findings_.fail_call(CUDA_ERROR_INVALID_VALUE, finding_kind::invalid_call,
                            concatenate("frees address ", hex{address},
                                 ", which is not the start of an allocation that this call can free",
                                 block ? concatenate(": it is offset ", address - block->base, " of ", *block,
                                              ", created by ", block->created_by)
                                       : ""));
    if (block->is_freed())
        findings_.fail_call(CUDA_ERROR_INVALID_VALUE, finding_kind::double_free,
                            concatenate("frees ", *block, ", which was created by ", block->created_by,
                                 " and freed by ", *block->destroyed_by));
    return block;
}

std::vector<allocation_ptr> address_space::list_live_allocations() const {
    std::vector<allocation_ptr> blocks;
    for (const auto& entry : allocations_by_address_) {
        if (!entry.second->is_freed()) blocks.push_back(entry.second);
    }
    std::ranges::sort(blocks, {}, &allocation::number);
    return blocks;
}

}  // namespace custody::mock
