#pragma once

#include <array>
#include <cstddef>
#include <optional>

// The values that an NVIDIA H200 reports with driver 580.
namespace custody::mock::h200 {

/// The device attributes, indexed by `CUdevice_attribute`. Index 0 is not an attribute.
inline constexpr std::array attributes{
    0,         1024,       1024,    1024,    64,    2147483647, 65535,   65535,  49152,    65536,
    32,        2147483647, 65536,   1980000, 512,   1,          132,     0,      0,        1,
    0,         131072,     131072,  65536,   16384, 16384,      16384,   32768,  32768,    2048,
    512,       1,          1,       0,       6,     0,          3201000, 6016,   62914560, 2048,
    3,         1,          32768,   2048,    1,     32768,      32768,   8192,   8192,     32768,
    0,         32,         32768,   32768,   2046,  32768,      131072,  65536,  16384,    16384,
    16384,     32768,      2048,    32768,   32768, 2048,       32768,   32768,  2046,     268435456,
    131072,    65000,      2097120, 32768,   32768, 9,          0,       32768,  1,        1,
    1,         233472,     65536,   1,       0,     0,          0,       2,      0,        1,
    1,         1,          0,       0,       0,     1,          1,       232448, 0,        1,
    0,         0,          1,       1,       0,     0,          32,      1,      39321600, 134217728,
    1,         1024,       1,       1,       1,     1,          1,       1,      100,      9,
    1,         1,          1,       1,       1,     1,          4,       1,      1,        1,
    0,         -1,         0,       0,       0,     0,          0,       0,      0,        590680286,
    415174878, 1,          1,       0,       1,     1,          0,       0};

/// Context limits, indexed by `CUlimit`. An empty entry is an unsupported limit.
using limit_table = std::array<std::optional<std::size_t>, 10>;
inline constexpr limit_table default_limits{1024,     8650752, 8388608, std::nullopt, 2048, 64,
                                            11796480, 232448,  0,       std::nullopt};

/// The valid values of a limit that can be set. A value is raised to `min_value` and rounded up to a multiple
/// of `granularity`; a value above `max_value` is rejected.
struct limit_range {
    std::size_t min_value;
    std::size_t max_value;
    std::size_t granularity;
};
inline constexpr std::size_t unbounded = std::size_t{1} << 62;
inline constexpr std::array<limit_range, 7> limit_ranges{{{0, 512 << 10, 16},
                                                          {512 << 10, unbounded, 256},
                                                          {4 << 20, unbounded, 64 << 10},
                                                          {0, 0, 1},
                                                          {32, unbounded, 1},
                                                          {0, 128, 1},
                                                          {0, 39321600, 3932160}}};

inline constexpr int greatest_stream_priority = -5;

}  // namespace custody::mock::h200
