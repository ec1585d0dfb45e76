// Block barriers and warp collectives: shuffles, votes, matches and reductions.
#include "common/string_format.hpp"
#include "ptx/execution/block_executor.hpp"
#include "ptx/instructions/control.hpp"
#include "ptx/instructions/lanewise.hpp"

namespace custody::mock::ptx {
namespace {

/// Each lane contributes `op.inputs[0]`, whose `register_width` is `op.target`, to the collective with the
/// member mask `op.inputs[1]`. The op's inner handler runs when all members have arrived.
void join_collective(warp_state& warp, const micro_op& op) {
    const auto first_members = warp.read_lane<u32>(op.inputs[1], get_first_lane(warp.exec_mask));
    bool are_masks_equal = true;
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        const auto width = static_cast<register_width>(op.target);
        warp.collective_inputs[lane] =
            width == register_width::bits64   ? warp.read_lane<u64>(op.inputs[0], lane)
            : width == register_width::bits32 ? warp.read_lane<u32>(op.inputs[0], lane)
                                              : u64{warp.read_lane<bool>(op.inputs[0], lane)};
        const lane_mask members = warp.member_masks[lane] = warp.read_lane<u32>(op.inputs[1], lane);
        are_masks_equal = are_masks_equal && members == first_members;
        if ((members & 1U << lane) == 0) {
            warp.raise_fault(lane, finding_kind::divergent_barrier, CUDA_ERROR_ILLEGAL_INSTRUCTION,
                             concatenate("executes a warp collective in lane ", lane,
                                         ", which is not in its member mask ", hex{members}));
        }
    }
    if (!are_masks_equal || (first_members & warp.live_mask) != warp.exec_mask)
        return warp.wait_at_collective(op);
    warp.block->race_checker.record_warp_sync(warp.index, warp.exec_mask, warp.live_mask);
    op.get_inner_function<op_handler>()(warp, op);
}

micro_op& emit_collective(instruction_decoder& decoder, op_handler completion_handler, register_slot result,
                          register_slot input, register_width input_width, std::size_t member_mask_operand) {
    const register_slot members = decoder.decode_source(member_mask_operand, type::b32);
    micro_op& op =
        decoder.emit_op(join_collective, result, {input, members}).set_inner_function(completion_handler);
    op.target = static_cast<u32>(input_width);
    return op;
}

/// Returns the live members of the collective of `lane` whose input satisfies `is_match`.
template <class Predicate>
lane_mask find_members_if(const warp_state& warp, unsigned lane, Predicate is_match) {
    lane_mask matches = 0;
    for (const unsigned other : set_bit_range{warp.member_masks[lane] & warp.live_mask})
        matches |= is_match(warp.collective_inputs[other]) ? 1U << other : 0;
    return matches;
}

void set_predicate_lane(warp_state& warp, register_slot predicate, unsigned lane, bool value) {
    warp.get_predicate(predicate) = (warp.get_predicate(predicate) & ~(1U << lane)) | u32{value} << lane;
}

/// Returns the slot of p in the destination `d|p`, or a temporary if there is no p.
register_slot decode_predicate_result(instruction_decoder& decoder) {
    const operand* const second = decoder.get_operand_pair(0).second;
    return second != nullptr ? decoder.decode_destination(*second, type::pred)
                             : decoder.allocate_temporary(register_width::predicate);
}

enum class shuffle_mode : u8 { up, down, butterfly, indexed };

/// `op.inputs[2]` and `op.inputs[3]` are b and c, and `op.immediate` is the slot of p.
template <shuffle_mode Mode>
void finish_shuffle(warp_state& warp, const micro_op& op) {
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        const int current_lane = static_cast<int>(lane);
        const int b = warp.read_lane<s32>(op.inputs[2], lane) & 31;
        const int c = warp.read_lane<s32>(op.inputs[3], lane);
        const int segment_mask = c >> 8 & 31;
        const int bound = (current_lane & segment_mask) | (c & 31 & ~segment_mask);
        const int source_lane = Mode == shuffle_mode::up     ? current_lane - b
                                : Mode == shuffle_mode::down ? current_lane + b
                                : Mode == shuffle_mode::butterfly
                                    ? current_lane ^ b
                                    : (current_lane & segment_mask) | (b & ~segment_mask);
        const bool is_valid = Mode == shuffle_mode::up ? source_lane >= bound : source_lane <= bound;
        // The value from a non-member lane is undefined. Reading it is not an error unless the kernel uses
        // it.
        constexpr u32 poison_value = 0xcdcdcdcd;
        const unsigned source = is_valid ? static_cast<unsigned>(source_lane) : lane;
        const bool is_source_member = ((warp.member_masks[lane] & warp.live_mask) >> source & 1) != 0;
        warp.get_lanes<u32>(op.output)[lane] =
            is_source_member ? static_cast<u32>(warp.collective_inputs[source]) : poison_value;
        set_predicate_lane(warp, static_cast<register_slot>(op.immediate), lane, is_valid);
    }
}

