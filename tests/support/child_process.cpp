#include "support/child_process.hpp"

#include "support/files.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

namespace custody::testing {

child_process_result run_in_child_process(const std::function<bool()>& body) {
    const temporary_file stderr_file{""};
    std::fflush(nullptr);
    const pid_t child_pid = fork();
    if (child_pid == 0) {
        std::signal(SIGABRT, SIG_DFL);
        if (std::freopen(stderr_file.path.c_str(), "w", stderr) == nullptr) _exit(2);
        std::setvbuf(stderr, nullptr, _IONBF, 0);
        _exit(body() ? 0 : 1);
    }
    int wait_status = -1;
    waitpid(child_pid, &wait_status, 0);
    return {wait_status == 0, WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGABRT,
            read_text(stderr_file.path)};
}

}  // namespace custody::testing
