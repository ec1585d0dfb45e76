#pragma once

#include <custody/custody.hpp>

#include <variant>

namespace custody::fuzz {

using word = std::uint32_t;
inline constexpr std::size_t max_word_count = 24;

/// The expected contents of a range of words. Copies of a model share its storage.
struct reference_model {
    std::span<word> get_words() const { return std::span{*storage}.subspan(offset, count); }
    std::vector<word> take_snapshot() const { return {get_words().begin(), get_words().end()}; }

    std::shared_ptr<std::vector<word>> storage;
    std::size_t offset = 0;
    std::size_t count = 0;
};

/// A view of any kind of memory, paired with the model of its expected contents.
struct modeled_memory {
    template <class Memory>
    static modeled_memory make_zeroed(Memory& memory) {
        return {memory.view(), {std::make_shared<std::vector<word>>(memory.size()), 0, memory.size()}};
    }

    result<modeled_memory> slice(std::size_t offset, std::size_t count) const {
        return std::visit(
            [&](const auto& view) {
                return map(view.slice(offset, count), [&](auto subview) {
                    return modeled_memory{subview, {expected.storage, expected.offset + offset, count}};
                });
            },
            actual);
    }

    /// Returns `visitor(view)` if the view is in one of `Spaces` or `Spaces` is empty. Otherwise fails with
    /// `errc::unsupported`.
    template <memory_space... Spaces, class Visitor>
    result<void> visit(Visitor visitor) const {
        return std::visit(
            [&]<class View>(const View& view) -> result<void> {
                if constexpr (sizeof...(Spaces) == 0 || ((View::space == Spaces) || ...))
                    return visitor(view);
                return error{errc::unsupported};
            },
            actual);
    }
    result<void> visit_host_accessible(auto visitor) const {
        return visit<memory_space::host, memory_space::managed>(visitor);
    }
    result<void> visit_addressable(auto visitor) const {
        return visit<memory_space::device, memory_space::host, memory_space::managed>(visitor);
    }

    /// Returns a view that a kernel can take as a pointer argument, if the memory has one.
    result<device_view<word>> get_kernel_view() const {
        if (const auto* pinned = std::get_if<host_view<word>>(&actual)) return pinned->mapped();
        if (const auto* device_memory = std::get_if<device_view<word>>(&actual)) return *device_memory;
        return error{errc::unsupported};
    }

    /// Returns the view if it belongs to a device buffer. Module variables are excluded, because the driver
    /// chooses their alignment and memory type.
    result<device_view<word>> get_buffer_view() const {
        const auto* const device_memory = std::get_if<device_view<word>>(&actual);
        if (device_memory != nullptr && device_memory->id().kind == std::string_view{"buffer"})
            return *device_memory;
        return error{errc::unsupported};
    }

    std::variant<device_view<word>, host_view<word>, managed_view<word>, array_view<word>> actual;
    reference_model expected;
};

}  // namespace custody::fuzz
