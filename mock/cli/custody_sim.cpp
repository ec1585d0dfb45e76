// custody-sim [OPTIONS] PROGRAM [ARGUMENTS]
// NOLINTBEGIN(concurrency-mt-unsafe): the program is single-threaded
#include "common/string_format.hpp"
#include "dropin/settings.hpp"
#include "simulator/harness/fault_sweep.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>

namespace custody::mock::dropin {
namespace {

// These exit statuses follow the shell's conventions.
constexpr int cannot_run_status = 127;
constexpr int signal_status_base = 128;

struct run_result {
    int status = 0;
    std::vector<std::string> findings;
    std::optional<api_id> failed_call;
};

/// A temporary file for the drop-in driver's records.
class report_file {
public:
    report_file() {
        const int file = mkstemp(path_.data());
        if (file < 0) throw std::system_error{errno, std::generic_category(), "cannot create " + path_};
        close(file);
    }
    report_file(const report_file&) = delete;
    report_file& operator=(const report_file&) = delete;
    ~report_file() { unlink(path_.c_str()); }

    const std::string& get_path() const noexcept { return path_; }
    void read_into(run_result& result) const {
        std::ifstream file{path_};
        for (std::string record; std::getline(file, record, '\0') && !record.empty();) {
            if (static_cast<record_kind>(record[0]) == record_kind::finding) {
                result.findings.push_back(record.substr(1));
            } else {
                result.failed_call = static_cast<api_id>(std::stoul(record.substr(1)));
            }
        }
    }

private:
    std::string path_ =
        std::filesystem::absolute(std::filesystem::temp_directory_path() / "custody-sim-XXXXXX");
};

void prepend_dropin_directory() {
    const auto dropin_directory =
        (std::filesystem::read_symlink("/proc/self/exe").parent_path() / CUSTODY_DROPIN_DIR)
            .lexically_normal();
    // Without the drop-in driver, the program would silently run on a real GPU.
    if (!exists(dropin_directory / "libcuda.so.1"))
        throw std::runtime_error{"cannot find the drop-in libcuda.so.1 in " + dropin_directory.string()};
    const char* const previous_path = std::getenv("LD_LIBRARY_PATH");
    const std::string path =
        dropin_directory.string() +
        (previous_path != nullptr && *previous_path != '\0' ? concatenate(':', previous_path) : "");
    setenv("LD_LIBRARY_PATH", path.c_str(), 1);
}

volatile std::sig_atomic_t running_child = 0;
volatile std::sig_atomic_t received_signal = 0;

void forward_signal(int signal_number) {
    received_signal = signal_number;
    if (running_child != 0) kill(running_child, signal_number);
}

int spawn_and_wait(std::vector<std::string> command, bool is_quiet) {
    std::vector<char*> arguments(command.size() + 1);
    std::ranges::transform(command, arguments.begin(), [](std::string& argument) { return argument.data(); });
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int descriptor = 0; is_quiet && descriptor <= STDERR_FILENO; ++descriptor)
        posix_spawn_file_actions_addopen(&actions, descriptor, "/dev/null", O_RDWR, 0);
    pid_t child = 0;
    const int spawn_error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (spawn_error != 0)
        throw std::system_error{spawn_error, std::generic_category(), "cannot run " + command[0]};
    running_child = child;
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    running_child = 0;
    return WIFSIGNALED(status) ? signal_status_base + WTERMSIG(status) : WEXITSTATUS(status);
}

run_result run_program(const settings& config, std::vector<std::string> options, bool is_quiet) {
    const report_file report;
    options.insert(options.end(), {"--report-file", report.get_path()});
    setenv(options_variable_name, join_arguments(options).c_str(), 1);
    run_result result;
    result.status = spawn_and_wait(config.command, is_quiet);
    report.read_into(result);
    return result;
}

/// Runs a fault sweep and returns the number of findings. A failure or an abort is allowed; a crash is a
/// finding.
std::size_t sweep_program(const settings& config, const std::vector<std::string>& options) {
    std::size_t run_count = 0;
    std::size_t finding_count = 0;
    const auto run_with_fault = [&](const fault_spec& spec) -> std::optional<api_id> {
        if (received_signal != 0) return std::nullopt;
        std::vector<std::string> run_options = options;
        // An unmodeled fallback after a fault is not a defect of the program.
        run_options.insert(run_options.end(), {"--ignore", "not-modelled"});
        const std::vector<std::string> fault_options = make_fault_options(spec);
        run_options.insert(run_options.end(), fault_options.begin(), fault_options.end());
        run_result result = run_program(config, run_options, true);
        const int signal = result.status - signal_status_base;
        if (signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL)
            result.findings.push_back(concatenate("crash: ", strsignal(signal)));
        for (const std::string& message : result.findings)
            std::cerr << "custody-sim: " << message << "\n  with " << join_arguments(fault_options) << '\n';
        finding_count += result.findings.size();
        ++run_count;
        return result.failed_call;
    };
    if (!run_fault_sweep(run_with_fault, config.max_calls) &&
        !config.ignored_kinds.contains(finding_kind::incomplete)) {
        std::cerr << "custody-sim: incomplete: the program's call count exceeds --max-calls "
                  << config.max_calls << '\n';
        ++finding_count;
    }
    std::cerr << "custody-sim: the fault sweep completed " << run_count << " runs\n";
    return finding_count;
}

int run_command(const std::vector<std::string>& arguments) {
    const settings config = parse_settings(arguments);
    if (config.command.empty() || (config.is_sweep_enabled && config.fault)) {
        std::cerr << (config.command.empty()
                          ? "custody-sim: missing PROGRAM argument; see --help\n"
                          : "custody-sim: --sweep cannot be combined with the --fail options\n");
        return usage_exit_status;
    }
    std::vector options(arguments.begin(), arguments.end() - std::ssize(config.command));
    std::erase(options, "--");
    prepend_dropin_directory();
    for (const int signal_number : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal_number, forward_signal);

    const run_result initial_run = run_program(config, options, false);
    std::size_t finding_count = initial_run.findings.size();
    if (config.fault && !initial_run.failed_call)
        std::cerr << "custody-sim: no fault was injected: the program did not make the selected call\n";
    // A defect that occurs without a fault would be reported again in every run of the sweep.
    if (config.is_sweep_enabled && finding_count == 0 && initial_run.status == 0) {
        finding_count = sweep_program(config, options);
    } else if (config.is_sweep_enabled) {
        std::cerr << "custody-sim: skipping --sweep, because the run without faults failed or had findings\n";
    }
    if (finding_count != 0)
        std::cerr << "custody-sim: " << finding_count << (finding_count == 1 ? " finding\n" : " findings\n");
    if (initial_run.status != 0) return initial_run.status;
    return received_signal != 0 ? signal_status_base + received_signal : finding_count != 0 ? 1 : 0;
}

}  // namespace
}  // namespace custody::mock::dropin

int main(int argc, char** argv) {
    using namespace custody::mock;  // NOLINT(google-build-using-namespace)
    try {
        return dropin::run_command({argv + 1, argv + argc});
    } catch (const dropin::exit_request& request) {
        return request.status;
    } catch (const std::exception& error) {
        std::cerr << "custody-sim: " << error.what() << '\n';
        return dropin::cannot_run_status;
    }
}
// NOLINTEND(concurrency-mt-unsafe)
