#include "simulator/toolchain/jit_request.hpp"

#include "common/saturating_math.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace custody::mock {
namespace {

constexpr unsigned known_option_count = 35;
/// `CU_JIT_SPLIT_COMPILE`, which older headers do not define.
constexpr auto split_compile_option = static_cast<CUjit_option>(34);

/// An output replaces the low 32 bits of its slot and preserves the high bits.
void write_low_half(void** slot, std::uint32_t value) noexcept { std::memcpy(slot, &value, sizeof value); }

bool is_known_target(std::uint32_t value) noexcept {
    constexpr std::array<std::uint32_t, 24> architectures{
        0, 30, 32, 35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121};
    const std::uint32_t architecture = value & 0xffff;
    const std::uint32_t variant = value >> 16;
    return std::ranges::find(architectures, architecture) != architectures.end() &&
           (variant == 0 || (variant == 1 && architecture >= 90) || (variant == 2 && architecture >= 100));
}

/// Returns true for the options that apply to an entire link and are invalid on one input.
bool is_link_wide_option(CUjit_option key) noexcept {
    return (key >= CU_JIT_WALL_TIME && key <= CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) || key == CU_JIT_TARGET ||
           key == CU_JIT_TARGET_FROM_CUCONTEXT;
}

}  // namespace

jit_request::jit_request(finding_log& findings, option_target target, unsigned option_count,
                         const CUjit_option* keys, void** values) {
    require(option_count == 0 || (keys != nullptr && values != nullptr));
    for (unsigned i = 0; i < option_count; ++i) {
        require(std::bit_cast<unsigned>(keys[i]) < known_option_count);
        parse_option(findings, target, keys[i], &values[i]);
    }
    require(!target_architecture || threads_per_block_slot_ == nullptr);
    validate_log_buffer(findings, info_log_, CU_JIT_INFO_LOG_BUFFER);
    validate_log_buffer(findings, error_log_, CU_JIT_ERROR_LOG_BUFFER);
    const auto has_option = [&](CUjit_option key) { return received_options.contains(key); };
    require(has_option(CU_JIT_GLOBAL_SYMBOL_NAMES) == has_option(CU_JIT_GLOBAL_SYMBOL_COUNT) &&
            has_option(CU_JIT_GLOBAL_SYMBOL_ADDRESSES) == has_option(CU_JIT_GLOBAL_SYMBOL_COUNT));

    global_symbol_names = read_name_list(findings, CU_JIT_GLOBAL_SYMBOL_NAMES, CU_JIT_GLOBAL_SYMBOL_COUNT);
    if (target == option_target::link) {
        auto kernel_names =
            read_name_list(findings, CU_JIT_REFERENCED_KERNEL_NAMES, CU_JIT_REFERENCED_KERNEL_COUNT);
        const auto variable_names =
            read_name_list(findings, CU_JIT_REFERENCED_VARIABLE_NAMES, CU_JIT_REFERENCED_VARIABLE_COUNT);
        if (!kernel_names.empty() || !variable_names.empty()) referenced_kernels_ = std::move(kernel_names);
    }

    if (threads_per_block_slot_ == nullptr) return;
    if (limits.min_threads == 0)
        findings.fail_call(
            CUDA_ERROR_INVALID_VALUE, finding_kind::invalid_call,
            "sets CU_JIT_THREADS_PER_BLOCK to 0, which crashes the real driver; the minimum is 1");
    limits.min_threads =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(round_up(limits.min_threads, 32), 1024));
    *threads_per_block_slot_ = std::bit_cast<void*>(std::uintptr_t{limits.min_threads});
}

std::uintptr_t jit_request::get_value(CUjit_option key) const {
    const auto option = received_options.find(key);
    return option != received_options.end() ? option->second : 0;
}

std::vector<std::string> jit_request::read_name_list(finding_log& findings, CUjit_option names_key,
                                                     CUjit_option count_key) const {
    const auto* const names = std::bit_cast<const char* const*>(get_value(names_key));
    const auto name_count = static_cast<std::uint32_t>(get_value(count_key));
    if (name_count != 0 &&
        (names == nullptr || std::find(names, names + name_count, nullptr) != names + name_count))
        findings.fail_call(
            CUDA_ERROR_INVALID_VALUE, finding_kind::invalid_call,
            concatenate("sets JIT option ", static_cast<unsigned>(count_key), " to a count of ", name_count,
                 " names, but the array in option ", static_cast<unsigned>(names_key),
                 " is null or has a null element, which crashes the real driver"));
    return {names, names + name_count};
}

bool jit_request::is_kernel_kept(std::string_view name) const {
    return !referenced_kernels_ ||
           std::ranges::any_of(*referenced_kernels_, [&](const std::string& referenced_name) {
               return name.find(referenced_name) != std::string_view::npos;
           });
}

