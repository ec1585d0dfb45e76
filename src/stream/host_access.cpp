// The start of a host guard's access to memory.
#include "lifetime/context_core.hpp"
#include "support/polling.hpp"
#include "sync/access_tracker.hpp"
#include "sync/stream_wait.hpp"

#include <custody/detail/entry_point.hpp>

namespace custody::detail {
namespace {

result<void> wait_on_host(const memory_state& memory, const std::vector<submission_ref>& conflicts,
                          std::optional<wait_timeout> timeout) {
    if (!timeout) return wait_for_all(conflicts);
    CUSTODY_TRY_ASSIGN(const progress status, poll_until(*timeout, [&] { return poll_all(conflicts); }));
    if (status == progress::done) return success();
    return error{errc::timed_out, "queued work is still using buffer {} after the timeout", memory.id.number};
}

}  // namespace

result<host_access_flag*> begin_host_access(const region& target, access_kind kind,
                                            std::optional<wait_timeout> timeout, call_site site) noexcept {
    return run_api_call(site, [&]() -> result<host_access_flag*> {
        if (target.memory == nullptr) return error{errc::closed};
        const memory_state& memory = *target.memory;
        return memory.context->device.run([&]() -> result<host_access_flag*> {
            CUSTODY_TRY_ASSIGN(const auto request, memory.tracker->request_host_access(
                                                       memory.to_physical(target.get_range_access(kind))));
            auto wait_result = wait_on_host(memory, request.conflicts, timeout);
            if (wait_result) wait_result = memory.tracker->take_callback_failure(kind);
            if (wait_result) return request.flag;
            *request.flag = false;
            return wait_result.error();
        });
    });
}

}  // namespace custody::detail
