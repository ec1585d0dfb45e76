// ld and st. A transfer op copies raw bytes between memory and a slot that stores each lane's bytes
// contiguously. For a 32- or 64-bit scalar that slot is the register itself; vectors and sub-word types use a
// staging slot.
#include "ptx/instructions/addressing.hpp"
#include "ptx/instructions/staging.hpp"

#include <cstring>

namespace custody::mock::ptx {
namespace {

// A transfer op's `target` is the state space combined with this flag. Its address is the sum of `inputs[0]`
// and `immediate`, and its `output` is the data slot.
constexpr u32 strong_flag = 0x100;

/// Returns true if `bases[lane]` equals `lane0_address + lane * Size` for each lane in `mask`.
template <u32 Size, class Base>
bool are_addresses_contiguous(const Base* bases, Base lane0_address, lane_mask mask) noexcept {
    Base mismatch_bits = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane)
        mismatch_bits |=
            (bases[lane] ^ (lane0_address + Base{lane} * Size)) & expand_mask_bit<Base>(mask, lane);
    return mismatch_bits == 0;
}

/// Transfers contiguous global memory with one copy. Returns false, with nothing transferred, if a lane needs
/// the full checks.
template <u32 Size, access_kind Kind>
bool try_transfer_contiguous_global(warp_state& warp, const micro_op& op, u64 lane0_address, lane_mask mask) {
    const unsigned first = get_first_lane(mask);
    const u64 address = lane0_address + u64{first} * Size;
    const u64 size = static_cast<u64>(std::popcount(mask)) * Size;
    const bool has_gaps = (mask >> first & ((mask >> first) + 1)) != 0;
    if (has_gaps || address % Size != 0 || address - shared_window < 3 * window_size) return false;
    memory_block& block = find_global_block(warp, op, first, address, Size, Kind == access_kind::write);
    const u64 offset = address - block.base;
    if (!block.contains(address, size)) return false;
    if (Kind == access_kind::read && block.initialized != nullptr &&
        block.initialized->find_first_gap(offset) < offset + size)
        return false;
    (Kind == access_kind::read ? block.read_ranges : block.written_ranges).add(offset, offset + size);

    std::byte* const memory_bytes = block.bytes + offset;
    std::byte* const data = warp.get_register_bytes(op.output) + std::size_t{first} * Size;
    if (mask == all_lanes) {
        copy_register<warp_size * Size>(Kind == access_kind::read ? data : memory_bytes,
                                        Kind == access_kind::read ? memory_bytes : data);
    } else {
        transfer_bytes<Kind>(memory_bytes, data, size);
    }
    return true;
}

/// Transfers contiguous words of shared memory with one copy. Returns false, with nothing transferred, if a
/// lane needs the full checks.
template <access_kind Kind>
bool try_transfer_contiguous_shared(warp_state& warp, const micro_op& op, u64 lane0_address, lane_mask mask) {
    const u64 offset = lane0_address % window_size;
    if (!warp.block->race_checker.try_record_warp_access<Kind>(warp.get_thread_index(0), mask, warp.pc,
                                                               offset))
        return false;
    u32* const memory_words = reinterpret_cast<u32*>(warp.block->shared.data() + offset);
    u32* const data = warp.get_lanes<u32>(op.output);
    lane_array<u32> values;
    copy_register<sizeof values>(values.data(), Kind == access_kind::read ? memory_words : data);
    copy_lanes(Kind == access_kind::read ? data : memory_words, values, mask);
    return true;
}

/// The fast path for lanes with contiguous addresses. Returns false if it does not apply.
template <u32 Size, access_kind Kind, class Base>
bool try_transfer_contiguous(warp_state& warp, const micro_op& op, bool is_shared, lane_mask mask) {
    const Base* const bases = warp.get_lanes<Base>(op.inputs[0]);
    const Base lane0_address = bases[get_first_lane(mask)] - get_first_lane(mask) * Size;
    if (!are_addresses_contiguous<Size>(bases, lane0_address, mask)) return false;
    return is_shared
               ? try_transfer_contiguous_shared<Kind>(warp, op, lane0_address + op.immediate, mask)
               : try_transfer_contiguous_global<Size, Kind>(warp, op, lane0_address + op.immediate, mask);
}

template <u32 Size, access_kind Kind, class Base = u64>
void execute_transfer(warp_state& warp, const micro_op& op) {
    const memory_access access{static_cast<state_space>(op.target & 0xff), Size, Kind,
                               (op.target & strong_flag) != 0};
    const Base* const bases = warp.get_lanes<Base>(op.inputs[0]);
    std::byte* const data = warp.get_register_bytes(op.output);
    shared_race_checker& race_checker = warp.block->race_checker;
    std::byte* const shared_bytes = warp.block->shared.data();
    const bool is_shared_word = Size == 4 && access.space == state_space::shared && !access.is_strong;
    if (access.is_strong && Kind == access_kind::read) {
        warp.is_polling = true;
        race_checker.record_acquire(warp.index);
    }

    if (is_shared_word || access.space <= state_space::constant) {
        // Passing a constant mask lets the compiler remove the masking from a full warp's copy.
        const auto try_contiguous = [&](lane_mask mask) {
            return try_transfer_contiguous<Size, Kind, Base>(warp, op, is_shared_word, mask);
        };
        if (warp.exec_mask == all_lanes ? try_contiguous(all_lanes) : try_contiguous(warp.exec_mask)) return;
    }
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        const u64 address = bases[lane] + op.immediate;
        std::byte* const lane_data = data + std::size_t{lane} * Size;
        const u64 shared_offset = address % window_size;
        const bool is_recorded = is_shared_word && race_checker.try_record_word_access<Kind>(
                                                       warp.get_thread_index(lane), warp.pc, shared_offset);
        std::byte* const memory_bytes = is_recorded
                                            ? shared_bytes + shared_offset
                                            : access_memory(warp, op, lane, address, access, lane_data);
        transfer_bytes<Kind>(memory_bytes, lane_data, Size);
    }
}

