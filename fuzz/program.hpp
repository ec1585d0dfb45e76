#pragma once

#include "fuzzing.hpp"

#include <custody/custody.hpp>

namespace custody::fuzz {

/// Cache limits that are small enough for a program to reach.
inline constexpr tuning small_cache_tuning{.device_cache_bytes = 200, .pinned_cache_bytes = 200};

/// Opens a context other than the primary context of device 0.
using peer_opener = std::function<result<context>()>;

/// Decodes a sequence of operations on the public API from `input`, and runs it. Aborts if a value differs
/// from execution in program order, or if an error is caused by neither an injected fault nor an invalid
/// call. Returns a digest of all observed values and error codes, which does not depend on timing.
std::uint64_t run_program(const driver& cuda, const peer_opener& open_peer, input_reader& input);

}  // namespace custody::fuzz
