// custody_probe [PREFIX...] records the behavior of the libcuda.so.1 that the dynamic loader finds.
#include "probe.hpp"

namespace probe {
namespace {

std::string describe_termination(int status) {
    if (WIFEXITED(status))
        return WEXITSTATUS(status) ? "EXIT(" + format_value(WEXITSTATUS(status)) + ")" : "";
    switch (WTERMSIG(status)) {
        case SIGALRM: return "TIMEOUT";
        case SIGSEGV: return "CRASH(SIGSEGV)";
        case SIGABRT: return "CRASH(SIGABRT)";
        case SIGBUS: return "CRASH(SIGBUS)";
        case SIGFPE: return "CRASH(SIGFPE)";
        default: return "CRASH(" + format_value(WTERMSIG(status)) + ")";
    }
}

pid_t spawn_case(const std::function<void()>& body, char* line) {
    const pid_t child = fork();
    if (child < 0) std::abort();
    if (child > 0) return child;
    const rlimit core_limit{0, 0};
    setrlimit(RLIMIT_CORE, &core_limit);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    setenv("CUDA_CACHE_DISABLE", "1", 1);  // Keeps the results independent of earlier runs.
    alarm(case_timeout_seconds);
    current_line = line;
    body();
    _exit(0);
}

// Runs the cases whose names start with one of the prefixes (all, if there are none) and prints
// their lines in name order. The calling process must not have used CUDA.
void run_cases(const case_table& cases, const std::vector<std::string>& prefixes) {
    constexpr std::size_t max_children = 8;
    struct case_run {
        const case_table::value_type* entry;
        char* line;
        bool is_finished;
        int status;
    };
    std::vector<case_run> runs;
    for (const auto& entry : cases) {
        const auto has_prefix = [&](const std::string& prefix) { return entry.first.rfind(prefix, 0) == 0; };
        if (prefixes.empty() || std::any_of(prefixes.begin(), prefixes.end(), has_prefix))
            runs.push_back({&entry, static_cast<char*>(map_pages(line_capacity, MAP_SHARED)), false, 0});
    }
    std::map<pid_t, case_run*> running;
    for (std::size_t started_count = 0, printed_count = 0; printed_count < runs.size();) {
        for (; started_count < runs.size() && running.size() < max_children; ++started_count)
            running[spawn_case(runs[started_count].entry->second, runs[started_count].line)] =
                &runs[started_count];
        int status = 0;
        if (const auto finished = running.extract(wait(&status))) {
            finished.mapped()->is_finished = true;
            finished.mapped()->status = status;
        }
        for (; printed_count < runs.size() && runs[printed_count].is_finished; ++printed_count) {
            const case_run& run = runs[printed_count];
            std::string line = run.line;
            const std::string termination = describe_termination(run.status);
            if (!termination.empty() && !line.empty() && line.back() != '=') line += ' ';
            std::printf("%s\t%s%s\n", run.entry->first.c_str(), line.c_str(), termination.c_str());
            std::fflush(stdout);
        }
    }
}

}  // namespace
}  // namespace probe

int main(int argc, char** argv) { probe::run_cases(probe::get_case_registry(), {argv + 1, argv + argc}); }
