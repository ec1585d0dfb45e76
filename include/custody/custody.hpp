#pragma once

/// @file
/// Includes the whole host API, except the headers that need another library's headers: dlpack.hpp,
/// mdspan.hpp and nvrtc_table.hpp.

#include <custody/architecture.hpp>
#include <custody/buffer.hpp>
#include <custody/bundle.hpp>
#include <custody/compile.hpp>
#include <custody/context.hpp>
#include <custody/device.hpp>
#include <custody/driver.hpp>
#include <custody/event.hpp>
#include <custody/extent.hpp>
#include <custody/graph.hpp>
#include <custody/image.hpp>
#include <custody/kernel.hpp>
#include <custody/launch_config.hpp>
#include <custody/link_options.hpp>
#include <custody/linker.hpp>
#include <custody/managed.hpp>
#include <custody/module.hpp>
#include <custody/pinned.hpp>
#include <custody/pitched.hpp>
#include <custody/pointer.hpp>
#include <custody/pool.hpp>
#include <custody/result.hpp>
#include <custody/stream.hpp>
#include <custody/texture.hpp>
#include <custody/tuning.hpp>
#include <custody/unsafe.hpp>
#include <custody/uses.hpp>
#include <custody/value_operation.hpp>
#include <custody/view.hpp>
