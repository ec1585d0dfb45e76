#pragma once

#include "simulator/core/call_tracker.hpp"
#include "simulator/core/finding_log.hpp"
#include "simulator/memory/access_checker.hpp"
#include "simulator/scheduling/timeline_recorder.hpp"
#include "simulator/toolchain/jit_request.hpp"

namespace custody::mock {

/// Everything that the simulator records about a program, as opposed to the driver state that it models.
struct diagnostics {
    explicit diagnostics(std::string replay_note) : findings(calls, std::move(replay_note)) {}
    diagnostics(const diagnostics&) = delete;
    diagnostics& operator=(const diagnostics&) = delete;

    call_tracker calls;
    finding_log findings;
    access_checker accesses{findings};
    timeline_recorder timeline;
    /// The JIT options that the latest call of each entry point received.
    std::map<api_id, jit_option_values> received_jit_options;
    /// True if an injected fault prevents the program from waiting for its queued work. The program is then
    /// correct to keep every object that the work may use, so those objects are not reported as leaks.
    bool are_waits_disabled = false;
};

}  // namespace custody::mock
