#pragma once

#include <custody/mock/simulator.hpp>

#include <set>

// custody-sim passes its options to the drop-in driver in an environment variable. Both parse them with this
// code.
namespace custody::mock::dropin {

inline constexpr const char* options_variable_name = "CUSTODY_SIM_OPTIONS";

/// The first byte of a record in the report file. The record's text and a NUL follow it.
enum class record_kind : char { finding = 'f', failed_call = 'c' };

/// The parsed options of custody-sim.
struct settings {
    simulator_options simulator_config;
    std::optional<fault_spec> fault;
    std::set<finding_kind> ignored_kinds;
    bool is_tracing_enabled = false;
    std::string timeline_path;
    /// The file in which the drop-in driver reports findings and the injected fault to custody-sim.
    std::string report_path;

    bool is_sweep_enabled = false;
    std::size_t max_calls = sweep_options{}.max_calls;
    /// The program and its arguments.
    std::vector<std::string> command;
};

/// The exit status for an invalid command line.
inline constexpr int usage_exit_status = 2;

/// Thrown to exit with `status` after a usage error or the help text has been printed.
struct exit_request {
    int status;
};

/// Parses a command line. A later option overrides an earlier one. Throws `exit_request` for `--help` or a
/// usage error.
settings parse_settings(std::vector<std::string> arguments);

/// Returns the command-line options that inject `spec`.
std::vector<std::string> make_fault_options(const fault_spec& spec);
/// Joins `arguments` with spaces, and quotes those that are empty or contain whitespace or a double quote.
std::string join_arguments(const std::vector<std::string>& arguments);
/// Reverses `join_arguments`.
std::vector<std::string> split_arguments(const std::string& line);

}  // namespace custody::mock::dropin
