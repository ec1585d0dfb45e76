#include "interpreter/instructions/instruction_kernel.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <sstream>

namespace custody::testing {
namespace {

using u64 = std::uint64_t;

/// The bit layout of a PTX type.
struct type_layout {
    unsigned bit_count;
    /// The width of the fraction field, or 0 for an integer type.
    unsigned fraction_bit_count;
};

type_layout get_type_layout(const std::string& type) {
    static const std::map<std::string, type_layout> named_layouts{
        {"f16", {16, 10}}, {"bf16", {16, 7}},  {"f32", {32, 23}},   {"f64", {64, 52}},
        {"pred", {1, 0}},  {"count", {32, 0}}, {"f16x2", {32, 10}}, {"bf16x2", {32, 7}}};
    const auto entry = named_layouts.find(type);
    return entry != named_layouts.end() ? entry->second
                                        : type_layout{static_cast<unsigned>(std::stoi(type.substr(1))), 0};
}

/// Returns the SplitMix64 hash of `seed`.
u64 hash_splitmix64(u64 seed) {
    seed = (seed + 1) * 0x9e3779b97f4a7c15;
    seed = (seed ^ seed >> 30) * 0xbf58476d1ce4e5b9;
    seed = (seed ^ seed >> 27) * 0x94d049bb133111eb;
    return seed ^ seed >> 31;
}

/// Returns the integer edge value `index`: a power of two or an adjacent value, of either sign.
u64 get_integer_edge_value(std::size_t index) {
    constexpr std::array<unsigned, 8> exponents{0, 7, 8, 15, 16, 24, 31, 32};
    constexpr u64 sign_bit = u64{1} << 63;
    if (index >= edge_value_count - 3) return sign_bit + index - (edge_value_count - 2);
    const u64 near_power = (u64{1} << exponents[index / 6]) + index % 3 - 1;
    return index % 6 < 3 ? near_power : 0 - near_power;
}

/// Returns the bits of the floating-point edge value `index`. Odd indices select negative values.
u64 get_float_edge_value(type_layout layout, std::size_t index) {
    const u64 exponent_unit = u64{1} << layout.fraction_bit_count;
    const u64 infinity = ((u64{1} << (layout.bit_count - 1)) - 1) / exponent_unit * exponent_unit;
    const u64 one = infinity / exponent_unit / 2 * exponent_unit;
    const auto get_power_of_two = [&](u64 exponent) {
        return std::min(one + exponent * exponent_unit, infinity - exponent_unit);
    };
    const std::array<u64, edge_value_count / 2> magnitudes{0,
                                                           1,
                                                           exponent_unit / 2,
                                                           exponent_unit - 1,
                                                           exponent_unit,
                                                           exponent_unit + 1,
                                                           one - exponent_unit - 1,
                                                           one - exponent_unit,
                                                           one - 1,
                                                           one,
                                                           one + 1,
                                                           one + exponent_unit / 2,
                                                           one + exponent_unit + exponent_unit / 4,
                                                           get_power_of_two(7),
                                                           get_power_of_two(15),
                                                           get_power_of_two(16) - 1,
                                                           get_power_of_two(31),
                                                           get_power_of_two(32),
                                                           get_power_of_two(63),
                                                           get_power_of_two(64),
                                                           infinity - 1,
                                                           infinity,
                                                           infinity + 5,
                                                           infinity + exponent_unit / 2 + 9};
    return magnitudes[index / 2] | u64{index % 2} << (layout.bit_count - 1);
}

u64 generate_random_float(type_layout layout, u64 random_bits) {
    if (random_bits % 4 == 0) return hash_splitmix64(random_bits);
    // Most values are near 1, so that sums cancel. Some have few significant bits, so that results are
    // rounding ties.
    const u64 bias = (u64{1} << (layout.bit_count - layout.fraction_bit_count - 2)) - 1;
    const u64 fraction = hash_splitmix64(random_bits) >> (64 - layout.fraction_bit_count) &
                         ~u64{0} << (random_bits % 4 == 1 ? random_bits / 4 % layout.fraction_bit_count : 0);
    return (random_bits >> 63) << (layout.bit_count - 1) |
           (bias - 12 + (random_bits >> 32) % 25) << layout.fraction_bit_count | fraction;
}

/// Returns the bits of a scalar operand, or of one half of a packed operand.
u64 generate_element_bits(type_layout layout, std::size_t operand_index, std::size_t sample_index,
                          u64 random_bits) {
    const std::size_t edge_index = operand_index == 0   ? sample_index % edge_value_count
                                   : operand_index == 1 ? sample_index / edge_value_count
                                                        : random_bits % edge_value_count;
    const bool is_edge = sample_index < edge_value_count * edge_value_count;
    const u64 bits =
        layout.fraction_bit_count != 0
            ? (is_edge ? get_float_edge_value(layout, edge_index)
                       : generate_random_float(layout, random_bits))
            : (is_edge ? get_integer_edge_value(edge_index)
                       : hash_splitmix64(random_bits) >> (random_bits % 2 == 0 ? 0 : random_bits / 2 % 64));
    return bits & ~u64{0} >> (64 - layout.bit_count);
}

/// Returns the type of the untyped register that holds a value of `type`. 8-bit types use 16-bit registers.
std::string get_register_type(const std::string& type) {
    return type == "pred" ? "pred" : 'b' + std::to_string(std::max(get_type_layout(type).bit_count, 16U));
}

}  // namespace

u64 generate_operand_bits(const std::string& type, std::size_t operand_index, std::size_t sample_index) {
    const u64 random_bits = hash_splitmix64(sample_index * 4 + operand_index);
    if (type == "count") return random_bits % 16 == 0 ? random_bits >> 8 & 0xff : (random_bits >> 8) % 70;
    if (type == "pred") return random_bits & 1;
    const type_layout layout = get_type_layout(type);
    if (!type.ends_with("x2")) return generate_element_bits(layout, operand_index, sample_index, random_bits);
    return generate_element_bits({16, layout.fraction_bit_count}, operand_index, sample_index, random_bits) |
           generate_element_bits({16, layout.fraction_bit_count}, operand_index,
                                 samples_per_case - 1 - sample_index, hash_splitmix64(random_bits))
               << 16;
}

double decode_float(const std::string& type, u64 bits) {
    if (type == "f64") return std::bit_cast<double>(bits);
    if (type != "f16")
        return std::bit_cast<float>(static_cast<std::uint32_t>(type == "bf16" ? bits << 16 : bits));
    const bool is_infinity_or_nan = (bits & 0x7c00) == 0x7c00;
    const u64 float_bits =
        (bits & 0x8000) << 16 | (bits & 0x7fff) << 13 | (is_infinity_or_nan ? 0x7f800000 : 0);
    return double{std::bit_cast<float>(static_cast<std::uint32_t>(float_bits))} * 0x1p112;
}

std::string generate_instruction_ptx(std::span<const instruction_case> cases) {
    constexpr std::size_t row_bytes = samples_per_case * sizeof(u64);
    std::ostringstream ptx;
    ptx << R"(.version 8.4
        .target sm_90
        .address_size 64
        .visible .entry run(.param .u64 operands, .param .u64 results) {
        .reg .b64 in, out, offset, wide; .reg .b32 thread, block;
        ld.param.u64 in, [operands]; ld.param.u64 out, [results];
        mov.u32 thread, %tid.x; mov.u32 block, %ctaid.x; mad.lo.u32 thread, block, 256, thread;
        mul.wide.u32 offset, thread, 8; add.u64 in, in, offset; add.u64 out, out, offset;
    )";
    for (std::size_t index = 0; index < cases.size(); ++index) {
        const auto& types = cases[index].types;
        ptx << "{ .reg ." << get_register_type(types[0]) << " d;\n";
        for (std::size_t operand_index = 0; operand_index + 1 < types.size(); ++operand_index) {
            const std::string register_type = get_register_type(types[operand_index + 1]);
            const char name = "abce"[operand_index];
            const std::size_t operand_offset = (4 * index + operand_index) * row_bytes;
            ptx << ".reg ." << register_type << ' ' << name << "; ";
            if (register_type == "pred") {
                ptx << "ld.global.b64 wide, [in+" << operand_offset << "]; setp.ne.b64 " << name
                    << ", wide, 0;\n";
            } else {
                ptx << "ld.global." << register_type << ' ' << name << ", [in+" << operand_offset << "];\n";
            }
        }
        ptx << cases[index].code << ";\n";
        if (types[0] == "pred") {
            ptx << "selp.b64 wide, 1, 0, d; st.global.b64 [out+" << index * row_bytes << "], wide; }\n";
        } else {
            ptx << "st.global." << get_register_type(types[0]) << " [out+" << index * row_bytes
                << "], d; }\n";
        }
    }
    ptx << "}\n";
    return ptx.str();
}

}  // namespace custody::testing
