#include "ptx/execution/shared_memory.hpp"

#include "common/string_format.hpp"

#include <algorithm>
#include <cstring>

namespace custody::mock::ptx {

void shared_memory::configure(const bytecode& code, u32 dynamic_size) {
    arrays_ = code.shared_arrays;
    if (dynamic_size != 0) arrays_.push_back({"(dynamic)", code.dynamic_shared_offset, dynamic_size});
    const std::size_t new_size =
        arrays_.empty() ? 0 : arrays_.back().offset + std::size_t{arrays_.back().size} + tail_padding;
    // An object serves only one kernel, so an unchanged size implies an unchanged layout.
    if (new_size == bytes_.size()) return;
    bytes_.resize(new_size);
    is_in_array_.assign(new_size, 0);
    for (const shared_array& array : arrays_) std::memset(is_in_array_.data() + array.offset, 1, array.size);
}

void shared_memory::reset_contents() {
    for (const shared_array& array : arrays_)
        std::memset(bytes_.data() + array.offset, array.is_driver_reserved() ? 0 : 0xcd, array.size);
}

std::string shared_memory::format_range(u64 address, u32 byte_count) const {
    if (arrays_.empty())
        return concatenate(byte_count, " bytes at offset ", address,
                           " of shared memory, whose size is 0 bytes");
    const auto get_relative_offset = [&](const shared_array& array) {
        return s64{static_cast<s32>(address)} - array.offset;
    };
    const auto get_distance = [&](const shared_array& array) {
        return std::max(-get_relative_offset(array), get_relative_offset(array) - array.size);
    };
    const shared_array& nearest = *std::ranges::min_element(arrays_, {}, get_distance);
    return concatenate(byte_count, " bytes at offset ", get_relative_offset(nearest), " of shared array ",
                       demangle_symbol(nearest.name), ", whose size is ", nearest.size, " bytes");
}

}  // namespace custody::mock::ptx
