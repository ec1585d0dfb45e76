// Validation of link_options. Each rule excludes a value or combination that the driver rejects, ignores or
// crashes on.
#include "jit/jit_options.hpp"

#include <algorithm>

namespace custody::detail {
namespace {

using feature_set = architecture::feature_set;

/// An architecture that drivers in the version range [`added_in`, `removed_in`) can compile for.
struct jit_target {
    unsigned sm_version;
    version added_in{};
    version removed_in{99, 0};
};

// The values of CUjit_target, except those that the driver's compiler rejects: all below 50, 53 and 62.
constexpr jit_target jit_targets[] = {{50},           {52},
                                      {60},           {61},
                                      {70},           {72},
                                      {75},           {80},
                                      {86},           {87},
                                      {89},           {90},
                                      {100, {12, 8}}, {101, {12, 8}, {13, 0}},
                                      {103, {12, 9}}, {110, {13, 0}},
                                      {120, {12, 8}}, {121, {12, 9}}};

bool is_target_supported(architecture target, version driver_version) noexcept {
    const bool is_listed = std::ranges::any_of(jit_targets, [&](const jit_target& entry) {
        return entry.sm_version / 10 == target.major && entry.sm_version % 10 == target.minor &&
               driver_version >= entry.added_in && driver_version < entry.removed_in;
    });
    if (target.features == feature_set::specific) return is_listed && target.major >= 9;
    if (target.features == feature_set::family)
        return is_listed && target.major >= 10 && driver_version >= version{12, 9};
    return is_listed && target.features == feature_set::portable;
}

/// Returns true if machine code for `target` can run on a device of `device_architecture`.
bool is_binary_compatible(architecture target, architecture device_architecture) noexcept {
    return target.major == device_architecture.major &&
           (target.features == feature_set::specific ? target.minor == device_architecture.minor
                                                     : target.minor <= device_architecture.minor);
}

/// Fails with `errc::invalid_options`, `reason` and `values` if `is_invalid` is true.
template <class... Numbers>
result<void> reject_options_if(bool is_invalid, static_string reason, Numbers... values) noexcept {
    if (is_invalid) return error{errc::invalid_options, reason, values...};
    return success();
}

/// Fails if `field` is set to a value outside [`min_value`, `max_value`].
template <class Value>
result<void> validate_option_range(const std::optional<Value>& field, const char* field_name,
                                   std::size_t min_value, std::size_t max_value) {
    const auto value = static_cast<std::size_t>(field.value_or(static_cast<Value>(min_value)));
    if (value >= min_value && value <= max_value) return success();
    return error{errc::invalid_options, "option value {} is outside the range [{}, {}]", value, min_value,
                 max_value}
        .with_detail(field_name);
}

result<void> validate_option_ranges(const link_options& options) {
    CUSTODY_TRY(validate_option_range(options.max_registers, "max_registers", 24, 255));
    CUSTODY_TRY(validate_option_range(options.min_threads_per_block, "min_threads_per_block", 1, 1024));
    CUSTODY_TRY(validate_option_range(options.max_threads_per_block, "max_threads_per_block", 1, 1024));
    CUSTODY_TRY(
        validate_option_range(options.min_blocks_per_multiprocessor, "min_blocks_per_multiprocessor", 1, 32));
    CUSTODY_TRY(validate_option_range(options.optimization, "optimization", 0, 4));
    CUSTODY_TRY(validate_option_range(options.fallback, "fallback", 0, 1));
    CUSTODY_TRY(validate_option_range(options.caching, "caching", 0, 1));
    CUSTODY_TRY(validate_option_range(options.split_compile_threads, "split_compile_threads", 0, 1024));
    CUSTODY_TRY(
        validate_option_range(options.info_log_bytes, "info_log_bytes", 2, link_options::max_log_bytes));
    return validate_option_range(options.error_log_bytes, "error_log_bytes", 2, link_options::max_log_bytes);
}

result<void> validate_debug_options(const link_options& options) {
    CUSTODY_TRY(
        reject_options_if(options.debug_info && options.optimization > optimization_level::o0,
                          "debug_info requires optimization to be unset or o0, but it is o{}",
                          static_cast<unsigned>(options.optimization.value_or(optimization_level::o0))));
    return reject_options_if(options.debug_info && options.line_info,
                             "line_info cannot be combined with debug_info, which includes line information");
}

/// Validates the options that limit registers, threads and blocks against each other.
result<void> validate_resource_limits(const link_options& options) {
    const auto min_blocks = options.min_blocks_per_multiprocessor;
    const auto max_threads = options.max_threads_per_block;
    const bool limits_registers = options.max_registers || options.min_threads_per_block;
    CUSTODY_TRY(reject_options_if(max_threads && options.min_threads_per_block > max_threads,
                                  "min_threads_per_block {} exceeds max_threads_per_block {}",
                                  options.min_threads_per_block.value_or(0), max_threads.value_or(0)));
    CUSTODY_TRY(reject_options_if(min_blocks && !max_threads,
                                  "min_blocks_per_multiprocessor requires max_threads_per_block to be set"));
    CUSTODY_TRY(reject_options_if(
        min_blocks && limits_registers,
        "min_blocks_per_multiprocessor cannot be combined with max_registers or min_threads_per_block"));
    constexpr unsigned warp_size = 32;
    constexpr unsigned max_resident_warps = 64;  // No architecture has more on one multiprocessor.
    CUSTODY_TRY(reject_options_if(
        min_blocks && *min_blocks * ((*max_threads + warp_size - 1) / warp_size) > max_resident_warps,
        "min_blocks_per_multiprocessor {} with max_threads_per_block {} exceeds the limit of {} warps per "
        "multiprocessor",
        min_blocks.value_or(0), max_threads.value_or(0), max_resident_warps));
    return reject_options_if(options.override_directives && !limits_registers && !max_threads,
                             "override_directives requires max_registers, min_threads_per_block or "
                             "max_threads_per_block to be set");
}

result<void> validate_target_option(const link_options& options, const jit_environment& environment) {
    if (!options.target) return success();
    CUSTODY_TRY(reject_options_if(environment.operation == jit_operation::link_input,
                                  "target must be set on the linker, not on one input"));
    CUSTODY_TRY(reject_options_if(options.min_threads_per_block.has_value(),
                                  "target cannot be combined with min_threads_per_block"));
    if (!is_target_supported(*options.target, environment.driver_version)) {
        return error{errc::invalid_options, "target is not supported by this CUDA {}.{} driver",
                     environment.driver_version.major, environment.driver_version.minor}
            .with_detail(options.target->name());
    }
    if (environment.operation == jit_operation::load &&
        !is_binary_compatible(*options.target, environment.device_architecture)) {
        return error{errc::invalid_options, "target does not run on this device"}.with_detail(
            "target is " + options.target->name() + ", device is " + environment.device_architecture.name());
    }
    return success();
}

/// Returns the name of the first option that is set and affects only PTX compilation, or null.
const char* find_ptx_compiler_option(const link_options& options) noexcept {
    const std::pair<bool, const char*> fields[] = {
        {options.max_registers.has_value(), "max_registers"},
        {options.min_threads_per_block.has_value(), "min_threads_per_block"},
        {options.max_threads_per_block.has_value(), "max_threads_per_block"},
        {options.optimization.has_value(), "optimization"},
        {options.debug_info, "debug_info"},
        {options.line_info, "line_info"},
        {options.caching.has_value(), "caching"},
        {options.position_independent.has_value(), "position_independent"},
        {options.split_compile_threads.has_value(), "split_compile_threads"}};
    for (const auto& [is_set, name] : fields) {
        if (is_set) return name;
    }
    return nullptr;
}

/// Fails if an option does not apply to the operation, driver version or image kind in `environment`.
result<void> validate_option_applicability(const link_options& options, const jit_environment& environment) {
    const bool is_link_input = environment.operation == jit_operation::link_input;
    CUSTODY_TRY(reject_options_if(options.fallback && environment.operation != jit_operation::load,
                                  "fallback applies only to loading a module, not to linking"));
    CUSTODY_TRY(reject_options_if(is_link_input && options.info_log_bytes,
                                  "info_log_bytes must be set on the linker, not on one input"));
    CUSTODY_TRY(reject_options_if(is_link_input && options.error_log_bytes,
                                  "error_log_bytes must be set on the linker, not on one input"));
    CUSTODY_TRY(reject_options_if(
        options.split_compile_threads && environment.driver_version < version{13, 0},
        "split_compile_threads requires a CUDA 13.0 driver, but the driver version is {}.{}",
        environment.driver_version.major, environment.driver_version.minor));
    if (const char* const field_name = environment.has_ptx ? nullptr : find_ptx_compiler_option(options))
        return error{errc::invalid_options, "option has no effect on an image without PTX"}.with_detail(
            field_name);
    return success();
}

}  // namespace

result<void> validate_link_options(const link_options& options, const jit_environment& environment) {
    CUSTODY_TRY(validate_option_ranges(options));
    CUSTODY_TRY(validate_debug_options(options));
    CUSTODY_TRY(validate_resource_limits(options));
    CUSTODY_TRY(validate_target_option(options, environment));
    return validate_option_applicability(options, environment);
}

result<void> validate_combined_options(const link_options& linker_options,
                                       const link_options& input_options) {
    link_options combined = input_options;
    combined.debug_info |= linker_options.debug_info;
    combined.line_info |= linker_options.line_info;
    const auto inherit_if_unset = [&](auto field) {
        if (!(combined.*field)) combined.*field = linker_options.*field;
    };
    inherit_if_unset(&link_options::optimization);
    inherit_if_unset(&link_options::max_registers);
    inherit_if_unset(&link_options::min_threads_per_block);
    inherit_if_unset(&link_options::max_threads_per_block);
    inherit_if_unset(&link_options::min_blocks_per_multiprocessor);
    CUSTODY_TRY(validate_debug_options(combined));
    return validate_resource_limits(combined);
}

}  // namespace custody::detail
