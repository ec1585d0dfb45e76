#include "ptx/decoder/bytecode_builder.hpp"

#include "common/saturating_math.hpp"
#include "common/string_format.hpp"
#include "ptx/execution/warp_state.hpp"

#include <algorithm>

namespace custody::mock::ptx {
namespace {

constexpr u64 max_region_size = 1 << 28;

/// Returns `size` as a `u32`. Throws `unsupported_error` if it exceeds `max_region_size`.
u32 check_region_size(u64 size) {
    if (size > max_region_size) {
        throw unsupported_error{concatenate(
            "a kernel with ", size, " bytes of shared memory, local memory or registers (the limit is ",
            max_region_size, " bytes)")};
    }
    return static_cast<u32>(size);
}

}  // namespace

bytecode_builder::bytecode_builder(const program& source_program,
                                   const variable_address_resolver& resolve_address,
                                   std::vector<program::definition<function>> source_functions)
    : linked_program(source_program),
      functions(std::move(source_functions)),
      resolve_address_(resolve_address) {
    get_constant_slot(1, register_width::predicate);  // Slot 0 is the guard of every unguarded op.
    lay_out_shared_memory();
    for (const auto& [unit, source] : functions) {
        output.functions_by_address[linked_program.get_function_address(*source)] =
            static_cast<u32>(output.functions.size());
        lay_out_frame(*source);
    }
    output.uses_stack = functions.size() > 1 || output.functions.back().frame_size != 0;
}

// Each array is followed by a gap at least as large as itself, so that an overrun does not reach the next
// array.
void bytecode_builder::lay_out_shared_memory() {
    constexpr u64 min_gap = 256;
    u64 next_offset = reserved_shared_bytes;
    const auto arrays = linked_program.find_shared_arrays(functions);
    for (const variable* array : arrays) {
        if (array->size == 0) continue;
        variable_offsets_[array] =
            check_region_size(round_up(next_offset, std::max<u64>(array->alignment, 4)));
        output.shared_arrays.push_back(
            {array->name, variable_offsets_[array], check_region_size(array->size)});
        next_offset = variable_offsets_[array] + array->size + std::max(array->size, min_gap);
    }
    output.dynamic_shared_offset = check_region_size(round_up(next_offset, 1024));
    // Every array of unknown size aliases the dynamic shared memory.
    for (const variable* array : arrays) variable_offsets_.try_emplace(array, output.dynamic_shared_offset);
}

void bytecode_builder::lay_out_frame(const function& source) {
    decoded_function& decoded = output.functions.emplace_back();
    const auto assign_offsets = [&](state_space space) {
        for (std::size_t i = source.is_kernel ? source.parameters.size() : 0; i < source.variables.size();
             ++i) {
            const variable& declared = source.variables[i];
            if (declared.space != space) continue;
            variable_offsets_[&declared] =
                check_region_size(round_up(decoded.frame_size, declared.alignment));
            decoded.frame_size = check_region_size(variable_offsets_[&declared] + declared.size);
        }
    };
    assign_offsets(state_space::param);
    decoded.arrays_offset = decoded.frame_size;
    assign_offsets(state_space::local);
    decoded.frame_slot = source.is_kernel
                             ? get_constant_slot(thread_stack::first_frame_address, register_width::bits64)
                             : allocate_slot(register_width::bits64);
    if (source.is_kernel) return;

    decoded.registers.emplace_back(decoded.frame_slot, register_width::bits64);
    const auto get_field = [&](const operand& parameter) {
        if (parameter.kind != operand_kind::variable)
            throw unsupported_error{concatenate("function ", source.name, ", which has .reg parameters")};
        const variable& declared = source.variables[parameter.index];
        return frame_field{variable_offsets_[&declared], check_region_size(declared.size)};
    };
    std::ranges::transform(source.parameters, std::back_inserter(decoded.parameters), get_field);
    std::ranges::transform(source.results, std::back_inserter(decoded.results), get_field);
}

register_slot bytecode_builder::reserve_register_bytes(u32 byte_count) {
    const register_slot slot =
        check_region_size(round_up(output.register_file_size, std::min(byte_count, 64U)));
    output.register_file_size = slot + byte_count;
    return slot;
}

register_slot bytecode_builder::allocate_slot(register_width width) {
    return reserve_register_bytes(
        width == register_width::predicate ? 4 : warp_size * (width == register_width::bits32 ? 4 : 8));
}

register_slot bytecode_builder::get_constant_slot(u64 bits, register_width width) {
    const auto [entry, was_inserted] = constant_slots_.try_emplace({bits, width});
    if (was_inserted) output.constants.push_back({entry->second = allocate_slot(width), width, bits});
    return entry->second;
}

register_slot bytecode_builder::allocate_temporary(register_width width) {
    auto& pool = temporaries_[static_cast<std::size_t>(width)];
    std::size_t& used_count = used_temporary_counts_[static_cast<std::size_t>(width)];
    if (used_count == pool.size()) pool.push_back(allocate_slot(width));
    return pool[used_count++];
}

register_slot bytecode_builder::get_staging_slot(u32 bytes_per_lane) {
    const auto [entry, was_inserted] = staging_slots_.try_emplace(bytes_per_lane);
    if (was_inserted) entry->second = reserve_register_bytes(warp_size * bytes_per_lane);
    return entry->second;
}

u32 bytecode_builder::get_reserved_shared_offset() {
    constexpr shared_array reserved{"(reserved)", 256, 512};
    auto& arrays = output.shared_arrays;
    if (arrays.empty() || arrays.front().offset != reserved.offset) arrays.insert(arrays.begin(), reserved);
    return reserved.offset;
}

register_slot bytecode_builder::get_carry_slot() {
    return carry_slot_ ? *carry_slot_ : carry_slot_.emplace(allocate_slot(register_width::bits32));
}

u64 bytecode_builder::get_address(const variable& target) const {
    if (const auto entry = variable_offsets_.find(&target); entry != variable_offsets_.end())
        return entry->second;
    if (target.space == state_space::param) return parameter_window + target.offset;
    return resolve_address_(target);
}

std::optional<u64> bytecode_builder::get_address(const translation_unit& unit, std::string_view name) const {
    const program::symbol resolved = linked_program.resolve_symbol(unit, name);
    if (const auto* definition = std::get_if<program::definition<variable>>(&resolved))
        return get_address(*definition->node);
    if (const auto* callee = std::get_if<program::definition<function>>(&resolved))
        return linked_program.get_function_address(*callee->node);
    return std::nullopt;
}

std::optional<u32> bytecode_builder::find_function_index(const translation_unit& unit,
                                                         std::string_view name) const {
    const auto entry = output.functions_by_address.find(get_address(unit, name).value_or(0));
    if (entry == output.functions_by_address.end()) return std::nullopt;
    return entry->second;
}

}  // namespace custody::mock::ptx
