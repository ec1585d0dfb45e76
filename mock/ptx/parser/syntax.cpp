#include "ptx/parser/syntax.hpp"

#include <algorithm>

namespace custody::mock::ptx {
namespace {

struct type_description {
    std::string_view name;
    unsigned size;
};

// Indexed by `type`.
constexpr type_description type_descriptions[] = {
    {"pred", 1},  {"b8", 1},    {"b16", 2},    {"b32", 4},   {"b64", 8},  {"b128", 16},  {"u8", 1},
    {"u16", 2},   {"u32", 4},   {"u64", 8},    {"s8", 1},    {"s16", 2},  {"s32", 4},    {"s64", 8},
    {"u16x2", 4}, {"s16x2", 4}, {"f16", 2},    {"f16x2", 4}, {"bf16", 2}, {"bf16x2", 4}, {"tf32", 4},
    {"f32", 4},   {"f64", 8},   {"e4m3x2", 2}, {"e5m2x2", 2}};

}  // namespace

std::optional<type> parse_type_name(std::string_view name) noexcept {
    const auto* const match = std::ranges::find(type_descriptions, name, &type_description::name);
    if (match == std::end(type_descriptions)) return std::nullopt;
    return static_cast<type>(match - std::begin(type_descriptions));
}

unsigned get_type_size(type value_type) noexcept {
    return type_descriptions[static_cast<std::size_t>(value_type)].size;
}

}  // namespace custody::mock::ptx