template <access_kind Kind>
op_handler select_transfer_handler(u32 size, register_width base_width) {
    if (base_width == register_width::bits32) return select_simd_handler<execute_transfer<4, Kind, u32>>();
    switch (size) {
        case 1: return execute_transfer<1, Kind>;
        case 2: return execute_transfer<2, Kind>;
        case 4: return select_simd_handler<execute_transfer<4, Kind>>();
        case 8: return select_simd_handler<execute_transfer<8, Kind>>();
        case 16: return execute_transfer<16, Kind>;
        case 32: return execute_transfer<32, Kind>;
        default: reject_rule();
    }
}

/// Loads the kernel parameter at offset `op.immediate` into every lane.
template <class T>
void execute_parameter_load(warp_state& warp, const micro_op& op) {
    T value;
    std::memcpy(&value, &warp.block->request.arguments[op.immediate], sizeof value);
    lane_array<storage_type<T>> broadcast;
    broadcast.fill(to_storage(value));
    warp.write_register(op.output, broadcast);
}

/// Emits the load and returns true if it reads the kernel's own parameters at a constant, in-bounds offset.
bool try_emit_parameter_load(instruction_decoder& decoder, const decoded_address& address,
                             const vector_operand& data) {
    if (address.named_variable == nullptr ||
        decoder.builder.get_address(*address.named_variable) - parameter_window >= window_size)
        return false;
    u64 offset = address.offset - parameter_window;
    const variable& last = decoder.current_function.variables[decoder.current_function.parameters.size() - 1];
    if (offset >= window_size || offset + data.get_byte_count() > last.offset + last.size) return false;
    const op_handler load = select_element_handler(data.element_type, []<class T>(T /*unused*/) {
        return sizeof(T) >= 4 ? select_simd_handler<execute_parameter_load<storage_type<T>>>()
                              : execute_parameter_load<T>;
    });
    for (const operand& element : data.elements) {
        decoder.emit_op(load, decoder.decode_destination(element, data.element_type)).set_immediate(offset);
        offset += get_type_size(data.element_type);
    }
    return true;
}

