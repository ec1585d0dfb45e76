#include "simulator/core/finding_log.hpp"

#include "simulator/core/finding_kinds.hpp"

#include <algorithm>

namespace custody::mock {

std::ostream& operator<<(std::ostream& out, finding_kind kind) {
    const auto* const description =
        std::ranges::find(finding_kind_descriptions, kind, &finding_kind_description::kind);
    return description != finding_kind_descriptions.end() ? out << description->display_text : out;
}

std::ostream& operator<<(std::ostream& out, const finding& entry) {
    return out << entry.kind << ": " << entry.text;
}

void finding_log::report(finding_kind kind, const std::string& message) {
    if (++report_counts_[kind] > max_findings_per_kind) return;
    findings_.push_back({kind, message + replay_note_});
    if (on_finding_) on_finding_(findings_.back());
}

void finding_log::report_current_call(finding_kind kind, const std::string& message) {
    report(kind, concatenate(calls_.get_current_call(), ' ', message));
}

void finding_log::fail_call(CUresult status, finding_kind kind, const std::string& message) {
    report_current_call(kind, message);
    throw driver_error{status};
}

}  // namespace custody::mock
