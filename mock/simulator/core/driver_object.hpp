#pragma once

#include "simulator/core/call_tracker.hpp"

#include <memory>
#include <optional>

namespace custody::mock {

/// The name that findings use for an object, such as "stream 2".
struct object_name {
    const char* type_name = "";
    std::size_t number = 0;

    friend std::ostream& operator<<(std::ostream& out, const object_name& name) {
        return out << name.type_name << ' ' << name.number;
    }
};

struct context_base;

/// The base of every object that the simulated driver creates.
struct driver_object : object_name {
    call_record created_by;
    /// The call that destroyed or freed the object. It is empty while the object is live.
    std::optional<call_record> destroyed_by;
    /// The context that owns the object, or null if the object does not belong to one.
    std::shared_ptr<context_base> context;
};

/// The identity of a context, which is all that handle tables and allocations need. The only derived type is
/// `simulated_context`.
struct context_base : driver_object {
    CUcontext handle = nullptr;
    int device = 0;
    /// The value that cuCtxGetId returns. Unlike `handle`, it is never reused.
    unsigned long long id = 0;
    /// The number of live objects that belong to this context.
    std::size_t live_object_count = 0;
};

}  // namespace custody::mock
