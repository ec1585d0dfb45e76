#pragma once

#include "common/range_set.hpp"

#include <custody/mock/finding.hpp>

#include <array>
#include <cstddef>
#include <string>

// The interface through which a running kernel accesses the simulator's memory.
namespace custody::mock::ptx {

/// Constant memory is the `constant_window_size` bytes of global memory that start at `constant_window`.
inline constexpr std::uint64_t constant_window = std::uint64_t{0x1f03} << 32;
inline constexpr std::uint64_t constant_window_size = std::uint64_t{0xfd} << 32;

/// Thrown for an error that terminates the kernel.
struct kernel_fault {
    finding_kind kind;
    /// The sticky error that a GPU would set.
    CUresult status;
    /// A sentence without its subject, such as "reads 4 bytes at ...". The simulator prefixes the launch's
    /// name.
    std::string message;
};

/// One allocation, and the accesses that the running kernel has made to it. Ranges are offsets from `base`.
struct memory_block {
    /// The device address of the first byte.
    std::uint64_t base = 0;
    std::uint64_t size = 0;
    /// The host storage of the `size` bytes.
    std::byte* bytes = nullptr;
    /// True for constant memory, which a kernel must not write.
    bool is_constant = false;
    /// The ranges that were initialized before the launch, or null if the entire block was.
    const range_set* initialized = nullptr;
    /// The ranges that the kernel has read, and those that it has written or atomically updated.
    range_set read_ranges;
    range_set written_ranges;

    /// Returns true if the block contains all `byte_count` bytes at the device address `address`.
    bool contains(std::uint64_t address, std::uint64_t byte_count) const noexcept {
        return address - base <= size && byte_count <= size - (address - base);
    }
    /// Returns true if at least one offset in [`begin`, `end`) was written before or during the launch.
    bool is_any_initialized(std::uint64_t begin, std::uint64_t end) const {
        return initialized == nullptr || initialized->find_first_member(begin) < end ||
               written_ranges.find_first_member(begin) < end;
    }
};

/// The kind of object that a handle refers to. Each instruction accepts only one kind.
enum class texture_kind : std::uint8_t {
    linear_texture,  ///< A texture over linear memory, which supports only integer-coordinate fetches.
    texture,         ///< A texture over an array or over pitched memory.
    surface,
};

/// Describes a texture or surface object. Its texels are in global memory, even if it was created over an
/// array.
struct texture_descriptor {
    texture_kind kind = texture_kind::texture;
    /// The device address of the first texel.
    std::uint64_t address = 0;
    /// The width, height and depth in texels. An unused dimension is 0.
    std::array<std::uint64_t, 3> extent{};
    /// The distances in bytes between consecutive rows and between consecutive slices.
    std::uint64_t row_pitch = 0;
    std::uint64_t slice_pitch = 0;
    CUarray_format format = CU_AD_FORMAT_FLOAT;
    /// The number of channels in each texel: 1, 2 or 4.
    unsigned channels = 1;
    /// The address modes, filter mode, flags and border color of a texture.
    CUDA_TEXTURE_DESC sampling{};
};

/// Global memory as one launch sees it. The simulator implements this interface.
class global_memory {
public:
    global_memory() = default;
    global_memory(const global_memory&) = delete;
    global_memory& operator=(const global_memory&) = delete;
    virtual ~global_memory() = default;

    /// Returns the block that contains all `byte_count` bytes at `address`. Throws `kernel_fault` if there is
    /// none, or if the block does not permit the access.
    ///
    /// The reference must remain valid until the launch ends: the interpreter caches it, so it does not call
    /// this function for every access.
    virtual memory_block& find_block(std::uint64_t address, std::uint64_t byte_count, bool is_write) = 0;
    /// Implements device-side `malloc`. Returns the device address, or 0 if the heap is exhausted.
    virtual std::uint64_t allocate(std::uint64_t byte_count) = 0;
    /// Implements device-side `free`. Throws `kernel_fault` if `address` is neither 0 nor a live result of
    /// `allocate`.
    virtual void release(std::uint64_t address) = 0;
    /// Returns the texture or surface object that `handle` refers to. The reference must remain valid until
    /// the launch ends. Throws `kernel_fault` if `handle` is invalid.
    virtual const texture_descriptor& find_texture(std::uint64_t handle) = 0;

    /// Returns the name that findings use for `block`, such as "allocation 7". `block` is a result of
    /// `find_block`.
    virtual std::string get_block_name(const memory_block& block) const = 0;
};

}  // namespace custody::mock::ptx
