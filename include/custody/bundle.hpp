#pragma once

#include <custody/detail/entry_point.hpp>
#include <custody/detail/parameters.hpp>

namespace custody {

namespace detail {

/// Converts `argument` to the type of the member that it initializes, by the rules for kernel arguments, and
/// appends the resulting memory accesses to `accesses`.
template <class Argument>
struct member_initializer {
    template <kernel_parameter Member>
    requires argument_for<Argument, Member>
    operator Member() const {  // NOLINT(google-explicit-constructor)
        return lower_and_retain<Member>(argument, accesses);
    }

    std::remove_reference_t<Argument>& argument;
    retained_accesses& accesses;
};

/// Converts to any type. Used in unevaluated operands to detect a member that has no initializer.
struct any_member {
    template <class Member>
    operator Member() const;  // NOLINT(google-explicit-constructor)
};

/// Satisfied if `Struct` can be aggregate-initialized from values of the types `Initializers`.
template <class Struct, class... Initializers>
concept initialized_by = requires(Initializers... initializers) {
    Struct{initializers...};
};

}  // namespace detail

/// An immutable struct of spans, pointers and values that keeps the memory that it points to alive. `Struct`
/// opts in by specializing `holds_views`.
///
/// A bundle can be passed as a kernel argument, or stored in a rank-0 buffer with `stream::upload_value`. A
/// launch that uses it counts as reading the memory of members with const elements, and as writing the memory
/// of the other members.
template <class Struct>
class bundle {
    static_assert(detail::view_aggregate<Struct>,
                  "Struct must be a trivially copyable aggregate for which custody::holds_views is true");

public:
    /// Creates a bundle from one argument for each member of `Struct`, in declaration order. Each argument is
    /// converted as `work_queue::launch` converts it for a parameter of the member's type.
    ///
    /// Does not block. Fails only with `errc::out_of_host_memory`; a closed buffer or view is reported when
    /// the bundle is used.
    template <class... Arguments>
    static result<bundle> of(Arguments&&... members) noexcept {
        static_assert(
            detail::initialized_by<Struct, detail::member_initializer<Arguments>...> &&
                !detail::initialized_by<Struct, detail::member_initializer<Arguments>..., detail::any_member>,
            "bundle::of requires exactly one compatible argument for each member of Struct");
        return detail::catch_exceptions([&]() -> result<bundle> {
            detail::retained_accesses accesses;
            const Struct value{detail::member_initializer<Arguments>{members, accesses}...};
            return bundle{std::make_shared<const contents>(contents{value, std::move(accesses)})};
        });
    }

    /// Shares the contents of another bundle. A move also copies, so a bundle is never empty.
    bundle(const bundle&) = default;
    /// Replaces this bundle's contents with a shared reference to those of another bundle.
    bundle& operator=(const bundle&) = default;
    /// Releases this reference to the memory. Queued work that uses the memory keeps it allocated.
    ~bundle() = default;

private:
    friend detail::private_access;
    struct contents {
        Struct value;
        detail::retained_accesses accesses;
    };
    explicit bundle(std::shared_ptr<const contents> state) noexcept : state_(std::move(state)) {}

    std::shared_ptr<const contents> state_;
};

}  // namespace custody
