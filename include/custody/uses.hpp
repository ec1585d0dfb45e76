#pragma once

#include <custody/detail/operands.hpp>

#include <tuple>

namespace custody {

/// Returns a read-only view of the buffer or view `memory`. In a `uses` list, it declares a read.
template <detail::tracked_memory Memory>
basic_view<const detail::value_t<Memory>, detail::space_v<Memory>, detail::rank_v<Memory>> reads(
    const Memory& memory) noexcept {
    return memory.view();
}

/// Returns a mutable view of the buffer or view `memory`. In a `uses` list, it declares a read and a write.
template <detail::tracked_memory Memory>
auto writes(Memory&& memory) noexcept {
    static_assert(!std::is_const_v<detail::element_t<Memory>>,
                  "the operand of custody::writes must not be const");
    return memory.view();
}

/// Declares the memory that a callback or another library accesses: for example,
/// `uses{reads(input), writes(output)}`. Custody derives the operation's ordering and the memory's lifetime
/// from this list.
template <class... Views>
struct uses {
    static_assert(
        ((detail::tracked_memory<Views> && std::is_copy_constructible_v<Views>)&&...),
        "each operand of custody::uses must be a view; wrap buffers in custody::reads or custody::writes");
    static_assert((device_copyable<detail::value_t<Views>> && ...),
                  "custody::uses cannot take a stored bundle; list the views in the bundle instead");

    /// Stores the views `operands`, which keep their allocations alive.
    explicit uses(Views... operands) noexcept : views(std::move(operands)...) {}

    /// Returns one access for each view: a read if its elements are const, and otherwise a write. The
    /// accesses point into this object, and must not outlive it.
    std::array<detail::access, sizeof...(Views)> get_accesses() const noexcept {
        return std::apply(
            [](const Views&... operands) -> std::array<detail::access, sizeof...(Views)> {
                return {detail::private_access::get_region(operands).get_access(
                    detail::access_kind_v<detail::element_t<Views>>)...};
            },
            views);
    }

    /// The declared views, in order.
    std::tuple<Views...> views;
};

}  // namespace custody
