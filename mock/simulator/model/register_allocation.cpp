#include "simulator/model/register_allocation.hpp"

#include "common/saturating_math.hpp"

#include <algorithm>

namespace custody::mock {
namespace {

constexpr std::uint64_t max_threads_per_block = 1024;
constexpr std::uint64_t min_register_count = 24;
constexpr std::uint64_t nominal_register_count = 32;
constexpr std::uint64_t max_register_count = 255;
constexpr std::uint64_t register_granularity = 8;
/// Each of a multiprocessor's four warp schedulers has its own registers, and allocates them to complete
/// warps.
constexpr std::uint64_t thread_granularity = std::uint64_t{4} * 32;

/// Returns the peak number of 32-bit words that volatile loads have read and volatile stores have not written
/// yet. A compiler can neither reorder nor repeat those accesses, so the words must be in registers.
std::uint64_t count_peak_live_words(const ptx::function& code) {
    std::map<std::uint32_t, std::size_t> load_index_by_register;
    std::map<std::size_t, std::int64_t> live_word_deltas;
    for (std::size_t index = 0; index < code.body.size(); ++index) {
        const ptx::instruction& instruction = code.body[index];
        const bool is_load = instruction.opcode.starts_with("ld.volatile");
        if ((!is_load && !instruction.opcode.starts_with("st.volatile")) || instruction.operands.size() < 2)
            continue;
        const ptx::operand& value = instruction.operands[is_load ? 0 : 1];
        if (value.kind != ptx::operand_kind::reg) continue;
        if (is_load) {
            load_index_by_register[value.index] = index;
        } else if (const auto load = load_index_by_register.extract(value.index)) {
            const std::int64_t word_count = (ptx::get_type_size(code.registers[value.index]) + 3) / 4;
            live_word_deltas[load.mapped()] += word_count;
            live_word_deltas[index] -= word_count;
        }
    }
    std::int64_t live_words = 0;
    std::int64_t peak_live_words = 0;
    for (const auto& delta : live_word_deltas)
        peak_live_words = std::max(peak_live_words, live_words += delta.second);
    return static_cast<std::uint64_t>(peak_live_words);
}

/// Returns the limit that applies, or 0 if there is none. A PTX directive takes precedence over a JIT option,
/// unless `CU_JIT_OVERRIDE_DIRECTIVE_VALUES` is set.
std::uint64_t get_effective_limit(std::optional<std::uint64_t> directive, unsigned option,
                                  const code_limits& limits) {
    if (option != 0 && (!directive || limits.override_directives != 0)) return option;
    return directive.value_or(0);
}

}  // namespace

void allocate_registers(simulated_kernel& kernel, const code_limits& limits,
                        std::uint64_t registers_per_block) {
    const ptx::function& code = *kernel.code.node;
    std::optional<std::uint64_t> directive_threads;
    if (const auto extent = code.max_threads)
        directive_threads = std::uint64_t{(*extent)[0]} * (*extent)[1] * (*extent)[2];
    const std::uint64_t thread_limit =
        std::min(get_effective_limit(directive_threads, limits.max_threads, limits), max_threads_per_block);

    // The compiler spills registers until a block of the declared size fits.
    std::uint64_t register_limit = get_effective_limit(code.max_registers, limits.max_registers, limits);
    if (const std::uint64_t thread_count =
            std::max<std::uint64_t>(limits.min_threads, register_limit == 0 ? thread_limit : 0);
        thread_count != 0) {
        const std::uint64_t available_registers = registers_per_block /
                                                  round_up(thread_count, thread_granularity) /
                                                  register_granularity * register_granularity;
        register_limit =
            register_limit == 0 ? available_registers : std::min(register_limit, available_registers);
    }
    const std::uint64_t requested_registers =
        std::max(nominal_register_count, round_up(count_peak_live_words(code) + 1, register_granularity));
    const std::uint64_t register_count =
        std::clamp(register_limit == 0 ? requested_registers : std::min(requested_registers, register_limit),
                   min_register_count, max_register_count);
    const std::uint64_t max_resident_threads = registers_per_block /
                                               round_up(register_count, register_granularity) /
                                               thread_granularity * thread_granularity;

    kernel.register_count = static_cast<unsigned>(register_count);
    kernel.declared_max_threads =
        static_cast<unsigned>(thread_limit == 0 ? max_threads_per_block : thread_limit);
    kernel.max_threads = std::min(kernel.declared_max_threads, static_cast<unsigned>(max_resident_threads));
}

}  // namespace custody::mock
