#include "simulator/memory/access_checker.hpp"

#include <algorithm>

namespace custody::mock {
namespace {

const char* get_access_verb(access_kind kind) noexcept {
    switch (kind) {
        case access_kind::read: return "reads";
        case access_kind::poll: return "waits on";
        case access_kind::free: return "frees";
        default: return "writes";
    }
}

}  // namespace

bool access_checker::try_mark_reported(const operation& first, const operation& second) {
    const logical_time first_time = first.get_issue_time();
    const logical_time second_time = second.get_issue_time();
    return reported_pairs_.emplace(std::min(first_time, second_time), std::max(first_time, second_time))
        .second;
}

void access_checker::record_access(const allocation& block, const operation_ptr& accessor, access_kind kind,
                                   std::uint64_t begin, std::uint64_t end) {
    const auto conflict = block.physical->record_access({accessor, kind}, block.to_physical_offset(begin),
                                                        block.to_physical_offset(end));
    if (!conflict || !try_mark_reported(*conflict->accessor, *accessor)) return;
    const bool involves_free = kind == access_kind::free || conflict->kind == access_kind::free;
    findings_.report(
        involves_free ? finding_kind::use_after_free : finding_kind::race,
        concatenate(*accessor, ' ', get_access_verb(kind), " bytes ", block.to_mapping_offset(conflict->begin),
             " to ", block.to_mapping_offset(conflict->end), " of ", block, " without synchronizing with ",
             *conflict->accessor, ", which ", get_access_verb(conflict->kind), " them\n  ", block, " has ",
             block.size, " bytes and was created by ", block.created_by));
}

void access_checker::record_object_access(race_checked_object& object, const operation_ptr& accessor,
                                          access_kind kind) {
    const auto conflict = object.races.record_access({accessor, kind}, 0, 1);
    if (!conflict || !try_mark_reported(*conflict->accessor, *accessor)) return;
    const operation& destruction = kind == access_kind::free ? *accessor : *conflict->accessor;
    const operation& user = kind == access_kind::free ? *conflict->accessor : *accessor;
    findings_.report(finding_kind::use_after_free,
                     concatenate(destruction, " destroys ", object, " without synchronizing with ", user,
                          ", which uses it\n  ", object, " was created by ", object.created_by));
}

}  // namespace custody::mock