const char* jit_request::find_compiler_diagnostic(const jit_request& input_options) const {
    const auto get_effective_value = [&](CUjit_option key) {
        return (input_options.received_options.contains(key) ? input_options : *this).get_value(key);
    };
    const auto optimization_level = static_cast<std::int32_t>(get_effective_value(CU_JIT_OPTIMIZATION_LEVEL));
    if (received_options.contains(CU_JIT_NEW_SM3X_OPT) ||
        input_options.received_options.contains(CU_JIT_NEW_SM3X_OPT))
        return "Unknown option '-new-sm3x-opt'";
    if (optimization_level < 0) return "Invalid value for option -opt-level";
    if (static_cast<std::int32_t>(get_effective_value(split_compile_option)) < 0)
        return "Invalid value for option -split-compile";
    if (optimization_level > 0 && get_effective_value(CU_JIT_GENERATE_DEBUG_INFO) != 0)
        return "Optimized debugging not supported";
    return nullptr;
}

void jit_request::parse_option(finding_log& findings, option_target target, CUjit_option key, void** slot) {
    require(target != option_target::link_input || !is_link_wide_option(key));
    const auto slot_bits = std::bit_cast<std::uintptr_t>(*slot);
    const auto value = static_cast<std::uint32_t>(slot_bits);
    received_options[key] = slot_bits;
    switch (key) {
        case CU_JIT_MAX_REGISTERS:
            require(value != 0);
            limits.max_registers = limits.max_registers == 0 ? value : std::min(limits.max_registers, value);
            break;
        case CU_JIT_THREADS_PER_BLOCK:
            limits.min_threads = value;
            threads_per_block_slot_ = slot;
            break;
        case CU_JIT_MAX_THREADS_PER_BLOCK:
            if (static_cast<std::int32_t>(value) < 0)
                findings.fail_call(
                    CUDA_ERROR_INVALID_VALUE, finding_kind::invalid_call,
                    concatenate("sets CU_JIT_MAX_THREADS_PER_BLOCK to ", static_cast<std::int32_t>(value),
                         ", which crashes the real driver; the minimum is 0"));
            limits.max_threads = value;
            break;
        case CU_JIT_OVERRIDE_DIRECTIVE_VALUES: limits.override_directives = value; break;
        case CU_JIT_WALL_TIME: wall_time_slot_ = slot; break;
        case CU_JIT_INFO_LOG_BUFFER: info_log_.destination = static_cast<char*>(*slot); break;
        case CU_JIT_ERROR_LOG_BUFFER: error_log_.destination = static_cast<char*>(*slot); break;
        case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES: info_log_ = {info_log_.destination, slot, value, {}}; break;
        case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES:
            error_log_ = {error_log_.destination, slot, value, {}};
            break;
        case CU_JIT_LOG_VERBOSE: is_verbose_ = slot_bits != 0; break;
        case CU_JIT_CACHE_MODE: require(value <= CU_JIT_CACHE_OPTION_CA); break;
        case CU_JIT_TARGET:
            require(is_known_target(value));
            target_architecture = value;
            break;
        case CU_JIT_FALLBACK_STRATEGY: require(target == option_target::module_load); break;
        default: break;
    }
}

void jit_request::validate_log_buffer(finding_log& findings, const log_buffer& buffer,
                                      CUjit_option buffer_key) const {
    if (!received_options.contains(buffer_key) && buffer.size_slot == nullptr) return;
    require(buffer.destination != nullptr && buffer.size_slot != nullptr);
    if (buffer.capacity == 0)
        findings.report_current_call(
            finding_kind::invalid_call,
            concatenate("sets ", buffer_key == CU_JIT_INFO_LOG_BUFFER ? "CU_JIT_INFO" : "CU_JIT_ERROR",
                 "_LOG_BUFFER_SIZE_BYTES to 0, but the driver writes at least 1 byte"));
}

// A nonempty log overwrites the entire buffer, as strncpy would, and a NUL is written even if the capacity is
// 0. The reported size is that of the log if it fits, and otherwise that of the buffer.
void jit_request::log_buffer::write_to_caller() const {
    if (size_slot == nullptr) return;
    const std::size_t written_size = contents.empty() || capacity == 0 ? 1 : capacity;
    const std::size_t copied_size = contents.copy(destination, written_size - 1);
    std::memset(destination + copied_size, 0, written_size - copied_size);
    const auto reported_size = static_cast<std::uint32_t>(std::min<std::size_t>(contents.size(), capacity));
    write_low_half(size_slot, capacity <= 1 ? 0 : reported_size);
}

void jit_request::write_outputs() const {
    const float nominal_milliseconds = was_rejected ? 0 : 1;  // The simulator does not model time.
    info_log_.write_to_caller();
    error_log_.write_to_caller();
    if (wall_time_slot_ != nullptr)
        write_low_half(wall_time_slot_, std::bit_cast<std::uint32_t>(nominal_milliseconds));
}

}  // namespace custody::mock
