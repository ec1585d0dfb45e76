#pragma once

#include <cstddef>
#include <span>

namespace custody::mock {

/// The host memory that holds the bytes of a simulated allocation. A large store commits pages only when they
/// are accessed.
class backing_store {
public:
    static constexpr std::size_t alignment = 512;

    /// Allocates `size` bytes. Fails the call with `CUDA_ERROR_OUT_OF_MEMORY` if they cannot be mapped.
    explicit backing_store(std::size_t size);
    /// Refers to memory that the program continues to own.
    explicit backing_store(std::span<std::byte> borrowed_bytes) noexcept
        : size_(borrowed_bytes.size()), bytes_(borrowed_bytes.data()), is_owned_(false) {}
    backing_store(const backing_store&) = delete;
    backing_store& operator=(const backing_store&) = delete;
    ~backing_store();

    std::byte* data() const noexcept { return bytes_; }
    /// Returns true if pages are committed on demand, and read as zero until they are written.
    bool is_demand_paged() const noexcept { return is_owned_ && size_ >= min_demand_paged_size; }
    void fill_with_zero(std::size_t offset, std::size_t byte_count) const noexcept;

private:
    static constexpr std::size_t min_demand_paged_size = std::size_t{1} << 20;

    std::size_t size_;
    std::byte* bytes_;
    bool is_owned_ = true;
};

}  // namespace custody::mock
