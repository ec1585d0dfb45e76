#pragma once

#include "support/fixtures.hpp"

#include <cuda.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace custody::testing {

/// Selects a texture object over an array, pitched memory or linear memory, or a surface object over an
/// array.
enum class texture_resource : std::uint8_t { array, pitched, linear, surface };

/// The parameters from which a texture or surface object and its storage are created.
struct texture_config {
    texture_resource resource = texture_resource::array;
    /// The width, height and depth in texels. An unused dimension is 0.
    std::array<std::size_t, 3> extent{};
    CUarray_format format = CU_AD_FORMAT_FLOAT;
    unsigned channel_count = 1;
    CUDA_TEXTURE_DESC sampling{};

    /// Returns the total number of rows in all slices.
    std::size_t get_row_count() const noexcept;
    /// Returns the size of one row in bytes, without padding.
    std::size_t get_row_bytes() const noexcept;
};

/// Owns a texture or surface object and its storage, which it creates with raw driver calls. It keeps the
/// fixture's context current during its lifetime, and copies on the fixture's stream.
class raw_texture {
public:
    /// Creates the object with uninitialized texels. `fixture` must outlive it.
    raw_texture(const context_fixture& fixture, const texture_config& config);
    raw_texture(const raw_texture&) = delete;
    raw_texture& operator=(const raw_texture&) = delete;
    ~raw_texture();

    /// Returns the `CUtexObject` or `CUsurfObject`.
    unsigned long long get_handle() const noexcept { return handle_; }

    /// Copies `texels`, whose rows have no padding, to the storage, and waits for the copy.
    void write_texels(std::span<const std::byte> texels) const;
    /// Fills the storage with the floats 0, 1, 2 and so on. The format must be `CU_AD_FORMAT_FLOAT`.
    void write_ascending_floats() const;
    /// Waits for the stream, and returns the texels. The storage must be an array.
    std::vector<std::byte> read_texels() const;

private:
    static constexpr std::size_t alignment = 512;

    std::size_t get_pitch() const noexcept;
    CUDA_RESOURCE_DESC create_array();
    CUDA_RESOURCE_DESC allocate_buffer();
    /// Sets the extent in `copy` to that of the texture, enqueues the copy and waits for it.
    void copy_and_synchronize(CUDA_MEMCPY3D copy) const;

    const context_fixture& fixture_;
    const driver_table& table_;
    texture_config config_;
    CUarray array_ = nullptr;
    buffer<std::byte> buffer_;
    /// The first address in `buffer_` that is a multiple of `alignment`.
    CUdeviceptr aligned_address_ = 0;
    unsigned long long handle_ = 0;
};

/// Compiles kernels that access one texture or surface, and provides their output buffer.
struct texture_kernel_fixture : context_fixture {
    using context_fixture::context_fixture;

    /// Compiles a kernel whose `body` can use the texture or surface object `handle`, `float* out`, and the
    /// thread indices `x` and `y`.
    kernel<void(unsigned long long, float*)> compile_kernel(const std::string& body,
                                                            const compile_options& options = {}) const;

    buffer<float> output = require_value(stream.allocate<float>(6));
};

}  // namespace custody::testing
