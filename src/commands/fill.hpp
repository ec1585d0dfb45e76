#pragma once

#include "commands/command_sink.hpp"

#include <custody/detail/region.hpp>

namespace custody::detail {

/// Validates and submits an operation that sets each element of `destination` to the bytes in `element`.
/// `destination` must not be in an array: `fill_on_stream` handles arrays. Does not block.
result<void> fill_region(command_sink& sink, const region& destination, std::span<const std::byte> element);

}  // namespace custody::detail
