#pragma once

#include "simulator/model/driver_model.hpp"

namespace custody::mock {

/// Whether a program may rely on a wait inside a driver call.
enum class sync_guarantee : std::uint8_t {
    documented,    ///< The wait synchronizes the host with the work.
    undocumented,  ///< The real driver waits, but cuda.h does not say so. The wait orders nothing.
};

/// Waits for all the work that has been enqueued in `context`.
void wait_for_context(scheduler& work_scheduler, const context_ptr& context, sync_guarantee guarantee);

}  // namespace custody::mock
