#pragma once

// Includes all of custody's device-side API, for kernels that are compiled with nvcc or NVRTC. Requires
// C++17. `custody::compile` finds these headers without an include path.

#include <custody/device/shared.hpp>
#include <custody/device/span.hpp>
#include <custody/device/texture_object.hpp>
#include <custody/device/thread.hpp>
