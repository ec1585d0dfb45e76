#include "dropin/settings.hpp"

#include "common/string_format.hpp"
#include "simulator/core/fault_injector.hpp"
#include "simulator/core/finding_kinds.hpp"
#include "simulator/scheduling/scheduler.hpp"

#include <CLI/CLI.hpp>

#include <iomanip>

namespace custody::mock::dropin {
namespace {

/// Adds an option whose value is one of `choices`. `on_value` receives the index of each value that is
/// passed.
CLI::Option* add_choice_option(CLI::App& app, const std::string& name, const std::string& help,
                               const std::vector<std::string>& choices,
                               const std::function<void(std::size_t)>& on_value) {
    const auto parse_choice = [=](const std::string& value) {
        const auto choice = std::ranges::find(choices, value);
        if (choice == choices.end())
            throw CLI::ValidationError{"value " + value + " is not one of: " + join_arguments(choices)};
        on_value(static_cast<std::size_t>(choice - choices.begin()));
    };
    return app.add_option(name)
        ->description(help + ": " + join_arguments(choices))
        ->type_name("NAME")
        ->each(parse_choice);
}

/// Adds an option whose value is two integers and a separator. `format` shows the syntax, such as "A,B".
CLI::Option* add_pair_option(CLI::App& app, const std::string& name, const std::string& format,
                             const std::string& help, const std::function<void(int, int)>& on_value) {
    const auto parse_pair = [=](const std::string& value) {
        std::istringstream input{value};
        int first = 0;
        int second = 0;
        char separator = 0;
        if (!(input >> first >> separator >> second) || !input.eof() ||
            format.find(separator) == std::string::npos)
            throw CLI::ValidationError{"value " + value + " does not have the format " + format};
        on_value(first, second);
    };
    return app.add_option(name)->description(help)->type_name(format)->each(parse_pair);
}

/// A CLI11 validator. Returns an error message, or an empty string if `symbol` is valid.
std::string validate_call_name(const std::string& symbol) {
    return is_modeled_call(symbol) ? "" : "value " + symbol + " is not a modeled driver call";
}

void add_simulator_options(CLI::App& app, simulator_options& options) {
    app.add_option("--devices", options.devices, "Number of devices")->check(CLI::Range(0, 64));
    app.add_option("--memory", options.memory_bytes, "Memory size of each device, such as 512MiB")
        ->transform(CLI::AsSizeValue{false});
    add_pair_option(app, "--driver-version", "MAJOR.MINOR", "CUDA version that the driver supports",
                    [&](int major, int minor) {
                        options.driver_version = {major, minor};
                    });
    add_pair_option(app, "--attribute", "NUMBER=VALUE",
                    "Override a CUdevice_attribute (default: the H200's value)",
                    [&](int attribute, int value) {
                        options.attributes[static_cast<CUdevice_attribute>(attribute)] = value;
                    });
    add_pair_option(app, "--peers", "A,B", "Allow peer access between two devices (default: all pairs)",
                    [&](int first_device, int second_device) {
                        if (!options.peers) options.peers.emplace();
                        options.peers->emplace_back(first_device, second_device);
                    });
    app.add_flag_callback(
        "--no-peers", [&] { options.peers.emplace(); }, "Disable peer access between all devices");
    app.add_option("--missing")
        ->description("Omit an entry point from the driver")
        ->type_name("CALL")
        ->each([&](const std::string& symbol) { options.missing_calls.push_back(symbol); });
    add_choice_option(app, "--schedule", "Policy that decides when queued work runs",
                      {get_schedule_name(schedule::latest), get_schedule_name(schedule::earliest),
                       get_schedule_name(schedule::random)},
                      [&](std::size_t index) { options.schedule = static_cast<schedule>(index); });
    app.add_option("--seed", options.seed, "Seed for --schedule random");
    app.add_option("--step-budget", options.step_budget,
                   "Maximum number of instructions that one block may execute");
    app.add_option_function<unsigned>(
        "--deadlock-timeout-ms",
        [&](unsigned milliseconds) {
            options.value_wait_timeout = options.callback_timeout = std::chrono::milliseconds{milliseconds};
        },
        "Milliseconds without progress after which a wait is reported as a deadlock");
}

void add_fault_options(CLI::App& app, settings& config) {
    const auto get_fault = [&]() -> fault_spec& {
        return config.fault ? *config.fault : config.fault.emplace();
    };
    app.add_option_function<std::string>(
           "--fail", [=](const std::string& symbol) { get_fault().call = symbol; },
           "Inject a fault into this call, such as cuMemAlloc")
        ->type_name("CALL")
        ->check(validate_call_name);
    app.add_option_function<std::size_t>(
        "--fail-after", [=](std::size_t skip_count) { get_fault().skip_count = skip_count; },
        "Number of calls to skip before injecting the fault");
    add_choice_option(app, "--fail-mode", "Duration of the injected fault",
                      {get_fault_mode_name(fault::once), get_fault_mode_name(fault::from_then_on),
                       get_fault_mode_name(fault::sticky)},
                      [=](std::size_t index) { get_fault().mode = static_cast<fault>(index); });
    app.add_option_function<unsigned>(
           "--fail-with", [=](unsigned status) { get_fault().status = static_cast<CUresult>(status); },
           "Numeric CUresult that the injected fault returns")
        ->check(CLI::Range(1U, unsigned{CUDA_ERROR_UNKNOWN}));
    app.add_flag("--sweep", config.is_sweep_enabled,
                 "Rerun the program with a fault injected into each call");
    app.add_option("--max-calls", config.max_calls,
                   "Maximum number of calls that --sweep injects faults into");
}

void add_output_options(CLI::App& app, settings& config) {
    std::vector<std::string> kinds;
    kinds.reserve(finding_kind_descriptions.size());
    for (const finding_kind_description& description : finding_kind_descriptions)
        kinds.emplace_back(description.command_line_id);
    add_choice_option(app, "--ignore", "Kind of finding to suppress", kinds, [&](std::size_t index) {
        config.ignored_kinds.insert(finding_kind_descriptions[index].kind);
    });
    app.add_flag("--trace", config.is_tracing_enabled, "Print each call to standard error");
    app.add_option("--timeline", config.timeline_path,
                   "Write a timeline of the streams' operations for Perfetto")
        ->type_name("FILE");
    app.add_option("--report-file", config.report_path)->group("");
}

}  // namespace

settings parse_settings(std::vector<std::string> arguments) {
    settings config;
    // The drop-in driver exports the entry points of the CUDA headers that it was built with.
    config.simulator_config.driver_version = {CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10};
    CLI::App app{
        "Runs a CUDA Driver API program on a simulated GPU, and reports its defects as findings.\n"
        "  custody-sim [OPTIONS] PROGRAM [ARGUMENTS]",
        "custody-sim"};
    app.footer("The exit status is the program's, or 1 if that is 0 and there are findings.");
    app.prefix_command();
    app.option_defaults()->take_last();
    add_simulator_options(app, config.simulator_config);
    add_fault_options(app, config);
    add_output_options(app, config);
    try {
        std::ranges::reverse(arguments);
        app.parse(std::move(arguments));
        config.command = app.remaining();
        if (!config.command.empty() && config.command.front() == "--")
            config.command.erase(config.command.begin());
        if (!config.command.empty() && config.command.front().starts_with('-'))
            throw CLI::ExtrasError{{config.command.front()}};
    } catch (const CLI::ParseError& error) {
        throw exit_request{app.exit(error) == 0 ? 0 : usage_exit_status};
    }
    config.simulator_config.records_timeline = !config.timeline_path.empty();
    return config;
}

std::vector<std::string> make_fault_options(const fault_spec& spec) {
    std::vector<std::string> options{"--fail-after", std::to_string(spec.skip_count), "--fail-mode",
                                     get_fault_mode_name(spec.mode)};
    if (!spec.call.empty()) options.insert(options.end(), {"--fail", spec.call});
    if (spec.status) options.insert(options.end(), {"--fail-with", std::to_string(*spec.status)});
    return options;
}

std::string join_arguments(const std::vector<std::string>& arguments) {
    std::string line;
    for (const std::string& argument : arguments) {
        const bool is_literal = !argument.empty() && argument.find_first_of(" \t\n\"") == std::string::npos;
        line += (line.empty() ? "" : " ") + (is_literal ? argument : concatenate(std::quoted(argument)));
    }
    return line;
}

std::vector<std::string> split_arguments(const std::string& line) {
    std::istringstream input{line};
    std::vector<std::string> arguments;
    for (std::string argument; input >> std::quoted(argument);) arguments.push_back(argument);
    return arguments;
}

}  // namespace custody::mock::dropin
