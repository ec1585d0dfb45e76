#pragma once

#include "ptx/execution/kernel.hpp"
#include "simulator/objects/module.hpp"

#include <custody/launch_config.hpp>

#include <array>

namespace custody::mock {

/// The object behind a `CUfunction`.
struct simulated_kernel : driver_object {
    std::shared_ptr<simulated_module> parent_module;
    ptx::program::definition<ptx::function> code;
    std::string symbol;
    std::string demangled_name;
    bool is_loaded = false;
    /// The interpreter's bytecode. It is null until the first launch.
    std::unique_ptr<ptx::kernel> decoded;
    /// The block size limit that the PTX or the JIT options declare.
    unsigned declared_max_threads = 0;
    /// `declared_max_threads`, reduced to the number of threads that the register file can hold.
    unsigned max_threads = 0;
    unsigned register_count = 0;
    std::size_t static_shared_bytes = 0;
    std::size_t max_dynamic_shared_bytes = 0;
    int preferred_carveout = -1;
    unsigned cluster_policy = 0;
    bool allows_large_clusters = false;
    std::array<unsigned, 3> required_cluster{};
};

/// One launch of a kernel, with a copy of its arguments.
struct kernel_call {
    std::shared_ptr<simulated_kernel> kernel;
    launch_config config{1, 1};
    std::vector<std::byte> arguments;
};

}  // namespace custody::mock
