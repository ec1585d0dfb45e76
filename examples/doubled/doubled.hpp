#pragma once

#include <custody/custody.hpp>

/// Multiplies `values` by 2 on the device, with this kernel from scale.ptx:
/// `__global__ void scale(float* data, float factor, std::size_t count)`
inline custody::result<std::vector<float>> doubled(const custody::driver& cuda,
                                                   std::span<const float> values) {
    CUSTODY_TRY_ASSIGN(auto context, custody::context::primary(cuda, 0));
    CUSTODY_TRY_ASSIGN(auto stream, context.make_stream());
    CUSTODY_TRY_ASSIGN(auto image, custody::image::read_file("scale.ptx"));
    CUSTODY_TRY_ASSIGN(auto code, context.load(image));
    CUSTODY_TRY_ASSIGN(auto scale, code.kernel<void(float*, float, std::size_t)>("scale"));
    CUSTODY_TRY_ASSIGN(auto data, stream.upload(values));  // custody::buffer<float>
    CUSTODY_TRY(stream.launch(scale, custody::cover(data.size(), 256), data, 2.0f, data.size()));
    return stream.download(data);
}
