#pragma once

#include <utility>

namespace custody::detail {

/// The single friend of the public classes. The implementation uses it to construct them and to access their
/// state.
struct private_access {
    /// Constructs a `Public` through a private constructor.
    template <class Public, class... Arguments>
    static Public make(Arguments&&... arguments) noexcept {
        return Public{std::forward<Arguments>(arguments)...};
    }

    /// Returns the shared pointer to the implementation of `object`, which is null if it is closed.
    template <class Public>
    static const auto& get_state(const Public& object) noexcept {
        return object.state_;
    }

    /// Returns the shared pointer to the implementation of `object`, so that the caller can reset it.
    template <class Public>
    static auto& get_mutable_state(Public& object) noexcept {
        return object.state_;
    }

    /// Returns the region that a buffer, view, texture or surface refers to. It must not outlive `memory`.
    template <class Memory>
    static auto get_region(const Memory& memory) noexcept {
        return memory.get_region();
    }
};

}  // namespace custody::detail
