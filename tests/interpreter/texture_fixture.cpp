#include "interpreter/texture_fixture.hpp"

#include <algorithm>
#include <numeric>

namespace custody::testing {

std::size_t texture_config::get_row_count() const noexcept {
    return std::max<std::size_t>(extent[1], 1) * std::max<std::size_t>(extent[2], 1);
}

std::size_t texture_config::get_row_bytes() const noexcept {
    const bool is_8_bit = format == CU_AD_FORMAT_UNSIGNED_INT8 || format == CU_AD_FORMAT_SIGNED_INT8;
    const bool is_16_bit = format == CU_AD_FORMAT_UNSIGNED_INT16 || format == CU_AD_FORMAT_SIGNED_INT16 ||
                           format == CU_AD_FORMAT_HALF;
    return extent[0] * channel_count * (is_8_bit ? 1 : is_16_bit ? 2 : 4);
}

raw_texture::raw_texture(const context_fixture& fixture, const texture_config& config)
    : fixture_(fixture), table_(fixture.cuda.unsafe_table()), config_(config) {
    require_value(check(table_(call::ctx_push_current, fixture.context.unsafe_handle())));
    const bool is_surface = config.resource == texture_resource::surface;
    const bool is_array = is_surface || config.resource == texture_resource::array;
    const CUDA_RESOURCE_DESC storage = is_array ? create_array() : allocate_buffer();
    require_value(
        check(is_surface ? table_(call::surf_object_create, &handle_, &storage)
                         : table_(call::tex_object_create, &handle_, &storage, &config.sampling, nullptr)));
}

raw_texture::~raw_texture() {
    // These calls fail after a kernel has faulted. The objects are then released with the context.
    table_(call::stream_synchronize, fixture_.stream.unsafe_handle());
    config_.resource == texture_resource::surface ? table_(call::surf_object_destroy, handle_)
                                                  : table_(call::tex_object_destroy, handle_);
    if (array_ != nullptr) table_(call::array_destroy, array_);
    CUcontext popped_context = nullptr;
    table_(call::ctx_pop_current, &popped_context);
}

void raw_texture::write_texels(std::span<const std::byte> texels) const {
    CUDA_MEMCPY3D copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = texels.data();
    copy.dstMemoryType = array_ != nullptr ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE;
    copy.dstArray = array_;
    copy.dstDevice = aligned_address_;
    copy.dstPitch = get_pitch();
    copy_and_synchronize(copy);
}

void raw_texture::write_ascending_floats() const {
    std::vector<float> values(config_.get_row_count() * config_.get_row_bytes() / sizeof(float));
    std::iota(values.begin(), values.end(), 0.0F);
    write_texels(std::as_bytes(std::span{values}));
}

std::vector<std::byte> raw_texture::read_texels() const {
    std::vector<std::byte> texels(config_.get_row_count() * config_.get_row_bytes());
    CUDA_MEMCPY3D copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.srcArray = array_;
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = texels.data();
    copy.dstPitch = config_.get_row_bytes();
    copy_and_synchronize(copy);
    return texels;
}

std::size_t raw_texture::get_pitch() const noexcept {
    return (config_.get_row_bytes() / alignment + 1) * alignment;
}

CUDA_RESOURCE_DESC raw_texture::create_array() {
    const auto [width, height, depth] = config_.extent;
    const unsigned flags = config_.resource == texture_resource::surface ? CUDA_ARRAY3D_SURFACE_LDST : 0;
    const CUDA_ARRAY3D_DESCRIPTOR descriptor{width, height, depth, config_.format, config_.channel_count,
                                             flags};
    require_value(check(table_(call::array_create, &array_, &descriptor)));
    return {CU_RESOURCE_TYPE_ARRAY, {.array = {array_}}, 0};
}

CUDA_RESOURCE_DESC raw_texture::allocate_buffer() {
    buffer_ = require_value(
        fixture_.stream.allocate_uninitialized<std::byte>(config_.get_row_count() * get_pitch() + alignment));
    aligned_address_ = (buffer_.unsafe_handle() + alignment - 1) / alignment * alignment;
    if (config_.resource == texture_resource::linear)
        return {
            CU_RESOURCE_TYPE_LINEAR,
            {.linear = {aligned_address_, config_.format, config_.channel_count, config_.get_row_bytes()}},
            0};
    return {CU_RESOURCE_TYPE_PITCH2D,
            {.pitch2D = {aligned_address_, config_.format, config_.channel_count, config_.extent[0],
                         config_.extent[1], get_pitch()}},
            0};
}

void raw_texture::copy_and_synchronize(CUDA_MEMCPY3D copy) const {
    copy.srcPitch = copy.WidthInBytes = config_.get_row_bytes();
    copy.srcHeight = copy.dstHeight = copy.Height = std::max<std::size_t>(config_.extent[1], 1);
    copy.Depth = config_.get_row_count() / copy.Height;
    require_value(check(table_(call::memcpy_3d_async, &copy, fixture_.stream.unsafe_handle())));
    require_value(check(table_(call::stream_synchronize, fixture_.stream.unsafe_handle())));
}

kernel<void(unsigned long long, float*)> texture_kernel_fixture::compile_kernel(
    const std::string& body, const compile_options& options) const {
    const std::string prologue = R"(
        __global__ void run(unsigned long long handle, float* out) {
            const int x = threadIdx.x, y = threadIdx.y;)";
    return require_value(
        compile_and_load(prologue + body + '}', options).kernel<void(unsigned long long, float*)>("run"));
}

}  // namespace custody::testing
