// Fuzzes the JIT option marshaller. An independent decoder checks the option arrays, and the output slots
// receive arbitrary values, as if from a faulty driver.
#include "link_options_reader.hpp"
#include "option_oracle.hpp"

#include <bit>
#include <cmath>
#include <cstring>

namespace custody::fuzz {
namespace {

detail::jit_environment read_option_scope(input_reader& input) {
    constexpr std::array<version, 6> driver_versions{{{13, 0}, {12, 4}, {12, 7}, {12, 8}, {12, 9}, {13, 2}}};
    constexpr std::array<architecture, 5> architectures{{{9, 0}, {7, 5}, {8, 6}, {10, 3}, {12, 0}}};
    return {static_cast<detail::jit_operation>(input.read_index(3)), input.read_index(4) != 3,
            input.pick_element(driver_versions), input.pick_element(architectures)};
}

/// Writes text to `log`, with or without a null terminator, and returns the `link_log` that the marshaller
/// must report for it.
link_log write_arbitrary_log(std::span<char> log, input_reader& input) {
    const std::size_t length = input.read_bool() ? log.size() - std::min(log.size(), input.read_index(3))
                                                 : std::min(log.size(), input.read_index(200));
    std::fill_n(log.begin(), length, 'x');
    if (length + 1 < log.size() && input.read_bool()) log.back() = 'y';  // a stale byte after the terminator
    return {std::string(length, 'x'), length != 0 && length + 1 >= log.size()};
}

void check_outputs(detail::jit_options& option_arrays, const decoded_options& decoded, input_reader& input) {
    const link_log info = write_arbitrary_log(decoded.info_log, input);
    const link_log errors = write_arbitrary_log(decoded.error_log, input);
    for (void** size : decoded.log_sizes) *size = std::bit_cast<void*>(input.read_integer<std::uint64_t>());
    const auto time_bits = input.read_integer<std::uint64_t>();
    const auto thread_bits = input.read_integer<std::uint64_t>();
    if (decoded.wall_time != nullptr) *decoded.wall_time = std::bit_cast<void*>(time_bits);
    if (decoded.threads_per_block != nullptr) *decoded.threads_per_block = std::bit_cast<void*>(thread_bits);

    const link_report report = option_arrays.read_report();
    require(report.info.text == info.text && report.info.truncated == info.truncated,
            "the reported info log matches the log buffer");
    require(report.errors.text == errors.text && report.errors.truncated == errors.truncated,
            "the reported error log matches the log buffer");
    const auto written_time = std::bit_cast<float>(static_cast<std::uint32_t>(time_bits));
    require(std::isfinite(report.wall_time.count()) && report.wall_time.count() >= 0,
            "the reported wall time is finite and non-negative");
    require(decoded.wall_time == nullptr || !(written_time >= 0 && written_time < 1e6F) ||
                report.wall_time.count() == written_time,
            "the reported wall time matches its output slot");
    require(report.threads_per_block == (decoded.threads_per_block != nullptr
                                             ? std::optional{static_cast<unsigned>(thread_bits)}
                                             : std::nullopt),
            "the reported threads_per_block matches its output slot");
}

void check_marshalling(const detail::jit_environment& scope, link_options requested, input_reader& input) {
    const auto marshal_result = detail::jit_options::marshal(requested, scope);
    require(marshal_result.has_error() == violates_option_rules(requested, scope),
            "options are rejected if and only if they violate a rule");
    if (!marshal_result)
        return require(marshal_result.error() == errc::invalid_options,
                       "rejected options fail with errc::invalid_options");

    detail::jit_options& option_arrays = *marshal_result.value();
    const decoded_options decoded = decode_options({option_arrays.get_keys(), option_arrays.size()},
                                                   {option_arrays.get_values(), option_arrays.size()});
    const bool has_outputs = scope.operation != detail::jit_operation::link_input;
    if (has_outputs) {
        requested.info_log_bytes = requested.info_log_bytes.value_or(link_options::default_log_bytes);
        requested.error_log_bytes = requested.error_log_bytes.value_or(link_options::default_log_bytes);
    }
    require(decoded.options == requested, "the decoded options equal the requested options");
    require((decoded.wall_time != nullptr) == has_outputs,
            "the wall time is requested in every scope that has outputs");
    check_outputs(option_arrays, decoded, input);
}

/// Checks a target with no other option set, often with the device's major version. Combined with other
/// options, a target is rarely valid.
void check_target_alone(input_reader& input) {
    const detail::jit_environment scope = read_option_scope(input);
    const unsigned major =
        input.read_bool() ? scope.device_architecture.major : static_cast<unsigned>(input.read_index(14));
    const architecture target{major, static_cast<unsigned>(input.read_index(10)),
                              static_cast<architecture::feature_set>(input.read_index(3))};
    check_marshalling(scope, {.target = target}, input);
}

void check_arbitrary_options(input_reader& input) {
    const detail::jit_environment scope = read_option_scope(input);
    check_marshalling(scope, read_link_options(input), input);
}

void check_input_against_link(input_reader& input) {
    const detail::jit_environment scope{detail::jit_operation::link, true, {13, 0}, {9, 0}};
    const link_options linker_options = read_link_options(input);
    const link_options input_options = read_link_options(input);
    if (violates_option_rules(linker_options, scope) || violates_option_rules(input_options, scope)) return;
    // The compiler uses the input's value of each option if it is set, and otherwise the linker's.
    const auto get_effective_value = [&](auto field) {
        return input_options.*field ? input_options.*field : linker_options.*field;
    };
    const link_options effective_options{
        .max_registers = get_effective_value(&link_options::max_registers),
        .min_threads_per_block = get_effective_value(&link_options::min_threads_per_block),
        .max_threads_per_block = get_effective_value(&link_options::max_threads_per_block),
        .min_blocks_per_multiprocessor = get_effective_value(&link_options::min_blocks_per_multiprocessor),
        .optimization = get_effective_value(&link_options::optimization),
        .debug_info = get_effective_value(&link_options::debug_info),
        .line_info = get_effective_value(&link_options::line_info)};
    require(detail::validate_combined_options(linker_options, input_options).has_error() ==
                violates_option_rules(effective_options, scope),
            "input options are rejected if and only if they conflict with the linker's options");
}

}  // namespace
}  // namespace custody::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    custody::fuzz::input_reader input{data, size};
    custody::fuzz::check_arbitrary_options(input);
    custody::fuzz::check_input_against_link(input);
    custody::fuzz::check_target_alone(input);
    return 0;
}