template <shuffle_mode Mode>
void decode_shuffle(instruction_decoder& decoder) {
    const register_slot b = decoder.decode_source(2, type::b32);
    const register_slot c = decoder.decode_source(3, type::b32);
    const register_slot is_valid_slot = decode_predicate_result(decoder);
    micro_op& op = emit_collective(decoder, finish_shuffle<Mode>,
                                   decoder.decode_destination(*decoder.get_operand_pair(0).first, type::b32),
                                   decoder.decode_source(1, type::b32), register_width::bits32, 4);
    op.set_immediate(is_valid_slot).inputs[2] = b;
    op.inputs[3] = c;
}

enum class vote_mode : u8 { all, any, uniform, ballot };

template <vote_mode Mode>
void finish_vote(warp_state& warp, const micro_op& op) {
    const lane_mask votes = [&] {
        lane_mask mask = 0;
        for (unsigned lane = 0; lane < warp_size; ++lane)
            mask |= static_cast<u32>(warp.collective_inputs[lane] & 1) << lane;
        return mask;
    }();
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        const lane_mask voters = warp.member_masks[lane] & warp.live_mask;
        const lane_mask true_lanes = votes & voters;
        if constexpr (Mode == vote_mode::ballot) {
            warp.get_lanes<u32>(op.output)[lane] = true_lanes;
        } else {
            set_predicate_lane(warp, op.output, lane,
                               Mode == vote_mode::any
                                   ? true_lanes != 0
                                   : true_lanes == voters || (Mode == vote_mode::uniform && true_lanes == 0));
        }
    }
}

template <vote_mode Mode>
void decode_vote(instruction_decoder& decoder) {
    emit_collective(decoder, finish_vote<Mode>,
                    decoder.decode_destination(0, Mode == vote_mode::ballot ? type::b32 : type::pred),
                    decoder.decode_source(1, type::pred), register_width::predicate, 2);
}

template <bool RequiresAll>
void finish_match(warp_state& warp, const micro_op& op) {
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        const lane_mask matching_lanes =
            find_members_if(warp, lane, [&](u64 input) { return input == warp.collective_inputs[lane]; });
        const bool do_all_match = matching_lanes == (warp.member_masks[lane] & warp.live_mask);
        warp.get_lanes<u32>(op.output)[lane] = RequiresAll && !do_all_match ? 0 : matching_lanes;
        set_predicate_lane(warp, static_cast<register_slot>(op.immediate), lane, do_all_match);
    }
}

template <bool RequiresAll>
void decode_match(instruction_decoder& decoder) {
    const type value_type = decoder.take_type({type::b32, type::b64});
    const register_slot all_match_slot = decode_predicate_result(decoder);
    emit_collective(decoder, finish_match<RequiresAll>,
                    decoder.decode_destination(*decoder.get_operand_pair(0).first, type::b32),
                    decoder.decode_source(1, value_type), get_register_width(value_type), 2)
        .set_immediate(all_match_slot);
}

template <class T, class Combine>
void finish_reduction(warp_state& warp, const micro_op& op) {
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        auto total = static_cast<T>(warp.collective_inputs[lane]);
        for (const unsigned other : set_bit_range{warp.member_masks[lane] & warp.live_mask & ~(1U << lane)})
            total = Combine{}(total, static_cast<T>(warp.collective_inputs[other]));
        warp.get_lanes<u32>(op.output)[lane] = static_cast<u32>(total);
    }
}

template <class T, class Combine>
void decode_reduction(instruction_decoder& decoder) {
    decoder.ignore_modifiers({"u32", "s32", "b32"});
    emit_collective(decoder, finish_reduction<T, Combine>, decoder.decode_destination(0, type::b32),
                    decoder.decode_source(1, type::b32), register_width::bits32, 2);
}

void finish_election(warp_state& warp, const micro_op& op) {
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        const unsigned leader = warp.get_lanes<u32>(op.output)[lane] =
            get_first_lane(warp.member_masks[lane] & warp.live_mask);
        set_predicate_lane(warp, static_cast<register_slot>(op.immediate), lane, lane == leader);
    }
}

void decode_election(instruction_decoder& decoder) {
    const register_slot is_leader_slot = decode_predicate_result(decoder);
    emit_collective(decoder, finish_election,
                    decoder.decode_destination(*decoder.get_operand_pair(0).first, type::b32), 0,
                    register_width::predicate, 1)
        .set_immediate(is_leader_slot);
}

