#include "jit/jit_options.hpp"

#include <algorithm>
#include <bit>

namespace custody::detail {
namespace {

/// CU_JIT_SPLIT_COMPILE, which the oldest supported cuda.h does not define.
constexpr auto split_compile_key = static_cast<CUjit_option>(34);

std::uintptr_t encode_option_value(architecture target) noexcept {
    constexpr std::array<std::uintptr_t, 3> feature_offsets{0, 0x10000, 0x20000};
    return feature_offsets[static_cast<std::size_t>(target.features)] + std::uintptr_t{target.major} * 10 +
           target.minor;
}
std::uintptr_t encode_option_value(fallback_strategy strategy) noexcept {
    return strategy == fallback_strategy::prefer_ptx ? CU_PREFER_PTX : CU_PREFER_BINARY;
}
std::uintptr_t encode_option_value(load_caching caching) noexcept {
    return caching == load_caching::l2_only ? CU_JIT_CACHE_OPTION_CG : CU_JIT_CACHE_OPTION_CA;
}
std::uintptr_t encode_option_value(optimization_level level) noexcept {
    return static_cast<std::uintptr_t>(level);
}
std::uintptr_t encode_option_value(std::unsigned_integral auto number) noexcept { return number; }

link_log read_log(const std::vector<char>& buffer) {
    std::string text{buffer.begin(), std::ranges::find(buffer, '\0')};
    const bool is_truncated = !text.empty() && text.size() + 1 >= buffer.size();
    return {std::move(text), is_truncated};
}

}  // namespace

result<std::unique_ptr<jit_options>> jit_options::marshal(const link_options& options,
                                                          const jit_environment& environment) {
    CUSTODY_TRY(validate_link_options(options, environment));
    return std::unique_ptr<jit_options>{new jit_options{options, environment.operation}};
}

jit_options::jit_options(const link_options& options, jit_operation operation) {
    const auto add_if_set = [&](CUjit_option key, const auto& field) {
        if (field) add_option(key, encode_option_value(*field));
    };
    const auto add_if_true = [&](CUjit_option key, bool field) {
        if (field) add_option(key, 1);
    };
    add_if_set(CU_JIT_MAX_REGISTERS, options.max_registers);
    add_if_set(CU_JIT_THREADS_PER_BLOCK, options.min_threads_per_block);
    add_if_set(CU_JIT_MAX_THREADS_PER_BLOCK, options.max_threads_per_block);
    add_if_set(CU_JIT_MIN_CTA_PER_SM, options.min_blocks_per_multiprocessor);
    add_if_true(CU_JIT_OVERRIDE_DIRECTIVE_VALUES, options.override_directives);
    add_if_set(CU_JIT_OPTIMIZATION_LEVEL, options.optimization);
    add_if_set(CU_JIT_TARGET, options.target);
    add_if_set(CU_JIT_FALLBACK_STRATEGY, options.fallback);
    add_if_true(CU_JIT_GENERATE_DEBUG_INFO, options.debug_info);
    add_if_true(CU_JIT_GENERATE_LINE_INFO, options.line_info);
    add_if_set(CU_JIT_CACHE_MODE, options.caching);
    add_if_set(CU_JIT_POSITION_INDEPENDENT_CODE, options.position_independent);
    add_if_set(split_compile_key, options.split_compile_threads);
    add_if_true(CU_JIT_LOG_VERBOSE, options.verbose);
    // The driver reports the timing and logs of an input through the options of its link.
    if (operation == jit_operation::link_input) return;

    add_option(CU_JIT_WALL_TIME, 0);
    add_log_buffer(CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, info_log_,
                   options.info_log_bytes.value_or(link_options::default_log_bytes));
    add_log_buffer(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, error_log_,
                   options.error_log_bytes.value_or(link_options::default_log_bytes));
}

// The driver takes a numeric option as the pointer value itself, not as a pointer to the number.
void jit_options::add_option(CUjit_option key, std::uintptr_t value) {
    keys_.push_back(key);
    values_.push_back(std::bit_cast<void*>(value));
}

void jit_options::add_log_buffer(CUjit_option buffer_key, CUjit_option size_key, std::vector<char>& buffer,
                                 std::size_t size_bytes) {
    buffer.resize(size_bytes);
    add_option(buffer_key, std::bit_cast<std::uintptr_t>(buffer.data()));
    add_option(size_key, size_bytes);
}

// The driver writes an output to the low four bytes of the option's value.
std::optional<std::uint32_t> jit_options::read_output(CUjit_option key) const noexcept {
    const auto index = static_cast<std::size_t>(std::ranges::find(keys_, key) - keys_.begin());
    if (index == keys_.size()) return std::nullopt;
    return static_cast<std::uint32_t>(std::bit_cast<std::uintptr_t>(values_[index]));
}

link_report jit_options::read_report() const {
    const auto milliseconds = std::bit_cast<float>(read_output(CU_JIT_WALL_TIME).value_or(0));
    const bool is_plausible = milliseconds >= 0 && milliseconds < 1e9F;
    return {read_log(info_log_), read_log(error_log_),
            std::chrono::duration<float, std::milli>{is_plausible ? milliseconds : 0},
            read_output(CU_JIT_THREADS_PER_BLOCK)};
}

}  // namespace custody::detail
