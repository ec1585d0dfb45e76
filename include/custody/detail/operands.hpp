#pragma once

#include <custody/buffer.hpp>
#include <custody/detail/non_narrowing.hpp>

#include <span>
#include <utility>

/// Declares that `custody::span` does not own its elements, so that its iterators may outlive it.
template <class T>
inline constexpr bool std::ranges::enable_borrowed_range<custody::span<T>> = true;

namespace custody::detail {

/// The view type of a buffer or view, whose elements are const if `Memory` is read-only.
template <class Memory>
using view_t = decltype(std::declval<Memory&>().view());

/// A buffer or a view: memory whose accesses custody tracks and orders.
template <class Memory>
concept tracked_memory = std::is_base_of_v<object, std::remove_cvref_t<Memory>> && requires {
    view_t<Memory>::space;
};

/// The memory space of a buffer or view.
template <tracked_memory Memory>
inline constexpr memory_space space_v = view_t<Memory>::space;

/// A buffer or view that can be passed to a kernel as a pointer.
template <class Memory>
concept kernel_memory = tracked_memory<Memory> && is_kernel_accessible(space_v<Memory>);

/// Untracked host memory in the form of a contiguous range, such as a `std::vector` or a `std::span`.
template <class Range>
concept host_range = !tracked_memory<Range> && requires(Range & range) {
    std::span(range);
};

/// Untracked host memory in the form of a `pitched_span`.
template <class Pitched>
concept host_pitched_range = requires(Pitched& range) {
    detail::get_span_layout(range);
};

/// A type that can be the source or the destination of a copy.
template <class Operand>
concept copy_operand = tracked_memory<Operand> || host_range<Operand> || host_pitched_range<Operand>;

/// Declared only for use in `decltype`. Each overload returns a type that has the operand's `element_type`
/// and, except for a `host_range`, its `rank`.
template <tracked_memory Memory>
auto describe_operand() -> view_t<Memory>;
template <host_range Range>
auto describe_operand() -> decltype(std::span(std::declval<Range&>()));
template <host_pitched_range Pitched>
auto describe_operand() -> std::remove_cvref_t<Pitched>;

/// The element type of an operand, which is const if the operand is read-only.
template <class Operand>
using element_t = typename decltype(describe_operand<Operand>())::element_type;

/// The element type of an operand, without const.
template <class Operand>
using value_t = std::remove_const_t<element_t<Operand>>;

/// The parameter type for a value to store in an operand. It rejects narrowing conversions.
template <class Operand>
using value_argument_t = non_narrowing<value_t<Operand>>;

/// The rank of an operand. A `host_range` has rank 1.
template <class Operand>
inline constexpr unsigned rank_v = decltype(describe_operand<Operand>())::rank;
template <host_range Range>
inline constexpr unsigned rank_v<Range> = 1;

/// A container that owns its mutable elements. It is distinguished from a span by const propagation: the
/// elements of a const container are const, whereas those of a const span are not.
template <class Container>
concept owning_container =
    !std::ranges::borrowed_range<Container> && !std::is_const_v<element_t<Container>> &&
    std::is_const_v<element_t<const Container>>;

/// A container with a stateful allocator. Its elements live only as long as another object does, such as the
/// memory resource of a `std::pmr::vector`.
template <class Container>
concept depends_on_allocator =
    !std::allocator_traits<typename Container::allocator_type>::is_always_equal::value;

/// True for a `result` that holds a buffer, a view or a `pitched_span`.
template <class T>
inline constexpr bool is_memory_result = false;
template <tracked_memory Memory>
inline constexpr bool is_memory_result<result<Memory>> = true;
template <host_pitched_range Pitched>
inline constexpr bool is_memory_result<result<Pitched>> = true;

/// Satisfied if at least one operand is still wrapped in a `result`, such as the one that `slice` returns.
template <class... Operands>
concept any_result_operand = (is_memory_result<std::remove_cvref_t<Operands>> || ...);

/// Returns the error of the first of `operands` that is a failed result. If there is none, calls `operation`
/// with each result replaced by its value.
template <class Operation, class... Operands>
result<void> invoke_unwrapped(Operation operation, Operands&&... operands) noexcept {
    const error* failure = nullptr;
    const auto record_error = [&](const auto& operand) {
        if constexpr (any_result_operand<decltype(operand)>) {
            if (failure == nullptr && !operand) failure = &operand.error();
        }
    };
    const auto unwrap = []<class Operand>(Operand&& operand) -> decltype(auto) {
        if constexpr (any_result_operand<Operand>) {
            return operand.value();
        } else {
            return std::forward<Operand>(operand);
        }
    };
    (record_error(operands), ...);
    if (failure != nullptr) return *failure;
    return operation(unwrap(std::forward<Operands>(operands))...);
}

/// The type-erased source or destination of a copy.
struct copy_endpoint {
    enum class endpoint_kind : std::uint8_t {
        /// A buffer or a view.
        tracked,
        /// A `pitched_span` of untracked host memory.
        host_pitched_range,
        /// A contiguous range of untracked host memory. It takes the other endpoint's extent, with no
        /// padding.
        host_range,
    };

    endpoint_kind kind;
    /// The tracked region. For untracked host memory, only its `shape` is set.
    detail::region region;
    /// The first element of untracked host memory, or null for a buffer or view.
    const void* host_pointer = nullptr;
};

/// Returns the endpoint for `operand`, which must outlive it.
template <copy_operand Operand>
copy_endpoint make_copy_endpoint(Operand& operand) noexcept {
    if constexpr (tracked_memory<Operand>) {
        return {copy_endpoint::endpoint_kind::tracked, private_access::get_region(operand)};
    } else if constexpr (host_pitched_range<Operand>) {
        return {copy_endpoint::endpoint_kind::host_pitched_range,
                {.shape = get_span_layout(operand)},
                operand.data()};
    } else {
        const std::span elements(operand);
        return {copy_endpoint::endpoint_kind::host_range,
                {.shape = layout::make_linear(elements.size_bytes())},
                elements.data()};
    }
}

}  // namespace custody::detail