template <access_kind Kind>
void decode_transfer(instruction_decoder& decoder) {
    constexpr bool is_load = Kind == access_kind::read;
    const state_space space = take_state_space(decoder);
    const bool is_strong = take_memory_qualifiers(decoder);
    const auto data = vector_operand::decode(decoder, decoder.get_operand(is_load ? 0 : 1));
    const decoded_address address =
        decode_memory_operand(decoder, decoder.get_operand(is_load ? 1 : 0), space,
                              space == state_space::shared && data.get_byte_count() == 4);
    if (is_load && try_emit_parameter_load(decoder, address, data)) return;

    if (data.get_byte_count() < 4 && (space == state_space::shared || space == state_space::generic))
        decoder.builder.output.has_subword_accesses = true;
    const auto emit_transfer = [&](register_slot data_slot) {
        const op_handler handler = select_transfer_handler<Kind>(data.get_byte_count(), address.base_width);
        micro_op& op = decoder.emit_op(handler, data_slot, {address.base}).set_immediate(address.offset);
        op.target = static_cast<u32>(space) | (is_strong ? strong_flag : 0);
    };
    if (data.elements.size() == 1 && data.get_byte_count() >= 4)
        return emit_transfer(is_load ? decoder.decode_destination(data.elements[0], data.element_type)
                                     : decoder.decode_source(data.elements[0], data.element_type));
    if (!is_load) data.emit_pack(decoder);
    emit_transfer(data.get_staging_slot(decoder));
    if (is_load) data.emit_unpack(decoder);
}

void decode_fence(instruction_decoder& decoder) {
    decoder.ignore_modifiers({"sc", "acq_rel", "acquire", "release", "cta", "cluster", "gl", "gpu", "sys"});
    emit_release(decoder);
}

/// Cache hints do not affect any value, so they emit no op.
void decode_cache_hint(instruction_decoder& decoder) {
    decoder.ignore_modifiers({"global", "local", "L1", "L2", "L2::", "fractional", "range", "b64"});
}

/// Implements cp.async from global to shared memory synchronously. `op.target` is the copy size; bytes beyond
/// the optional source size are zero.
void execute_async_copy(warp_state& warp, const micro_op& op) {
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        std::array<std::byte, 16> bytes{};
        const u32 source_size = std::min(warp.read_lane<u32>(op.inputs[2], lane), op.target);
        const u64 source_address = warp.read_lane<u64>(op.inputs[1], lane);
        const u32 chunk_size = source_size == op.target ? source_size : 1;
        for (u32 offset = 0; offset < source_size; offset += chunk_size)
            std::memcpy(&bytes[offset],
                        access_memory(warp, op, lane, source_address + offset,
                                      {state_space::global, chunk_size, access_kind::read, false}),
                        chunk_size);
        std::memcpy(access_memory(warp, op, lane, warp.read_lane<u64>(op.inputs[0], lane),
                                  {state_space::shared, op.target, access_kind::write, false}, bytes.data()),
                    bytes.data(), op.target);
    }
}

void decode_async_copy(instruction_decoder& decoder) {
    decoder.ignore_modifiers({"shared", "shared::cta"});
    take_memory_qualifiers(decoder);
    const u64 size = decoder.get_operand(2).bits;
    require_match(size == 4 || size == 8 || size == 16);
    const auto compute_address = [&](std::size_t index) {
        const register_slot address = decoder.allocate_temporary(register_width::bits64);
        decoder.emit_move(address, decoder.decode_address(decoder.get_operand(index)),
                          register_width::bits64);
        return address;
    };
    const bool has_source_size =
        decoder.get_operand_count() > 3 &&
        decoder.current_instruction.opcode.find("cache_hint") == std::string_view::npos;
    const std::array<register_slot, 4> inputs{compute_address(0), compute_address(1),
                                              decoder.decode_source(has_source_size ? 3 : 2, type::u32)};
    decoder.emit_op(execute_async_copy, 0, inputs).target = static_cast<u32>(size);
}

void decode_no_op(instruction_decoder& /*decoder*/) {}

// clang-format off
constexpr decode_rule memory_table[] = {
    {"ld", decode_transfer<access_kind::read>},
    {"ldu", decode_transfer<access_kind::read>},
    {"st", decode_transfer<access_kind::write>},
    {"membar", decode_fence},
    {"fence", decode_fence},
    {"prefetch", decode_cache_hint},
    {"prefetchu", decode_cache_hint},
    {"applypriority", decode_cache_hint},
    {"createpolicy", decode_cache_hint},
    {"cp.async.commit_group", decode_no_op},
    {"cp.async.wait_group", decode_no_op},
    {"cp.async.wait_all", decode_no_op},
    {"cp.async.global", decode_async_copy},
};
// clang-format on

}  // namespace

std::span<const decode_rule> get_memory_rules() { return memory_table; }

}  // namespace custody::mock::ptx
