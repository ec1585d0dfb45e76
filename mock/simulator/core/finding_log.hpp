#pragma once

#include "common/string_format.hpp"
#include "simulator/core/call_tracker.hpp"
#include "simulator/core/driver_error.hpp"

#include <custody/mock/finding.hpp>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace custody::mock {

/// Collects the findings of one simulator.
class finding_log {
public:
    using listener = std::function<void(const finding&)>;

    /// @param replay_note The text appended to every finding, which says how to reproduce the run.
    finding_log(const call_tracker& calls, std::string replay_note) noexcept
        : calls_(calls), replay_note_(std::move(replay_note)) {}

    /// Records a finding. `message` is a complete sentence.
    void report(finding_kind kind, const std::string& message);
    /// Records a finding about the current call, which continues. `message` follows the name of the call, as
    /// in "frees allocation 1".
    void report_current_call(finding_kind kind, const std::string& message);
    /// Records a finding as `report_current_call` does, and then fails the call with `status`.
    [[noreturn]] void fail_call(CUresult status, finding_kind kind, const std::string& message);
    /// Fails the current call with `CUDA_ERROR_NOT_SUPPORTED` and a `not_modelled` finding.
    [[noreturn]] void fail_unmodeled_call(const std::string& message) {
        fail_call(CUDA_ERROR_NOT_SUPPORTED, finding_kind::not_modelled, message);
    }

    const std::vector<finding>& get_entries() const noexcept { return findings_; }
    const std::string& get_replay_note() const noexcept { return replay_note_; }
    /// Sets a function that receives each finding as it is recorded.
    void set_listener(listener on_finding) { on_finding_ = std::move(on_finding); }

private:
    /// The limit applies to each kind separately, so that many findings of an ignored kind hide no others.
    static constexpr std::size_t max_findings_per_kind = 1000;

    const call_tracker& calls_;
    std::string replay_note_;
    listener on_finding_;
    std::vector<finding> findings_;
    std::map<finding_kind, std::size_t> report_counts_;
};

}  // namespace custody::mock
