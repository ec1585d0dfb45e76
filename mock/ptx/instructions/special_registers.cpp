// %tid, %clock and the other read-only special registers (sregs).
#include "ptx/decoder/instruction_decoder.hpp"
#include "ptx/execution/block_executor.hpp"

namespace custody::mock::ptx {
namespace {

/// Returns a special register's value in one lane. `axis` is 0, 1 or 2 for .x, .y or .z.
using special_register_getter = u64 (*)(const warp_state&, unsigned lane, unsigned axis);

/// `op.target` is the axis, and `op.immediate` is 1 if the destination has 64 bits.
template <special_register_getter GetValue>
void read_sreg(warp_state& warp, const micro_op& op) {
    const auto axis = static_cast<unsigned>(op.target);
    const auto read_as = [&]<class Word>(lane_array<Word> values) {
        for (unsigned lane = 0; lane < warp_size; ++lane)
            values[lane] = static_cast<Word>(GetValue(warp, lane, axis));
        warp.write_register(op.output, values);
    };
    if (op.immediate == 0) return read_as(lane_array<u32>{});
    read_as(lane_array<u64>{});
}

u64 get_dimension(const dimensions& size, unsigned axis) noexcept {
    return axis == 0 ? size.x : axis == 1 ? size.y : size.z;
}

// NOLINTBEGIN(readability-named-parameter)
u64 get_thread_index(const warp_state& warp, unsigned lane, unsigned axis) {
    return warp.block->thread_indices[axis][std::size_t{warp.index} * warp_size + lane];
}
u64 get_block_size(const warp_state& warp, unsigned, unsigned axis) {
    return get_dimension(warp.block->request.config.block, axis);
}
u64 get_block_index(const warp_state& warp, unsigned, unsigned axis) { return warp.block->block_index[axis]; }
u64 get_grid_size(const warp_state& warp, unsigned, unsigned axis) {
    return get_dimension(warp.block->request.config.grid, axis);
}
u64 get_lane_index(const warp_state&, unsigned lane, unsigned) { return lane; }
u64 get_warp_index(const warp_state& warp, unsigned, unsigned) { return warp.index; }
u64 get_multiprocessor_index(const warp_state& warp, unsigned, unsigned) {
    return warp.block->block_index[0] % warp.block->request.multiprocessor_count;
}
u64 get_multiprocessor_count(const warp_state& warp, unsigned, unsigned) {
    return warp.block->request.multiprocessor_count;
}
u64 get_dynamic_shared_size(const warp_state& warp, unsigned, unsigned) {
    return warp.block->request.config.shared_bytes;
}
u64 get_clock(const warp_state& warp, unsigned, unsigned) { return warp.block->grid.clock; }
u64 get_clock_high(const warp_state& warp, unsigned, unsigned) { return warp.block->grid.clock >> 32; }
u64 get_grid_barrier_high(const warp_state& warp, unsigned, unsigned) {
    return warp.block->grid.get_barrier_address() >> 32;
}
u64 get_grid_barrier_low(const warp_state& warp, unsigned, unsigned) {
    return static_cast<u32>(warp.block->grid.get_barrier_address());
}

// A launch without clusters has one implicit cluster for each block.
u64 get_cluster_size(const warp_state& warp, unsigned, unsigned axis) {
    return get_dimension(warp.block->request.config.cluster.value_or(1), axis);
}
u64 get_cluster_index(const warp_state& warp, unsigned, unsigned axis) {
    return get_block_index(warp, 0, axis) / get_cluster_size(warp, 0, axis);
}
u64 get_cluster_count(const warp_state& warp, unsigned, unsigned axis) {
    return get_grid_size(warp, 0, axis) / get_cluster_size(warp, 0, axis);
}
u64 get_index_in_cluster(const warp_state& warp, unsigned, unsigned axis) {
    return get_block_index(warp, 0, axis) % get_cluster_size(warp, 0, axis);
}
u64 get_blocks_per_cluster(const warp_state& warp, unsigned, unsigned) {
    return get_cluster_size(warp, 0, 0) * get_cluster_size(warp, 0, 1) * get_cluster_size(warp, 0, 2);
}
u64 get_rank_in_cluster(const warp_state& warp, unsigned, unsigned) {
    u64 rank = 0;
    for (const unsigned axis : {2U, 1U, 0U})
        rank = rank * get_cluster_size(warp, 0, axis) + get_index_in_cluster(warp, 0, axis);
    return rank;
}

template <u64 Value>
u64 get_constant(const warp_state&, unsigned, unsigned) {
    return Value;
}
/// Returns a mask of the lanes below (if `Selection & 4`), equal to (`& 2`) and above (`& 1`) `lane`.
template <unsigned Selection>
u64 get_lane_mask(const warp_state&, unsigned lane, unsigned) {
    const u32 own_bit = lane_bits[lane];
    return ((Selection & 4) != 0 ? own_bit - 1 : 0) | ((Selection & 2) != 0 ? own_bit : 0) |
           ((Selection & 1) != 0 ? ~(own_bit | (own_bit - 1)) : 0);
}
// NOLINTEND(readability-named-parameter)

template <special_register_getter GetValue>
void read_clock(warp_state& warp, const micro_op& op) {
    constexpr u64 ticks_between_reads = 1000;
    warp.block->grid.clock += ticks_between_reads;
    read_sreg<GetValue>(warp, op);
}

void read_is_explicit_cluster(warp_state& warp, const micro_op& op) {
    warp.write_register(op.output, warp.block->request.config.cluster ? all_lanes : 0);
}

}  // namespace

bool try_emit_special_register_read(instruction_decoder& decoder, std::string_view name,
                                    register_slot destination, register_width width) {
    static const std::map<std::string_view, op_handler> handlers{
        {"%tid", select_simd_handler<read_sreg<get_thread_index>>()},
        {"%ntid", select_simd_handler<read_sreg<get_block_size>>()},
        {"%ctaid", select_simd_handler<read_sreg<get_block_index>>()},
        {"%nctaid", select_simd_handler<read_sreg<get_grid_size>>()},
        {"%laneid", read_sreg<get_lane_index>},
        {"WARP_SZ", read_sreg<get_constant<warp_size>>},
        {"%warpid", read_sreg<get_warp_index>},
        {"%nwarpid", read_sreg<get_constant<64>>},
        {"%smid", read_sreg<get_multiprocessor_index>},
        {"%nsmid", read_sreg<get_multiprocessor_count>},
        {"%lanemask_lt", read_sreg<get_lane_mask<4>>},
        {"%lanemask_le", read_sreg<get_lane_mask<6>>},
        {"%lanemask_gt", read_sreg<get_lane_mask<1>>},
        {"%lanemask_ge", read_sreg<get_lane_mask<3>>},
        {"%lanemask_eq", read_sreg<get_lane_mask<2>>},
        {"%dynamic_smem_size", read_sreg<get_dynamic_shared_size>},
        {"%clock", read_clock<get_clock>},
        {"%clock_hi", read_clock<get_clock_high>},
        {"%globaltimer_lo", read_clock<get_clock>},
        {"%globaltimer_hi", read_clock<get_clock_high>},
        {"%clock64", read_clock<get_clock>},
        {"%globaltimer", read_clock<get_clock>},
        {"%envreg1", read_sreg<get_grid_barrier_high>},
        {"%envreg2", read_sreg<get_grid_barrier_low>},
        {"%clusterid", read_sreg<get_cluster_index>},
        {"%nclusterid", read_sreg<get_cluster_count>},
        {"%cluster_ctaid", read_sreg<get_index_in_cluster>},
        {"%cluster_nctaid", read_sreg<get_cluster_size>},
        {"%cluster_ctarank", read_sreg<get_rank_in_cluster>},
        {"%cluster_nctarank", read_sreg<get_blocks_per_cluster>},
    };
    if (name == "%reserved_smem_offset_1") {
        decoder.emit_move(destination,
                          decoder.get_constant_slot(decoder.builder.get_reserved_shared_offset(), width),
                          width);
        return true;
    }
    if (name == "%is_explicit_cluster" && width == register_width::predicate) {
        decoder.emit_op(read_is_explicit_cluster, destination);
        return true;
    }
    const std::size_t dot = name.find('.');
    const auto entry = handlers.find(name.substr(0, dot));
    if (entry == handlers.end()) return false;
    require_match(width != register_width::predicate);
    const std::size_t axis =
        dot == std::string_view::npos ? 0 : std::string_view{".x.y.z"}.find(name.substr(dot)) / 2;
    require_match(axis < 3);
    decoder.emit_op(entry->second, destination)
        .set_immediate(width == register_width::bits64 ? 1 : 0)
        .target = static_cast<u32>(axis);
    return true;
}

}  // namespace custody::mock::ptx
