#pragma once

#include "simulator/scheduling/operation.hpp"

#include <vector>

namespace custody::mock {

enum class access_kind : std::uint8_t {
    read,
    write,
    signal,  ///< A write that other streams or the host are expected to poll for.
    poll,    ///< A read that waits for a signal. It conflicts only with a free.
    free,
};

/// Tracks the last write to each byte of one object, and the reads since that write. Accesses are recorded in
/// the order in which they ran. Two accesses conflict unless CUDA guarantees an order between them, so the
/// result does not depend on which one ran first.
class race_detector {
public:
    struct access_record {
        /// The operation that made the access, or null if there has been no access.
        operation_ptr accessor;
        access_kind kind = access_kind::write;
    };
    /// An earlier access, and the byte range in which it conflicts with a new one.
    struct conflict : access_record {
        std::uint64_t begin;
        std::uint64_t end;
    };

    explicit race_detector(std::uint64_t size) { segments_.emplace(0, segment{size, {}, {}}); }

    /// Records an access to bytes [begin, end), and returns the first earlier access that conflicts with it.
    std::optional<conflict> record_access(const access_record& access, std::uint64_t begin,
                                          std::uint64_t end);
    const access_record& get_last_write(std::uint64_t offset) const {
        return std::prev(segments_.upper_bound(offset))->second.last_write;
    }

private:
    /// A contiguous range of bytes that have the same access history.
    struct segment {
        std::uint64_t end;
        access_record last_write;
        std::vector<access_record> reads;
    };
    using iterator = std::map<std::uint64_t, segment>::iterator;

    /// Returns the segment that starts at `offset`, splitting an existing segment if necessary.
    iterator split_at(std::uint64_t offset);

    /// The segments, keyed by their first offset.
    std::map<std::uint64_t, segment> segments_;
    /// The polls of any byte. They are stored separately so that a later write does not hide them from a
    /// free.
    std::vector<access_record> polls_;
};

/// An object other than memory whose uses by queued work are checked against its destruction. It is tracked
/// as a single byte.
struct race_checked_object : driver_object {
    race_detector races{1};
};

}  // namespace custody::mock
