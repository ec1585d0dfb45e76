#pragma once

#include <custody/object.hpp>

#include <vector>

namespace custody::detail {

struct memory_state;

/// What an operation does to the bytes that it is given.
enum class access_kind : std::uint8_t {
    read,
    write,
    keep_alive,  ///< Needs the memory to stay allocated, and conflicts with no other access.
};

/// The kind of access that a pointer to `T` permits.
template <class T>
inline constexpr access_kind access_kind_v = std::is_const_v<T> ? access_kind::read : access_kind::write;

/// The half-open range of byte offsets [begin, end).
struct byte_range {
    std::size_t begin = 0;
    std::size_t end = 0;

    bool empty() const noexcept { return begin == end; }
    bool overlaps(byte_range other) const noexcept {
        return !empty() && !other.empty() && begin < other.end && other.begin < end;
    }
    bool covers(byte_range other) const noexcept { return begin <= other.begin && other.end <= end; }
    friend bool operator==(byte_range, byte_range) = default;
};

/// A read or write of one byte range.
struct range_access {
    byte_range range;
    access_kind kind = access_kind::read;

    /// Returns true if the ranges overlap, one access writes, and neither is `keep_alive`.
    bool conflicts_with(const range_access& other) const noexcept {
        return kind != access_kind::keep_alive && other.kind != access_kind::keep_alive &&
               (kind == access_kind::write || other.kind == access_kind::write) &&
               range.overlaps(other.range);
    }
    friend bool operator==(const range_access&, const range_access&) = default;
};

/// What an operation does to one operand. It owns nothing, and is valid for the duration of one call.
struct access {
    /// Null if the operand was closed.
    const memory_state* memory = nullptr;
    /// The offsets are relative to the start of `memory`.
    range_access usage;
    /// What a recording must keep alive: the memory, or the texture through which it is accessed.
    const std::shared_ptr<object_state>* keep_alive = nullptr;
    /// Scratch space for `stream_state::submit`.
    std::uint64_t* repeated_sequence = nullptr;
};

/// An `access` that keeps its operand alive, and can therefore be stored.
struct retained_access {
    explicit retained_access(const access& source) noexcept
        : keep_alive(*source.keep_alive), memory(source.memory), usage(source.usage) {}
    /// Returns an `access` that is valid as long as this object is. After a move, its operand is closed.
    access borrow() const noexcept { return {keep_alive ? memory : nullptr, usage, &keep_alive}; }

    std::shared_ptr<object_state> keep_alive;
    const memory_state* memory;
    range_access usage;
};

using retained_accesses = std::vector<retained_access>;

}  // namespace custody::detail
