#pragma once

#include "simulator/core/finding_log.hpp"
#include "simulator/memory/allocation.hpp"

#include <set>

namespace custody::mock {

/// Passes accesses to the race detectors as they run, and reports conflicts as findings.
class access_checker {
public:
    explicit access_checker(finding_log& findings) noexcept : findings_(findings) {}

    /// Records an access by `accessor` to bytes [begin, end) of `block`. It is checked against the accesses
    /// through every mapping of the same physical memory.
    void record_access(const allocation& block, const operation_ptr& accessor, access_kind kind,
                       std::uint64_t begin, std::uint64_t end);
    /// Records a use (`access_kind::read`) or the destruction (`access_kind::free`) of `object`.
    void record_object_access(race_checked_object& object, const operation_ptr& accessor, access_kind kind);

private:
    /// Returns false if a conflict between these two operations has been reported already.
    bool try_mark_reported(const operation& first, const operation& second);

    finding_log& findings_;
    /// The issue times of each reported pair. Two operations produce one finding, however many ranges they
    /// share.
    std::set<std::pair<logical_time, logical_time>> reported_pairs_;
};

}  // namespace custody::mock
