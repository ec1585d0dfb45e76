#include "ptx/instructions/addressing.hpp"

#include "common/string_format.hpp"

namespace custody::mock::ptx {
namespace {

std::string format_access(const memory_access& access) {
    return concatenate(access.kind == access_kind::read ? "reads " : "writes ", access.size, " bytes ");
}

std::byte* access_local_memory(warp_state& warp, unsigned lane, u64 address, const memory_access& access) {
    thread_stack& stack = warp.stacks[lane];
    for (auto frame = stack.frames.rbegin(); frame != stack.frames.rend(); ++frame) {
        if (address >= frame->base && address <= frame->end && access.size <= frame->end - address)
            return &stack.bytes[address];
    }
    warp.raise_fault(lane, finding_kind::out_of_bounds, CUDA_ERROR_ILLEGAL_ADDRESS,
                     concatenate(format_access(access), "at offset ", address,
                                 " of local memory, which is outside the frame of every active function"));
}

std::byte* access_kernel_parameters(warp_state& warp, unsigned lane, u64 offset,
                                    const memory_access& access) {
    const auto arguments = warp.block->request.arguments;
    if (access.kind != access_kind::read || offset > arguments.size() ||
        access.size > arguments.size() - offset) {
        warp.raise_fault(lane, finding_kind::out_of_bounds, CUDA_ERROR_ILLEGAL_ADDRESS,
                         concatenate(format_access(access), "at offset ", offset,
                                     " of the kernel's parameters, which are read-only and have a size of ",
                                     arguments.size(), " bytes"));
    }
    return const_cast<std::byte*>(&arguments[offset]);
}

std::byte* access_shared_memory(warp_state& warp, unsigned lane, u64 address, const memory_access& access,
                                const std::byte* new_value) {
    shared_memory& memory = warp.block->shared;
    if (!memory.is_in_bounds(address, access.size)) [[unlikely]] {
        warp.raise_fault(lane, finding_kind::out_of_bounds, CUDA_ERROR_ILLEGAL_ADDRESS,
                         concatenate(access.kind == access_kind::read ? "reads " : "writes ",
                                     memory.format_range(address, access.size)));
    }
    warp.block->race_checker.check_access(warp, lane, address, access.size, access.kind, access.is_strong,
                                          new_value);
    return memory.data() + address;
}

}  // namespace

state_space take_state_space(instruction_decoder& decoder) {
    constexpr std::array spaces{state_space::global, state_space::constant, state_space::shared,
                                state_space::shared, state_space::local,    state_space::param,
                                state_space::param,  state_space::param};
    const auto index = decoder.take_modifier_from(
        {"global", "const", "shared", "shared::cta", "local", "param", "param::entry", "param::func"});
    return index ? spaces[*index] : state_space::generic;
}

void emit_release(instruction_decoder& decoder) {
    decoder.emit_op([](warp_state& warp, const micro_op& /*op*/) {
        warp.block->race_checker.record_release(warp.index);
    });
}

bool take_memory_qualifiers(instruction_decoder& decoder) {
    decoder.ignore_modifiers({"weak", "mmio", "cta", "cluster", "gpu", "sys", "nc", "ca", "cg", "cs", "lu",
                              "wb", "wt", "L1::", "L2::"});
    const bool is_release = decoder.take_modifier_from({"release", "acq_rel"}).has_value();
    if (is_release) emit_release(decoder);
    return is_release || decoder.take_modifier_from({"volatile", "relaxed", "acquire", "cv"}).has_value();
}

decoded_address decode_memory_operand(instruction_decoder& decoder, const operand& address_operand,
                                      state_space space, bool allow_32_bit_base) {
    decoded_address address = decoder.decode_address(address_operand, allow_32_bit_base);
    if (space == state_space::generic && address.named_variable != nullptr) {
        const bool is_in_frame =
            address.named_variable->space == state_space::param && address.offset < parameter_window;
        address.offset += get_window_base(is_in_frame ? state_space::local : address.named_variable->space);
    }
    return address;
}

std::byte* access_global_memory(warp_state& warp, const micro_op& op, unsigned lane, u64 address,
                                const memory_access& access) {
    memory_block& block =
        find_global_block(warp, op, lane, address, access.size, access.kind != access_kind::read);
    const u64 offset = address - block.base;
    // A wide read may include padding, so it is a finding only if all its bytes are uninitialized.
    if (access.kind != access_kind::write && !block.is_any_initialized(offset, offset + access.size) &&
        warp.block->try_mark_reported(warp, finding_kind::uninitialized_read)) {
        warp.block->report_finding(
            warp, lane, finding_kind::uninitialized_read,
            concatenate("reads ", access.size, " bytes at offset ", offset, " of ",
                        warp.block->request.memory.get_block_name(block), "; these bytes are uninitialized"));
    }
    (access.kind == access_kind::read ? block.read_ranges : block.written_ranges)
        .add(offset, offset + access.size);
    return block.bytes + offset;
}

std::byte* access_memory(warp_state& warp, const micro_op& op, unsigned lane, u64 address,
                         const memory_access& access, const std::byte* new_value) {
    state_space space = access.space;
    if (space == state_space::generic) {
        for (const state_space windowed : {state_space::shared, state_space::local}) {
            if (address - get_window_base(windowed) < window_size) space = windowed;
        }
        address -= get_window_base(space);
    }
    if (space == state_space::shared) address %= window_size;  // Shared-memory pointers have 32 bits.
    if (address % access.size != 0) {
        warp.raise_fault(lane, finding_kind::misaligned, CUDA_ERROR_MISALIGNED_ADDRESS,
                         concatenate(format_access(access), "at address ", hex{address}, ", which is ",
                                     address % access.size, " past a multiple of ", access.size,
                                     ", the required alignment"));
    }
    if (space == state_space::shared) return access_shared_memory(warp, lane, address, access, new_value);
    if (address - parameter_window < window_size)
        return access_kernel_parameters(warp, lane, address - parameter_window, access);
    // A device function's parameters are in its frame.
    if (space == state_space::local || space == state_space::param)
        return access_local_memory(warp, lane, address, access);
    return access_global_memory(warp, op, lane, address, access);
}

}  // namespace custody::mock::ptx
