#pragma once

#include "dropin/settings.hpp"
#include "simulator/core/call_format.hpp"
#include "simulator/model/call_dispatcher.hpp"

namespace custody::mock::dropin {

/// The one machine behind libcuda.so.1, and its life in a process: before cuInit, across a fork, and at exit.
class session {
public:
    /// Made at first use, and never destroyed.
    static session& instance();

    call_dispatcher& get_dispatcher() const noexcept { return *dispatcher_; }
    CUresult before_call(api_id call);
    void after_call(api_id call, std::span<const traced_argument> arguments, CUresult status);
    /// Reports a call that the machine never sees, and gives `status`.
    CUresult refuse(CUresult status, finding_kind kind, const std::string& what);
    /// Reports leaks and writes the timeline. Exit handlers have had their chance to release things.
    void conclude();

private:
    session();
    void start_machine();
    void begin_use();
    void send(record kind, const std::string& contents) const;
    void announce(const finding& found) const;

    settings settings_;
    std::shared_ptr<call_dispatcher> dispatcher_;
    std::once_flag has_begun_;
    std::atomic<bool> has_sent_fault_{false};
    bool is_forked_ = false;
};

}  // namespace custody::mock::dropin
