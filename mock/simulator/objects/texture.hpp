#pragma once

#include "ptx/execution/memory.hpp"
#include "simulator/memory/allocation.hpp"

namespace custody::mock {

/// The object behind a `CUtexObject` or a `CUsurfObject`.
struct simulated_texture : race_checked_object {
    /// The view that the interpreter samples.
    ptx::texture_descriptor descriptor;
    CUDA_RESOURCE_DESC resource{};
    allocation_ptr storage;
    /// If not null, names the feature that prevents a simulated kernel from using this object.
    const char* unmodeled_feature = nullptr;
};

}  // namespace custody::mock
