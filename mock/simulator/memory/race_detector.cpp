#include "simulator/memory/race_detector.hpp"

namespace custody::mock {

race_detector::iterator race_detector::split_at(std::uint64_t offset) {
    const auto next = segments_.upper_bound(offset);
    const auto containing = std::prev(next);
    if (containing->first == offset) return containing;
    if (containing->second.end == offset) return next;
    const auto upper_part = segments_.emplace_hint(next, offset, containing->second);
    containing->second.end = offset;
    return upper_part;
}

std::optional<race_detector::conflict> race_detector::record_access(const access_record& access,
                                                                    std::uint64_t begin, std::uint64_t end) {
    if (begin == end) return std::nullopt;
    std::optional<conflict> first_conflict;
    const auto check_conflict = [&](const access_record& earlier, std::uint64_t range_begin,
                                    std::uint64_t range_end) {
        if (!first_conflict && earlier.accessor && !earlier.accessor->happens_before(*access.accessor) &&
            !access.accessor->happens_before(*earlier.accessor))
            first_conflict = conflict{earlier, range_begin, range_end};
    };
    // A record that happens before the new access can be discarded: any later access that conflicts with it
    // also conflicts with the new one. Pruning only a full list keeps the amortized cost constant, even when
    // thousands of streams share the bytes.
    const auto append_access = [&](std::vector<access_record>& records) {
        if (records.size() == records.capacity()) {
            std::erase_if(records, [&](const access_record& earlier) {
                return earlier.accessor->happens_before(*access.accessor);
            });
            records.reserve(2 * records.size());
        }
        records.push_back(access);
    };

    if (access.kind == access_kind::poll) {
        if (const access_record& last_write = get_last_write(begin); last_write.kind == access_kind::free)
            check_conflict(last_write, begin, end);
        append_access(polls_);
        return first_conflict;
    }
    const auto first = split_at(begin);
    const auto last = split_at(end);
    for (auto current = first; current != last; ++current) {
        segment& history = current->second;
        check_conflict(history.last_write, current->first, history.end);
        if (access.kind == access_kind::read) {
            append_access(history.reads);
        } else {
            for (const access_record& read : history.reads) check_conflict(read, current->first, history.end);
        }
    }
    if (access.kind == access_kind::free) {
        for (const access_record& poll : polls_) check_conflict(poll, begin, end);
    }
    if (access.kind != access_kind::read) {
        first->second = {end, access, {}};
        segments_.erase(std::next(first), last);
    }
    return first_conflict;
}

}  // namespace custody::mock
