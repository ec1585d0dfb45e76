#pragma once

#include "simulator/objects/capture.hpp"
#include "simulator/scheduling/operation.hpp"

namespace custody::mock {

/// The object behind a `CUevent`. At most one of `recorded_operation` and `capture_state` is set.
struct simulated_event : driver_object {
    bool has_timing = true;
    /// The last record, if it was made outside a capture.
    operation_ptr recorded_operation;
    /// The last record, if it was made on a capturing stream.
    capture_point capture_state;
};

}  // namespace custody::mock
