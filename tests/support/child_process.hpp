#pragma once

#include <functional>
#include <string>

namespace custody::testing {

/// How a child process terminated.
struct child_process_result {
    /// True if the child exited with status 0.
    bool succeeded = false;
    /// True if SIGABRT terminated the child.
    bool aborted = false;
    /// Everything that the child wrote to standard error.
    std::string stderr_text;
};

/// Runs `body` in a forked child process and waits for it. The child succeeds if `body` returns true.
child_process_result run_in_child_process(const std::function<bool()>& body);

}  // namespace custody::testing
