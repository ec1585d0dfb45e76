#include "option_oracle.hpp"

#include "fuzzing.hpp"

#include <bit>
#include <map>
#include <set>

namespace custody::fuzz {
namespace {

using features = architecture::feature_set;

/// Returns the CUjit_target names that the compiler accepts in the release `driver`, according to that
/// release's cuda.h.
std::set<std::string> get_supported_targets(version driver) {
    std::set<std::string> names{"50", "52", "60", "61", "70", "72", "75",
                                "80", "86", "87", "89", "90", "90a"};
    if (driver >= version{12, 8}) names.insert({"100", "100a", "101", "101a", "120", "120a"});
    if (driver >= version{12, 9})
        names.insert({"103", "103a", "121", "121a", "100f", "101f", "103f", "120f", "121f"});
    if (driver >= version{13, 0}) {
        names.insert({"110", "110a", "110f"});
        for (const char* renamed : {"101", "101a", "101f"}) names.erase(renamed);
    }
    return names;
}

bool is_invalid_target(architecture target, const detail::jit_environment& scope) {
    constexpr std::array suffixes{"", "a", "f"};
    const auto suffix_index = static_cast<std::size_t>(target.features);
    if (suffix_index >= suffixes.size() || target.minor > 9 ||
        scope.operation == detail::jit_operation::link_input)
        return true;
    if (!get_supported_targets(scope.driver_version)
             .contains(std::to_string(target.major) + std::to_string(target.minor) + suffixes[suffix_index]))
        return true;
    if (scope.operation != detail::jit_operation::load) return false;
    return target.major != scope.device_architecture.major ||
           target.minor > scope.device_architecture.minor ||
           (target.features == features::specific && target.minor < scope.device_architecture.minor);
}

template <class Value>
bool is_out_of_range(const std::optional<Value>& field, std::uint64_t min, std::uint64_t max) {
    return field && (static_cast<std::uint64_t>(*field) < min || static_cast<std::uint64_t>(*field) > max);
}

}  // namespace

decoded_options decode_options(std::span<const CUjit_option> keys, std::span<void*> values) {
    std::map<int, void**> slots;
    for (std::size_t i = 0; i < keys.size(); ++i)
        require(slots.emplace(keys[i], &values[i]).second, "no key is repeated");
    const auto extract_slot = [&](int key) {
        const auto node = slots.extract(key);
        return node ? node.mapped() : nullptr;
    };
    const auto read_number = [](void** slot) -> std::optional<unsigned> {
        if (slot == nullptr) return std::nullopt;
        require(std::bit_cast<std::uintptr_t>(*slot) <= INT32_MAX,
                "an integer option is passed by value in its slot");
        return static_cast<unsigned>(std::bit_cast<std::uintptr_t>(*slot));
    };
    const auto extract_number = [&](int key) { return read_number(extract_slot(key)); };

    decoded_options decoded;
    link_options& options = decoded.options;
    options.max_registers = extract_number(CU_JIT_MAX_REGISTERS);
    options.min_threads_per_block =
        read_number(decoded.threads_per_block = extract_slot(CU_JIT_THREADS_PER_BLOCK));
    options.max_threads_per_block = extract_number(CU_JIT_MAX_THREADS_PER_BLOCK);
    options.min_blocks_per_multiprocessor = extract_number(CU_JIT_MIN_CTA_PER_SM);
    options.split_compile_threads = extract_number(CU_JIT_OVERRIDE_DIRECTIVE_VALUES + 1);
    options.override_directives = extract_number(CU_JIT_OVERRIDE_DIRECTIVE_VALUES) > 0U;
    options.debug_info = extract_number(CU_JIT_GENERATE_DEBUG_INFO) > 0U;
    options.line_info = extract_number(CU_JIT_GENERATE_LINE_INFO) > 0U;
    options.verbose = extract_number(CU_JIT_LOG_VERBOSE) > 0U;
    if (const auto level = extract_number(CU_JIT_OPTIMIZATION_LEVEL))
        options.optimization = static_cast<optimization_level>(*level);
    if (const auto enabled = extract_number(CU_JIT_POSITION_INDEPENDENT_CODE))
        options.position_independent = *enabled != 0;
    if (const auto strategy = extract_number(CU_JIT_FALLBACK_STRATEGY)) {
        require(*strategy <= CU_PREFER_BINARY, "the strategy is a CUjit_fallback");
        options.fallback =
            *strategy == CU_PREFER_BINARY ? fallback_strategy::prefer_binary : fallback_strategy::prefer_ptx;
    }
    if (const auto mode = extract_number(CU_JIT_CACHE_MODE); mode > 0U) {
        require(*mode <= CU_JIT_CACHE_OPTION_CA, "the mode is a CUjit_cacheMode");
        options.caching = *mode == CU_JIT_CACHE_OPTION_CA ? load_caching::l1_and_l2 : load_caching::l2_only;
    }
    if (const auto target = extract_number(CU_JIT_TARGET)) {
        const unsigned feature_index = *target / CU_COMPUTE_ACCELERATED_TARGET_BASE;
        const unsigned capability = *target % CU_COMPUTE_ACCELERATED_TARGET_BASE;
        options.target = {capability / 10, capability % 10,
                          feature_index == 0   ? features::portable
                          : feature_index == 1 ? features::specific
                                               : features::family};
    }
    const auto extract_log = [&](CUjit_option buffer_key, CUjit_option size_key,
                                 std::optional<std::size_t>& size) -> std::span<char> {
        void** const buffer = extract_slot(buffer_key);
        void** const size_slot = extract_slot(size_key);
        require((buffer == nullptr) == (size_slot == nullptr), "a log has both a buffer and a size");
        if (buffer == nullptr) return {};
        size = read_number(decoded.log_sizes.emplace_back(size_slot));
        require(*buffer != nullptr && size > 0U, "a log buffer is non-null and has a nonzero size");
        return {static_cast<char*>(*buffer), *size};
    };
    decoded.info_log =
        extract_log(CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, options.info_log_bytes);
    decoded.error_log =
        extract_log(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, options.error_log_bytes);
    decoded.wall_time = extract_slot(CU_JIT_WALL_TIME);
    require(slots.empty(), "the option arrays contain no unexpected key");
    return decoded;
}

bool violates_option_rules(const link_options& options, const detail::jit_environment& scope) {
    const auto& [max_registers, min_threads, max_threads, min_blocks, override_directives, optimization,
                 target, fallback, debug_info, line_info, caching, position_independent,
                 split_compile_threads, verbose, info_bytes, error_bytes] = options;
    if (is_out_of_range(max_registers, 24, 255) || is_out_of_range(min_threads, 1, 1024) ||
        is_out_of_range(max_threads, 1, 1024) || is_out_of_range(min_blocks, 1, 32) ||
        is_out_of_range(optimization, 0, 4) || is_out_of_range(fallback, 0, 1) ||
        is_out_of_range(caching, 0, 1) || is_out_of_range(split_compile_threads, 0, 1024) ||
        is_out_of_range(info_bytes, 2, 1 << 24) || is_out_of_range(error_bytes, 2, 1 << 24))
        return true;
    if (min_threads && (target || *min_threads > max_threads.value_or(1024))) return true;
    if (min_blocks &&
        (max_registers || min_threads || !max_threads || (*max_threads + 31) / 32 * 32 * *min_blocks > 2048))
        return true;
    if (override_directives && !(max_registers || min_threads || max_threads || min_blocks)) return true;
    if (debug_info && (line_info || is_out_of_range(optimization, 0, 0))) return true;
    if (split_compile_threads && scope.driver_version.major < 13) return true;
    if (fallback && scope.operation != detail::jit_operation::load) return true;
    if ((info_bytes || error_bytes) && scope.operation == detail::jit_operation::link_input) return true;
    const bool needs_compiler = max_registers || min_threads || max_threads || min_blocks || optimization ||
                                debug_info || line_info || caching || position_independent ||
                                split_compile_threads;
    return (needs_compiler && !scope.has_ptx) || (target && is_invalid_target(*target, scope));
}

}  // namespace custody::fuzz
