#pragma once

// The headers in this directory are for device code, compiled with nvcc or NVRTC. This header also compiles
// as host code.

#ifndef __CUDACC_RTC__
#include <cstdio>
#include <cstdlib>
#endif

/// `CUSTODY_HOST_DEVICE` marks a function as callable from both host and device code. It expands to nothing
/// under a host compiler.
#ifdef __CUDACC__
#define CUSTODY_HOST_DEVICE __host__ __device__
#else
#define CUSTODY_HOST_DEVICE
#endif

namespace custody {

/// The same type as `std::size_t`, defined here because NVRTC has no standard headers.
using size_t = decltype(sizeof(0));

namespace detail {

/// Has a member `type` only if `Const` is `const T`. Used for SFINAE, because NVRTC has no <type_traits>.
template <class Const, class T>
struct enable_if_adds_const {};
template <class T>
struct enable_if_adds_const<const T, T> {
    using type = void;
};

/// Returns `index` if it is less than `size`. Otherwise traps in device code, and aborts with a message in
/// host code. Defining `CUSTODY_UNSAFE_NO_BOUNDS_CHECKS` when compiling a kernel removes the check from
/// device code.
CUSTODY_HOST_DEVICE inline size_t check_index(size_t index, [[maybe_unused]] size_t size) noexcept {
#ifndef __CUDA_ARCH__
    if (index >= size) {
        std::fprintf(stderr, "custody: index %zu is out of range for size %zu\n", index, size);
        std::abort();
    }
#elif !defined(CUSTODY_UNSAFE_NO_BOUNDS_CHECKS)
    if (index >= size) __trap();
#endif
    return index;
}

}  // namespace detail

/// A bounds-checked, non-owning view of contiguous elements, for use as a kernel parameter. A launch converts
/// a buffer or view to a span, so the pointer and the size always match.
///
/// An out-of-range index traps in device code, unless the kernel is compiled with
/// `CUSTODY_UNSAFE_NO_BOUNDS_CHECKS` defined, and aborts the program in host code.
template <class T>
class span {
public:
    /// The element type, which is const for a read-only span.
    using element_type = T;

    /// Constructs an empty span.
    span() = default;

    /// Returns a span of the `size` elements at `data`. The caller guarantees that they exist.
    CUSTODY_HOST_DEVICE static span unsafe_from(T* data, size_t size) noexcept {
        span result;
        result.data_ = data;
        result.size_ = size;
        return result;
    }

    /// Converts to a read-only span of the same elements.
    template <class Const, class = typename detail::enable_if_adds_const<Const, T>::type>
    // NOLINTNEXTLINE(google-explicit-constructor)
    CUSTODY_HOST_DEVICE operator span<Const>() const noexcept {
        return span<const T>::unsafe_from(data_, size_);
    }

    /// Returns the number of elements.
    CUSTODY_HOST_DEVICE size_t size() const noexcept { return size_; }

    /// Returns true if there are no elements.
    CUSTODY_HOST_DEVICE bool empty() const noexcept { return size_ == 0; }

    /// Returns a pointer to the first element.
    CUSTODY_HOST_DEVICE T* data() const noexcept { return data_; }

    /// Returns an iterator to the first element.
    CUSTODY_HOST_DEVICE T* begin() const noexcept { return data_; }

    /// Returns an iterator past the last element.
    CUSTODY_HOST_DEVICE T* end() const noexcept { return data_ + size_; }

    /// Returns the element at `index`. Traps unless `index < size()`.
    CUSTODY_HOST_DEVICE T& operator[](size_t index) const noexcept {
        return data_[detail::check_index(index, size_)];
    }

    /// Returns a span of `count` elements, starting at index `first`. Traps if that range exceeds `size()`.
    CUSTODY_HOST_DEVICE span slice(size_t first, size_t count) const noexcept {
        T* const start = data_ + detail::check_index(first, size_ + 1);
        return unsafe_from(start, detail::check_index(count, size_ - first + 1));
    }

private:
    T* data_ = nullptr;
    size_t size_ = 0;
};

/// A bounds-checked, non-owning view of a 2D or 3D region whose rows and slices may be padded. A launch
/// converts a buffer or view of the same rank to a `pitched_span`.
///
/// An out-of-range index traps in device code, unless the kernel is compiled with
/// `CUSTODY_UNSAFE_NO_BOUNDS_CHECKS` defined, and aborts the program in host code.
template <class T, unsigned Rank = 2>
class pitched_span {
    static_assert(Rank == 2 || Rank == 3, "the Rank of a pitched_span must be 2 or 3");

public:
    /// The element type, which is const for a read-only span.
    using element_type = T;
    /// The number of dimensions: 2 or 3.
    static constexpr unsigned rank = Rank;

