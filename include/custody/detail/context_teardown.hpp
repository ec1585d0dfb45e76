#pragma once

namespace custody::detail {

/// If a context's last object is destroyed inside a stream callback, a new thread tears the context down.
/// This blocks until the process has no such thread. It times out after 10 seconds, because the caller may be
/// blocking the work for which the teardown waits.
void wait_for_context_teardown() noexcept;

}  // namespace custody::detail
