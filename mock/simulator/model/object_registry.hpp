#pragma once

#include "simulator/core/handle_table.hpp"
#include "simulator/memory/memory_pool.hpp"
#include "simulator/objects/array.hpp"
#include "simulator/objects/context.hpp"
#include "simulator/objects/graph.hpp"
#include "simulator/objects/link.hpp"
#include "simulator/objects/stream.hpp"
#include "simulator/objects/texture.hpp"

namespace custody::mock {

/// The live driver objects other than allocations, with one handle table for each type.
class object_registry {
public:
    object_registry(const call_tracker& calls, finding_log& findings)
        : contexts(calls, findings, "context", 1, CUDA_ERROR_INVALID_CONTEXT),
          streams(calls, findings, "stream", 2),
          events(calls, findings, "event", 3),
          pools(calls, findings, "pool", 4, CUDA_ERROR_INVALID_VALUE),
          modules(calls, findings, "module", 5),
          kernels(calls, findings, "kernel", 6),
          links(calls, findings, "link", 7),
          arrays(calls, findings, "array", 8),
          textures(calls, findings, "texture", 9, CUDA_ERROR_INVALID_VALUE),
          surfaces(calls, findings, "surface", 10, CUDA_ERROR_INVALID_VALUE),
          graphs(calls, findings, "graph", 11, CUDA_ERROR_INVALID_VALUE),
          nodes(calls, findings, "node", 12, CUDA_ERROR_INVALID_VALUE),
          executable_graphs(calls, findings, "executable graph", 13, CUDA_ERROR_INVALID_VALUE) {}

    /// Returns a new id for a context, a capture or a graph node.
    std::uint64_t generate_id() noexcept { return ++last_id_; }

    handle_table<CUcontext, simulated_context> contexts;
    handle_table<CUstream, simulated_stream> streams;
    handle_table<CUevent, simulated_event> events;
    handle_table<CUmemoryPool, simulated_pool> pools;
    handle_table<CUmodule, simulated_module> modules;
    handle_table<CUfunction, simulated_kernel> kernels;
    handle_table<CUlinkState, simulated_link> links;
    handle_table<CUarray, simulated_array> arrays;
    handle_table<CUtexObject, simulated_texture> textures;
    handle_table<CUsurfObject, simulated_texture> surfaces;
    handle_table<CUgraph, simulated_graph> graphs;
    handle_table<CUgraphNode, simulated_node> nodes;
    handle_table<CUgraphExec, simulated_executable_graph> executable_graphs;
    /// The default streams, keyed by context id and thread id. The legacy stream has thread id 0.
    std::map<std::pair<unsigned long long, std::uint64_t>, stream_ptr> default_streams;

private:
    std::uint64_t last_id_ = 0;
};

}  // namespace custody::mock
