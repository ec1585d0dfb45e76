#include "interpreter/instructions/texture_cases.hpp"

#include <cstring>
#include <map>
#include <sstream>

namespace custody::testing {
namespace {

/// Reads an enumerator that is stored as its numeric value.
template <class Enum>
Enum read_enum(std::istream& fields) {
    unsigned value = 0;
    fields >> value;
    return static_cast<Enum>(value);
}

/// Reads a name, and returns its entry in `values_by_name`.
template <class Value>
Value read_named_value(std::istream& fields, const std::map<std::string, Value>& values_by_name) {
    std::string name;
    fields >> name;
    return values_by_name.at(name);
}

texture_config read_texture_config(std::istream& fields) {
    texture_config config;
    config.resource = read_named_value<texture_resource>(fields, {{"array", texture_resource::array},
                                                                  {"pitched", texture_resource::pitched},
                                                                  {"linear", texture_resource::linear},
                                                                  {"surface", texture_resource::surface}});
    fields >> config.extent[0] >> config.extent[1] >> config.extent[2];
    config.format = read_named_value<CUarray_format>(fields, {{"u8", CU_AD_FORMAT_UNSIGNED_INT8},
                                                              {"s8", CU_AD_FORMAT_SIGNED_INT8},
                                                              {"u16", CU_AD_FORMAT_UNSIGNED_INT16},
                                                              {"s16", CU_AD_FORMAT_SIGNED_INT16},
                                                              {"u32", CU_AD_FORMAT_UNSIGNED_INT32},
                                                              {"s32", CU_AD_FORMAT_SIGNED_INT32},
                                                              {"f16", CU_AD_FORMAT_HALF},
                                                              {"f32", CU_AD_FORMAT_FLOAT}});
    fields >> config.channel_count;
    for (CUaddress_mode& mode : config.sampling.addressMode) mode = read_enum<CUaddress_mode>(fields);
    config.sampling.filterMode = read_enum<CUfilter_mode>(fields);
    fields >> config.sampling.flags;
    return config;
}

/// Fills `destination` with the bytes of `inputs` that start at `offset`.
template <class T>
void copy_input_bytes(const std::string& inputs, std::size_t offset, std::span<T> destination) {
    REQUIRE(offset + destination.size_bytes() <= inputs.size());
    std::memcpy(destination.data(), &inputs[offset], destination.size_bytes());
}

texture_case parse_texture_case(const std::string& line, const std::string& inputs) {
    std::istringstream fields{line};
    texture_case test_case;
    test_case.line = line;
    fields >> std::hex >> test_case.expected_hash >> std::dec;
    test_case.config = read_texture_config(fields);
    std::size_t border_offset = 0, texel_offset = 0, coordinate_offset = 0, sample_count = 0;
    fields >> border_offset >> texel_offset >> coordinate_offset >> sample_count;
    REQUIRE(std::getline(fields >> std::ws, test_case.instruction));
    test_case.texels.resize(test_case.config.get_row_count() * test_case.config.get_row_bytes());
    test_case.coordinates.resize(3 * sample_count);
    copy_input_bytes<float>(inputs, border_offset, test_case.config.sampling.borderColor);
    copy_input_bytes<std::byte>(inputs, texel_offset, test_case.texels);
    copy_input_bytes<std::uint32_t>(inputs, coordinate_offset, test_case.coordinates);
    return test_case;
}

}  // namespace

std::string texture_case::generate_ptx() const {
    const char* const data_initialization =
        is_store() ? "mov.b64 d0, 0xb0b0c0d0a0b0c0d0; mov.b64 d1, 0xd0b0c0d0c0b0c0d0;"
                   : "mov.b64 d0, 0; mov.b64 d1, 0;";
    const auto has_operand = [&](const char* prefix) {
        return instruction.find(prefix) != std::string::npos;
    };
    // Moves 16-bit or 64-bit data to r0 to r3, which the kernel stores.
    const char* const result_conversion =
        has_operand("{h0") ? "cvt.u32.u16 r0, h0; cvt.u32.u16 r1, h1; cvt.u32.u16 r2, h2; cvt.u32.u16 r3, h3;"
        : has_operand("{d0") ? "mov.b64 {r0, r1}, d0; mov.b64 {r2, r3}, d1;"
                             : "";
    return std::string{R"(.version 8.0
.target sm_75
.address_size 64
.visible .entry run(.param .u64 handle, .param .u64 coordinates, .param .u64 results) {
    .reg .b64 t, input, output, d0, d1;
    .reg .b32 x, y, z, r0, r1, r2, r3, i;
    .reg .b16 h0, h1, h2, h3;
    ld.param.u64 t, [handle];
    ld.param.u64 input, [coordinates];
    ld.param.u64 output, [results];
    mov.u32 i, %tid.x;
    mad.wide.u32 input, i, 12, input;
    mad.wide.u32 output, i, 16, output;
    ld.global.b32 x, [input];
    ld.global.b32 y, [input + 4];
    ld.global.b32 z, [input + 8];
    )"} + data_initialization +
           R"(
    mov.b64 {r0, r1}, d0;
    mov.b64 {r2, r3}, d1;
    cvt.u16.u32 h0, r0; cvt.u16.u32 h1, r1; cvt.u16.u32 h2, r2; cvt.u16.u32 h3, r3;
    )" + instruction +
           result_conversion + R"(
    st.global.v4.b32 [output], {r0, r1, r2, r3};
})";
}

std::vector<texture_case> read_texture_cases() {
    const std::string inputs = read_text(get_data_path("texture_inputs.bin"));
    std::istringstream lines{read_text(get_data_path("texture_results.txt"))};
    std::vector<texture_case> cases;
    for (std::string line; std::getline(lines, line);) {
        if (!line.starts_with('#')) cases.push_back(parse_texture_case(line, inputs));
    }
    return cases;
}

}  // namespace custody::testing
