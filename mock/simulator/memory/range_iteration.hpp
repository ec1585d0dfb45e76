#pragma once

#include "common/range_set.hpp"

#include <algorithm>

namespace custody::mock {

/// Calls `visit(range_begin, range_end)` for each maximal subrange of [begin, end) that is in `set`.
template <class Visitor>
void for_each_member_range(const range_set& set, std::uint64_t begin, std::uint64_t end, Visitor visit) {
    while ((begin = set.find_first_member(begin)) < end) {
        const std::uint64_t range_end = std::min(set.find_first_gap(begin), end);
        visit(begin, range_end);
        begin = range_end;
    }
}

/// Calls `visit(gap_begin, gap_end)` for each maximal subrange of [begin, end) that is not in `set`.
template <class Visitor>
void for_each_gap(const range_set& set, std::uint64_t begin, std::uint64_t end, Visitor visit) {
    while ((begin = set.find_first_gap(begin)) < end) {
        const std::uint64_t gap_end = std::min(set.find_first_member(begin), end);
        visit(begin, gap_end);
        begin = gap_end;
    }
}

}  // namespace custody::mock