void decode_warp_barrier(instruction_decoder& decoder) {
    emit_collective(
        decoder, [](warp_state&, const micro_op&) {}, 0, 0, register_width::predicate, 0);
}

void decode_activemask(instruction_decoder& decoder) {
    const auto handler = [](warp_state& warp, const micro_op& op) {
        for (const unsigned lane : set_bit_range{warp.exec_mask})
            warp.get_lanes<u32>(op.output)[lane] = warp.exec_mask;
    };
    decoder.emit_op(handler, decoder.decode_destination(0, type::b32));
}

void decode_barrier(instruction_decoder& decoder) {
    decoder.ignore_modifiers({"cta"});
    const bool is_aligned =
        decoder.take_modifier("aligned") || decoder.current_instruction.opcode.starts_with("bar.");
    const bool is_arrive_only = decoder.take_modifier("arrive");
    const bool has_reduction = decoder.take_modifier("red");
    require_match(is_arrive_only || has_reduction || decoder.take_modifier("sync"));
    const u64 reduction =
        has_reduction ? decoder.take_modifier_from({"popc", "and", "or"}).value_or(0) + 1 : 0;
    const register_slot result =
        has_reduction ? decoder.decode_destination(
                            0, decoder.take_type({reduction == barrier_mode::count ? type::u32 : type::pred}))
                      : 0;

    const std::size_t barrier_operand = has_reduction ? 1 : 0;
    const bool has_count = decoder.get_operand_count() == (has_reduction ? 4 : 2);
    const std::array<register_slot, 4> inputs{
        decoder.decode_source(barrier_operand, type::u32),
        has_count ? decoder.decode_source(barrier_operand + 1, type::u32) : decoder.get_constant_slot(0),
        has_reduction ? decoder.decode_source(decoder.get_operand_count() - 1, type::pred) : 0};
    const op_handler arrive = [](warp_state& warp, const micro_op& op) {
        warp.block->arrive_at_barrier(warp, op);
    };
    const op_handler wait = [](warp_state& warp, const micro_op& op) {
        warp.block->wait_at_barrier(warp, op);
    };
    const bool is_block_barrier = !has_reduction && !has_count && inputs[0] == decoder.get_constant_slot(0);
    decoder.emit_op(is_arrive_only     ? arrive
                    : is_block_barrier ? execute_block_barrier
                                       : wait,
                    result, inputs)
        .set_immediate(reduction | (is_aligned ? barrier_mode::aligned_flag : 0));
}

using min_function = decltype([](auto a, auto b) { return std::min(a, b); });
using max_function = decltype([](auto a, auto b) { return std::max(a, b); });

// clang-format off
constexpr decode_rule synchronization_table[] = {
    {"bar.warp.sync", decode_warp_barrier},
    {"bar", decode_barrier},
    {"barrier", decode_barrier},
    {"shfl.sync.up.b32", decode_shuffle<shuffle_mode::up>},
    {"shfl.sync.down.b32", decode_shuffle<shuffle_mode::down>},
    {"shfl.sync.bfly.b32", decode_shuffle<shuffle_mode::butterfly>},
    {"shfl.sync.idx.b32", decode_shuffle<shuffle_mode::indexed>},
    {"vote.sync.all.pred", decode_vote<vote_mode::all>},
    {"vote.sync.any.pred", decode_vote<vote_mode::any>},
    {"vote.sync.uni.pred", decode_vote<vote_mode::uniform>},
    {"vote.sync.ballot.b32", decode_vote<vote_mode::ballot>},
    {"match.any.sync", decode_match<false>},
    {"match.all.sync", decode_match<true>},
    {"redux.sync.add", decode_reduction<u32, std::plus<>>},
    {"redux.sync.and", decode_reduction<u32, std::bit_and<>>},
    {"redux.sync.or", decode_reduction<u32, std::bit_or<>>},
    {"redux.sync.xor", decode_reduction<u32, std::bit_xor<>>},
    {"redux.sync.min.u32", decode_reduction<u32, min_function>},
    {"redux.sync.max.u32", decode_reduction<u32, max_function>},
    {"redux.sync.min.s32", decode_reduction<s32, min_function>},
    {"redux.sync.max.s32", decode_reduction<s32, max_function>},
    {"elect.sync", decode_election},
    {"activemask.b32", decode_activemask},
};
// clang-format on

}  // namespace

void execute_block_barrier(warp_state& warp, const micro_op& op) { warp.block->wait_at_barrier(warp, op); }

std::span<const decode_rule> get_synchronization_rules() { return synchronization_table; }

}  // namespace custody::mock::ptx
