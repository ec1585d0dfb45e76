#pragma once

#include <custody/buffer.hpp>
#include <custody/texel.hpp>

namespace custody::detail {

/// Whether a new allocation is zero-initialized.
enum class initial_contents : std::uint8_t { zero, unspecified };

/// A type-erased description of a buffer to allocate.
struct allocation_request {
    /// Returns the request for `size` elements of type `T` in the memory space `Space`.
    template <class T, memory_space Space, unsigned Rank>
    static allocation_request create(extent<Rank> size, initial_contents contents) noexcept {
        static_assert(alignof(T) <= 256, "the element type's alignment must not exceed 256 bytes");
        allocation_request request{size.to_size3(1), sizeof(T), alignof(T), Rank, Space, contents};
        if constexpr (Space == memory_space::array) {
            static_assert(Rank >= 1, "the rank of a CUDA array must be between 1 and 3");
            static_assert(
                texel<T>,
                "the element type of a CUDA array must have a texel format; see custody::texel_format_of");
            request.format = texel_format_of<T>;
        }
        return request;
    }

    /// The extent in elements, padded to three axes with 1.
    size3 size;
    std::size_t element_bytes;
    std::size_t alignment;
    unsigned rank;
    memory_space space;
    initial_contents contents;
    /// The texel format. Used only for a CUDA array.
    texel_format format{};
    /// The flags for `cuMemHostAlloc`. Used only for pinned memory.
    unsigned host_flags = 0;
    /// Whether to allocate from a stream-ordered pool instead of with `cuMemAlloc`. Used only for device
    /// memory.
    bool is_pooled = true;
};

/// The result of a type-erased allocation.
using memory_result = result<std::shared_ptr<memory_state>>;

/// Allocates memory as `request` describes, ordered on `stream`. Pooled device memory comes from `pool`, or
/// from the context's own pool if `pool` is null.
memory_result allocate_on_stream(const object& stream, const object* pool, const allocation_request& request,
                                 call_site site) noexcept;

/// Wraps a type-erased allocation in a `Buffer`, or propagates its error.
template <class Buffer>
result<Buffer> to_buffer(memory_result&& memory) noexcept {
    if (!memory) [[unlikely]]
        return std::move(memory).error();
    return private_access::make<Buffer>(std::move(memory).value());
}

/// Calls `allocate_on_stream` for `size` elements of type `T`, and wraps the allocation in a buffer.
template <class T, memory_space Space, unsigned Rank>
result<basic_buffer<T, Space, Rank>> make_buffer(const object& stream, const object* pool, extent<Rank> size,
                                                 initial_contents contents, call_site site) noexcept {
    return to_buffer<basic_buffer<T, Space, Rank>>(
        allocate_on_stream(stream, pool, allocation_request::create<T, Space>(size, contents), site));
}

}  // namespace custody::detail

namespace custody {

/// An `extent` parameter whose rank is not deduced, so that it is either explicit or defaults to 1:
/// `allocate<float>(count)` or `allocate<float, 2>({width, height})`.
template <unsigned Rank>
using extent_argument = std::type_identity_t<extent<Rank>>;

}  // namespace custody
