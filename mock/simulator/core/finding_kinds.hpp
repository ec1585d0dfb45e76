#pragma once

#include <custody/mock/finding.hpp>

#include <array>
#include <string_view>

namespace custody::mock {

/// The names of one `finding_kind`.
struct finding_kind_description {
    finding_kind kind;
    /// The value that `custody-sim --ignore` accepts: the enumerator, with hyphens for underscores.
    std::string_view command_line_id;
    /// The text that a printed finding starts with.
    std::string_view display_text;
};

/// Has one row for each enumerator of `finding_kind`.
inline constexpr auto finding_kind_descriptions = std::to_array<finding_kind_description>({
    {finding_kind::leak, "leak", "leak"},
    {finding_kind::double_free, "double-free", "double free"},
    {finding_kind::stale_handle, "stale-handle", "stale handle"},
    {finding_kind::use_after_free, "use-after-free", "use after free"},
    {finding_kind::out_of_bounds, "out-of-bounds", "out of bounds"},
    {finding_kind::misaligned, "misaligned", "misaligned"},
    {finding_kind::uninitialized_read, "uninitialized-read", "uninitialized read"},
    {finding_kind::race, "race", "race"},
    {finding_kind::wrong_context, "wrong-context", "wrong context"},
    {finding_kind::invalid_call, "invalid-call", "invalid call"},
    {finding_kind::call_from_callback, "call-from-callback", "call from a callback"},
    {finding_kind::deadlock, "deadlock", "deadlock"},
    {finding_kind::shared_memory_race, "shared-memory-race", "shared-memory race"},
    {finding_kind::divergent_barrier, "divergent-barrier", "divergent barrier"},
    {finding_kind::step_budget, "step-budget", "step budget exceeded"},
    {finding_kind::failed_assertion, "failed-assertion", "failed assertion"},
    {finding_kind::trap, "trap", "trap"},
    {finding_kind::not_modelled, "not-modelled", "not modelled"},
    {finding_kind::incomplete, "incomplete", "incomplete"},
});
static_assert(finding_kind_descriptions.size() == static_cast<std::size_t>(finding_kind::incomplete) + 1,
              "finding_kind_descriptions must have one row for each finding_kind");

}  // namespace custody::mock
