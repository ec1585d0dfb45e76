#pragma once

#include <custody/device/span.hpp>

namespace custody {

/// A bounds-checked array for static shared memory: for example,
/// `__shared__ custody::shared_array<float, 256> tile;`. Each declaration is a separate variable with its own
/// storage. The elements are uninitialized.
template <class T, size_t Size>
struct shared_array {
    /// Returns the number of elements.
    __device__ static constexpr size_t size() noexcept { return Size; }

    /// Returns the element at `index`. Traps unless `index < Size`.
    __device__ T& operator[](size_t index) noexcept { return view()[index]; }

    /// Returns the element at `index`, read-only. Traps unless `index < Size`.
    __device__ const T& operator[](size_t index) const noexcept { return view()[index]; }

    /// Returns a span of all elements.
    __device__ span<T> view() noexcept { return span<T>::unsafe_from(elements, Size); }

    /// Returns a read-only span of all elements.
    __device__ span<const T> view() const noexcept { return span<const T>::unsafe_from(elements, Size); }

    /// Returns an iterator to the first element.
    __device__ T* begin() noexcept { return elements; }

    /// Returns an iterator past the last element.
    __device__ T* end() noexcept { return elements + Size; }

    /// Returns a read-only iterator to the first element.
    __device__ const T* begin() const noexcept { return elements; }

    /// Returns a read-only iterator past the last element.
    __device__ const T* end() const noexcept { return elements + Size; }

    /// The storage. Indexing it directly is not bounds-checked.
    T elements[Size];
};

/// A bump allocator that divides the launch's dynamic shared memory into arrays. Construct only one in each
/// kernel, and make the same sequence of `take` calls in every thread.
class dynamic_shared {
public:
    /// Constructs an allocator that starts at the beginning of the dynamic shared memory.
    dynamic_shared() = default;
    /// Deleted, because a copy would return overlapping arrays.
    dynamic_shared(const dynamic_shared&) = delete;
    /// Deleted, because a copy would return overlapping arrays.
    dynamic_shared& operator=(const dynamic_shared&) = delete;

    /// Returns a span of the next `count` uninitialized elements, aligned for `T`. Traps if they do not fit
    /// in the launch's `launch_config::shared_bytes`.
    template <class T>
    __device__ span<T> take(size_t count) noexcept {
        static_assert(
            alignof(T) <= 16,
            "the alignment of T must not exceed 16 bytes, which is the alignment of dynamic shared memory");
        extern __shared__ __align__(16) unsigned char custody_dynamic_shared[];
        unsigned capacity_bytes = 0;
        asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(capacity_bytes));

        const size_t offset =
            detail::check_index((used_bytes_ + alignof(T) - 1) / alignof(T) * alignof(T), capacity_bytes + 1);
        used_bytes_ =
            offset + detail::check_index(count, (capacity_bytes - offset) / sizeof(T) + 1) * sizeof(T);
        return span<T>::unsafe_from(reinterpret_cast<T*>(custody_dynamic_shared + offset), count);
    }

private:
    /// The offset of the end of the last array that `take` returned.
    size_t used_bytes_ = 0;
};

}  // namespace custody
