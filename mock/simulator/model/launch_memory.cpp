#include "simulator/model/launch_memory.hpp"

#include "simulator/memory/range_iteration.hpp"
#include "simulator/model/memory_reachability.hpp"

#include <algorithm>

namespace custody::mock {

allocation_ptr launch_memory::resolve_access(std::uint64_t address, std::uint64_t byte_count,
                                             bool is_write) const {
    const auto make_fault = [&](finding_kind kind, const auto&... location) {
        return ptx::kernel_fault{
            kind, CUDA_ERROR_ILLEGAL_ADDRESS,
            concatenate(is_write ? "writes " : "reads ", byte_count, " bytes ", location...)};
    };
    const logical_time issue_time = launch_->get_issue_time();
    const auto argument = std::ranges::find_if(
        argument_allocations_, [&](const allocation_ptr& block) { return block->contains(address); });
    allocation_ptr source =
        argument != argument_allocations_.end() ? *argument : memory_.find_nearest(address, issue_time);
    constexpr std::uint64_t page_size = 4096;
    if (!source && address < page_size)
        throw make_fault(finding_kind::out_of_bounds, "at address ", hex{address},
                         ", through a null pointer");
    if (!source || address - source->base >= source->size + page_size) {
        // An address at the end of one allocation's guard gap is probably an underrun of the next allocation.
        const allocation_ptr next = memory_.find_nearest(address + page_size, issue_time);
        if (next && next != source)
            throw make_fault(finding_kind::out_of_bounds, "at offset -", next->base - address, " of ", *next);
        if (!source)
            throw make_fault(finding_kind::out_of_bounds, "at address ", hex{address},
                             ", which is not in any allocation");
    }
    const std::uint64_t offset = address - source->base;
    if (source->free_time < issue_time)
        throw make_fault(finding_kind::use_after_free, "at offset ", offset, " of ", *source,
                         ", which was freed by ", *source->destroyed_by);
    if (offset > source->size || byte_count > source->size - offset)
        throw make_fault(finding_kind::out_of_bounds, "at offset ", offset, " of ", *source, ", which has ",
                         source->size, " bytes");
    if (is_write && source->permissions == memory_permissions::read_only)
        throw make_fault(finding_kind::out_of_bounds, "at offset ", offset, " of ", *source,
                         source->kind == memory_kind::constant ? ", which is constant memory"
                                                               : ", which is mapped read-only");
    if (const char* const reason = get_access_error(*source, *context_))
        throw make_fault(finding_kind::wrong_context, "at offset ", offset, " of ", *source, ", which is ",
                         reason);
    return source;
}

// A copy stays accurate, because a launch changes the initialized ranges only in `commit_accesses`.
const range_set& launch_memory::accessed_block::resolve_initialized_ranges() {
    const range_set& physical_ranges = source->physical->get_initialized_ranges();
    if (source->physical_offset == 0) return physical_ranges;
    for_each_member_range(physical_ranges, source->to_physical_offset(0), source->to_physical_offset(size),
                          [&](std::uint64_t begin, std::uint64_t end) {
                              translated_ranges.add(source->to_mapping_offset(begin),
                                                    source->to_mapping_offset(end));
                          });
    return translated_ranges;
}

ptx::memory_block& launch_memory::find_block(std::uint64_t address, std::uint64_t byte_count, bool is_write) {
    const allocation_ptr source = resolve_access(address, byte_count, is_write);
    accessed_block& block = accessed_blocks_[source->number];
    if (!block.source) {
        block.source = source;
        block.base = source->base;
        block.size = source->size;
        block.bytes = source->data();
        block.is_constant = source->kind == memory_kind::constant;
        if (!source->is_initialized(0, source->size)) block.initialized = &block.resolve_initialized_ranges();
    }
    return block;
}

// The heap changes when kernels run, not when they are issued. Its addresses are therefore never reused, and
// the creation and free times of a block are 0, so that every launch sees the current state of the block.
std::uint64_t launch_memory::allocate(std::uint64_t size) {
    const std::size_t heap_size = *context_->limits[CU_LIMIT_MALLOC_HEAP_SIZE];
    const std::size_t available_bytes = std::min(heap_size - std::min(heap_size, context_->used_heap_bytes),
                                                 memory_.get_free_bytes(context_->device));
    if (size == 0 || size > available_bytes) return 0;
    const allocation_ptr block = memory_.allocate(memory_kind::heap, size, context_->device, context_);
    block->created_by = *launch_->call;
    block->creation_time = 0;
    context_->used_heap_bytes += size;
    return block->base;
}

void launch_memory::release(std::uint64_t address) {
    if (address == 0) return;
    const allocation_ptr block = memory_.find_nearest(address);
    if (!block || block->kind != memory_kind::heap || block->base != address)
        throw ptx::kernel_fault{finding_kind::invalid_call, CUDA_ERROR_ILLEGAL_ADDRESS,
                                concatenate("frees address ", hex{address}, ", which malloc did not return")};
    if (block->is_freed())
        throw ptx::kernel_fault{
            finding_kind::double_free, CUDA_ERROR_ILLEGAL_ADDRESS,
            concatenate("frees ", *block, ", which was already freed by ", *block->destroyed_by)};
    memory_.release(block);
    block->destroyed_by = launch_->call;
    block->free_time = 0;
    context_->used_heap_bytes -= std::min<std::size_t>(context_->used_heap_bytes, block->size);
    if (const auto cached = accessed_blocks_.find(block->number); cached != accessed_blocks_.end())
        cached->second.size = 0;
}

const ptx::texture_descriptor& launch_memory::find_texture(std::uint64_t handle) {
    if (const auto cached = textures_by_handle_.find(handle); cached != textures_by_handle_.end())
        return cached->second->descriptor;
    const auto make_fault = [&](finding_kind kind, const auto&... description) {
        return ptx::kernel_fault{kind, CUDA_ERROR_ILLEGAL_ADDRESS, concatenate("uses ", description...)};
    };
    auto texture = objects_.textures.find(handle);
    if (!texture) texture = objects_.surfaces.find(handle);
    if (!texture)
        throw make_fault(finding_kind::stale_handle, "handle ", hex{handle},
                         ", which is not a live texture or surface");
    if (texture->context != context_)
        throw make_fault(finding_kind::wrong_context, *texture, " of ", *texture->context, ", but runs in ",
                         *context_);
    if (texture->storage->free_time < launch_->get_issue_time())
        throw make_fault(finding_kind::use_after_free, *texture, ", whose ", *texture->storage,
                         " was freed by ", *texture->storage->destroyed_by);
    if (texture->unmodeled_feature != nullptr)
        throw ptx::unsupported_error{concatenate("a fetch from ", texture->unmodeled_feature)};
    checker_.record_object_access(*texture, launch_, access_kind::read);
    return textures_by_handle_.emplace(handle, std::move(texture)).first->second->descriptor;
}

std::string launch_memory::get_block_name(const ptx::memory_block& block) const {
    return concatenate(*static_cast<const accessed_block&>(block).source);
}

void launch_memory::commit_accesses() {
    for (const auto& [number, block] : accessed_blocks_) {
        for (const auto& [begin, end] : block.read_ranges.get_intervals())
            checker_.record_access(*block.source, launch_, access_kind::read, begin, end);
        for (const auto& [begin, end] : block.written_ranges.get_intervals()) {
            checker_.record_access(*block.source, launch_, access_kind::write, begin, end);
            block.source->mark_written(begin, end);
        }
    }
}

}  // namespace custody::mock
