#pragma once

#include <custody/device/span.hpp>

// Thread and block indices. All values are 64 bits wide, so they do not wrap in a grid of more than 2^32
// threads.
namespace custody {

/// An axis of a block or a grid.
enum class axis : unsigned char {
    x,  ///< The first, fastest-varying axis.
    y,  ///< The second axis.
    z,  ///< The third axis.
};

namespace detail {

/// Returns the component of `vector`, a `dim3` or `uint3`, that `dimension` selects.
template <class Vector>
__device__ size_t get_component(axis dimension, Vector vector) noexcept {
    return dimension == axis::x ? vector.x : dimension == axis::y ? vector.y : vector.z;
}

}  // namespace detail

/// Returns the calling thread's index within its block along `dimension` (`threadIdx`).
__device__ inline size_t thread_index(axis dimension = axis::x) noexcept {
    return detail::get_component(dimension, threadIdx);
}

/// Returns the index of the calling thread's block within the grid along `dimension` (`blockIdx`).
__device__ inline size_t block_index(axis dimension = axis::x) noexcept {
    return detail::get_component(dimension, blockIdx);
}

/// Returns the number of threads in a block along `dimension` (`blockDim`).
__device__ inline size_t block_size(axis dimension = axis::x) noexcept {
    return detail::get_component(dimension, blockDim);
}

/// Returns the number of blocks in the grid along `dimension` (`gridDim`).
__device__ inline size_t block_count(axis dimension = axis::x) noexcept {
    return detail::get_component(dimension, gridDim);
}

/// Returns the calling thread's index within the whole grid along `dimension`.
__device__ inline size_t global_index(axis dimension = axis::x) noexcept {
    return block_index(dimension) * block_size(dimension) + thread_index(dimension);
}

/// Returns the number of threads in the whole grid along `dimension`.
__device__ inline size_t grid_size(axis dimension = axis::x) noexcept {
    return block_count(dimension) * block_size(dimension);
}

/// Blocks until every thread of the block has reached the barrier (`__syncthreads`).
__device__ inline void block_barrier() noexcept { __syncthreads(); }

/// A range for a grid-stride loop: `for (auto i : grid_stride(count))`. Together, the threads along one axis
/// of a grid of any size visit each index below `count` exactly once.
class grid_stride {
public:
    /// An iterator that supports only what a range-based `for` loop requires.
    struct iterator {
        /// Returns the current index.
        __device__ size_t operator*() const noexcept { return index; }

        /// Advances to the calling thread's next index.
        __device__ void operator++() noexcept { index += stride; }

        /// Returns true while the current index is less than that of the end iterator `last`.
        __device__ bool operator!=(const iterator& last) const noexcept { return index < last.index; }

        size_t index;   ///< The current index.
        size_t stride;  ///< The number of threads in the grid along the axis.
    };

    /// Constructs the calling thread's part of the indices below `count`, distributed along `dimension`.
    __device__ explicit grid_stride(size_t count, axis dimension = axis::x) noexcept
        : count_(count), axis_(dimension) {}

    /// Returns an iterator whose index is the calling thread's `global_index`.
    __device__ iterator begin() const noexcept { return {global_index(axis_), grid_size(axis_)}; }

    /// Returns the end iterator, whose index is `count`.
    __device__ iterator end() const noexcept { return {count_, 0}; }

private:
    size_t count_;
    axis axis_;
};

}  // namespace custody