    /// Constructs an empty span.
    pitched_span() = default;

    /// Returns a span of `width` by `height` by `depth` elements at `data`, with pitches in bytes. The caller
    /// guarantees that the elements exist.
    CUSTODY_HOST_DEVICE static pitched_span unsafe_from(T* data, size_t width, size_t height, size_t depth,
                                                        size_t row_pitch, size_t slice_pitch) noexcept {
        pitched_span result;
        result.data_ = data;
        result.width_ = width;
        result.height_ = height;
        result.depth_ = depth;
        result.row_pitch_ = row_pitch;
        result.slice_pitch_ = slice_pitch;
        return result;
    }

    /// Converts to a read-only span of the same elements.
    template <class Const, class = typename detail::enable_if_adds_const<Const, T>::type>
    // NOLINTNEXTLINE(google-explicit-constructor)
    CUSTODY_HOST_DEVICE operator pitched_span<Const, Rank>() const noexcept {
        return pitched_span<const T, Rank>::unsafe_from(data_, width_, height_, depth_, row_pitch_,
                                                        slice_pitch_);
    }

    /// Returns the number of elements in each row.
    CUSTODY_HOST_DEVICE size_t width() const noexcept { return width_; }

    /// Returns the number of rows in each slice.
    CUSTODY_HOST_DEVICE size_t height() const noexcept { return height_; }

    /// Returns the number of slices.
    CUSTODY_HOST_DEVICE size_t depth() const noexcept { return depth_; }

    /// Returns the distance in bytes between the starts of consecutive rows.
    CUSTODY_HOST_DEVICE size_t row_pitch() const noexcept { return row_pitch_; }

    /// Returns the distance in bytes between the starts of consecutive slices.
    CUSTODY_HOST_DEVICE size_t slice_pitch() const noexcept { return slice_pitch_; }

    /// Returns a pointer to the first element.
    CUSTODY_HOST_DEVICE T* data() const noexcept { return data_; }

    /// Returns a span of row `y` of slice `z`. Traps unless `y < height()` and `z < depth()`.
    CUSTODY_HOST_DEVICE span<T> row(size_t y, size_t z = 0) const noexcept {
        detail::check_index(y, height_);
        detail::check_index(z, depth_);
        return span<T>::unsafe_from(width_ == 0 ? data_ : get_address(0, y, z), width_);
    }

    /// Returns a span of `columns` by `rows` elements of every slice, starting at column `x` and row `y`.
    /// Traps if that region exceeds `width()` or `height()`.
    CUSTODY_HOST_DEVICE pitched_span slice(size_t x, size_t y, size_t columns, size_t rows) const noexcept {
        detail::check_index(columns, width_ - detail::check_index(x, width_ + 1) + 1);
        detail::check_index(rows, height_ - detail::check_index(y, height_ + 1) + 1);
        const bool is_empty = columns == 0 || rows == 0 || depth_ == 0;
        return unsafe_from(is_empty ? data_ : get_address(x, y, 0), columns, rows, depth_, row_pitch_,
                           slice_pitch_);
    }

    /// Returns the element in column `x` of row `y` of slice `z`. Traps if an index is out of range.
    CUSTODY_HOST_DEVICE T& operator()(size_t x, size_t y, size_t z = 0) const noexcept {
        return row(y, z)[x];
    }

private:
    CUSTODY_HOST_DEVICE T* get_address(size_t x, size_t y, size_t z) const noexcept {
        char* const start = const_cast<char*>(reinterpret_cast<const char*>(data_));
        return reinterpret_cast<T*>(start + y * row_pitch_ + z * slice_pitch_) + x;
    }

    T* data_ = nullptr;
    size_t width_ = 0;
    size_t height_ = 0;
    size_t depth_ = 0;
    size_t row_pitch_ = 0;
    size_t slice_pitch_ = 0;
};

}  // namespace custody
