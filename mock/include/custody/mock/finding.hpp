#pragma once

#include <cuda.h>

#include <cstdint>
#include <iosfwd>
#include <string>

namespace custody::mock {

/// The category of a `finding`.
enum class finding_kind : std::uint8_t {
    leak,                ///< An object was never released.
    double_free,         ///< An object was released twice.
    stale_handle,        ///< A handle does not refer to a live object.
    use_after_free,      ///< An object was used after its release, or released while work may still use it.
    out_of_bounds,       ///< An access is outside its allocation, or a kernel writes read-only memory.
    misaligned,          ///< A kernel accessed an address that is not a multiple of the access size.
    uninitialized_read,  ///< Memory that was never written was read.
    race,                ///< Two streams, or a stream and the host, made conflicting unordered accesses.
    wrong_context,       ///< An object or memory was used from a context that cannot access it.
    invalid_call,        ///< The real driver would crash on the arguments, or would wrongly accept them.
    call_from_callback,  ///< A host function or a stream callback called the driver.
    deadlock,            ///< A wait cannot complete, or made no progress within its timeout.
    shared_memory_race,  ///< Two threads of a block made conflicting unordered accesses to shared memory.
    divergent_barrier,   ///< The threads of a block or a warp did not reach the same barrier.
    step_budget,         ///< A kernel exceeded `simulator_options::step_budget`.
    failed_assertion,    ///< An `assert` in a kernel failed.
    trap,                ///< A kernel trapped, or a kernel stub threw an exception.
    not_modelled,        ///< The simulator does not support the operation, which may be valid on a GPU.
    incomplete,          ///< A fault sweep did not cover the entire program.
};

/// A defect that the simulator detected in the program under test.
struct finding {
    /// The category of the defect.
    finding_kind kind;
    /// A description that names the objects, values and driver calls involved. It may have several lines.
    std::string text;

    /// Returns true if `entry` has the category `kind`, so that a list of findings can be searched by
    /// category.
    friend bool operator==(const finding& entry, finding_kind kind) noexcept { return entry.kind == kind; }
};

/// Prints the display name of `kind`, such as "use after free".
std::ostream& operator<<(std::ostream& out, finding_kind kind);
/// Prints the display name of the finding's category, a colon and its text.
std::ostream& operator<<(std::ostream& out, const finding& entry);

}  // namespace custody::mock
