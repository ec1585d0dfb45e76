#pragma once

#include "ptx/execution/bytecode.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace custody::mock::ptx {

/// The storage and bounds of one block's shared memory. An address is a byte offset into that storage.
///
/// `bytecode_builder` leaves a gap after each array, so that an access that overruns one is out of bounds.
class shared_memory {
public:
    /// The number of bytes after the last array. A warp-wide copy can include its inactive lanes without
    /// leaving the storage.
    static constexpr std::size_t tail_padding = warp_size * sizeof(u32);

    /// Allocates the static arrays of `code`, and `dynamic_size` bytes of dynamic shared memory.
    void configure(const bytecode& code, u32 dynamic_size);
    /// Sets the contents for a new block: zeros in the driver's reserved memory, and a poison pattern in
    /// every other array.
    void reset_contents();

    std::byte* data() noexcept { return bytes_.data(); }
    const std::byte* data() const noexcept { return bytes_.data(); }
    /// Returns the size of the storage, including gaps and padding. It is 0 if there are no arrays.
    std::size_t size() const noexcept { return bytes_.size(); }
    /// Returns the arrays in order of increasing offset.
    const std::vector<shared_array>& get_arrays() const noexcept { return arrays_; }

    /// Returns true if the `byte_count` bytes at `address` are within an array. `byte_count` must be nonzero
    /// and smaller than a gap.
    bool is_in_bounds(u64 address, u32 byte_count) const noexcept {
        return address < bytes_.size() && byte_count <= bytes_.size() - address &&
               is_in_array_[address] != 0 && is_in_array_[address + byte_count - 1] != 0;
    }
    /// Formats an access for a finding, relative to the nearest array, such as
    /// "4 bytes at offset 16 of shared array tile, whose size is 16 bytes".
    std::string format_range(u64 address, u32 byte_count) const;

private:
    std::vector<shared_array> arrays_;
    std::vector<std::byte> bytes_;
    /// Nonzero for each element of `bytes_` that belongs to an array, so that a bounds check takes constant
    /// time.
    std::vector<u8> is_in_array_;
};

}  // namespace custody::mock::ptx
