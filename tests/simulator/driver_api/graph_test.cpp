#include "simulator/driver_api_fixture.hpp"

namespace custody::testing::raw {
namespace {

struct graph_fault_pair_fixture : fault_pair_fixture {
    CUgraphNode add_fill_node(CUgraph parent, unsigned value,
                              const std::vector<CUgraphNode>& dependencies = {}) const {
        const CUDA_MEMSET_NODE_PARAMS parameters{device_data, 0, value, 4, 1, 1};
        return create_object(call::graph_add_memset_node, parent, dependencies.data(), dependencies.size(),
                             &parameters, context);
    }
    void add_kernel_node(CUfunction kernel, CUdeviceptr argument) const {
        void* arguments[] = {&argument};
        const CUDA_KERNEL_NODE_PARAMS parameters{kernel, 1, 1,         1,       1,       1,
                                                 1,      0, arguments, nullptr, nullptr, nullptr};
        create_object(call::graph_add_kernel_node, graph, nullptr, 0, &parameters);
    }
    CUgraphExec instantiate_graph() const { return create_object(call::graph_instantiate, graph, 0); }

    CUgraph graph = create_object(call::graph_create, 0);
};

/// Adds two nodes that write 1 and then 2 to the same word. Only the corrected program has an edge between
/// them.
struct conflicting_nodes_fixture : graph_fault_pair_fixture {
    /// Launches the graph and returns the final value of the word.
    unsigned run_conflicting_nodes(bool use_child_graph) const {
        CUgraphNode first_node = add_fill_node(graph, 1);
        const auto dependencies = inject_fault ? std::vector<CUgraphNode>{} : std::vector{first_node};
        if (use_child_graph) {
            CUgraph child = create_object(call::graph_create, 0);
            add_fill_node(child, 2);
            create_object(call::graph_add_child_graph_node, graph, dependencies.data(), dependencies.size(),
                          child);
            require_call(call::graph_destroy, child);
        } else {
            add_fill_node(graph, 2, dependencies);
        }
        require_call(call::graph_launch, instantiate_graph(), first_stream);
        return read_word(device_data, first_stream);
    }
};

/// Starts a capture that allocates `scratch`. The faulty program then frees it in the same capture.
struct captured_free_fixture : fault_pair_fixture {
    captured_free_fixture() {
        require_call(call::stream_begin_capture, first_stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
        scratch = create_object(call::mem_alloc_from_pool_async, 4, pool, first_stream);
        if (inject_fault) require_call(call::mem_free_async, scratch, first_stream);
    }

    CUdeviceptr scratch = 0;
};

}  // namespace

TEST_CASE_METHOD(conflicting_nodes_fixture,
                 "cuGraphLaunch reports a race between nodes with no path between them",
                 "[simulator][graph]") {
    run_conflicting_nodes(GENERATE(false, true));
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::race));
}

TEST_CASE_METHOD(conflicting_nodes_fixture, "cuGraphLaunch runs unordered nodes in reverse creation order",
                 "[simulator][graph]") {
    const unsigned final_value = run_conflicting_nodes(GENERATE(false, true));
    // Under schedule::random, which the finding names, unordered nodes may run in either order.
    if (!inject_fault || get_first_finding_text() != contains_substring{"random"})
        CHECK(final_value == (inject_fault ? 1 : 2));
}

TEST_CASE_METHOD(graph_fault_pair_fixture,
                 "cuGraphLaunch serializes launches only of the same executable graph",
                 "[simulator][graph]") {
    add_fill_node(graph, 1);
    CUgraphExec executable = instantiate_graph();
    require_call(call::graph_launch, executable, first_stream);
    require_call(call::graph_launch, inject_fault ? instantiate_graph() : executable, second_stream);
    require_call(call::graph_exec_destroy, executable);
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::race));
}

TEST_CASE_METHOD(graph_fault_pair_fixture,
                 "cuGraphLaunch reports a released object even if its address is reused",
                 "[simulator][graph][lifetime]") {
    const auto reallocate_if_faulty = [&] {
        if (!inject_fault) return;
        require_call(call::mem_free, device_data);
        REQUIRE(allocate_device_memory(16) == device_data);
    };
    SECTION("memory of a fill node") {
        add_fill_node(graph, 1);
        reallocate_if_faulty();
    }
    SECTION("memory of a kernel node") {
        add_kernel_node(compile_kernel(store_42_ptx), device_data);
        reallocate_if_faulty();
    }
    SECTION("module of a kernel node") {
        add_kernel_node(compile_kernel(store_42_ptx), device_data);
        if (inject_fault) require_call(call::module_unload, last_module);
    }
    static_cast<void>(cuda(call::graph_launch, instantiate_graph(), first_stream));
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::use_after_free));
}

TEST_CASE_METHOD(graph_fault_pair_fixture, "cuGraphExecUpdate requires the same topology",
                 "[simulator][graph]") {
    add_fill_node(graph, 1);
    CUgraphExec executable = instantiate_graph();
    CUgraph replacement = create_object(call::graph_create, 0);
    CUgraphNode node = add_fill_node(replacement, 2);
    if (inject_fault) add_fill_node(replacement, 3, {node});
    CUgraphExecUpdateResultInfo info{};
    CHECK(cuda(call::graph_exec_update, executable, replacement, &info) ==
          (inject_fault ? CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE : CUDA_SUCCESS));
    require_call(call::graph_launch, executable, first_stream);
    CHECK(read_word(device_data, first_stream) == (inject_fault ? 1 : 2));
}

TEST_CASE_METHOD(graph_fault_pair_fixture, "cuGraphExecUpdate does not affect a queued launch",
                 "[simulator][graph]") {
    add_fill_node(graph, 1);
    CUgraphExec executable = instantiate_graph();
    CUgraph replacement = create_object(call::graph_create, 0);
    CUgraphNode node = add_fill_node(replacement, 2);
    if (inject_fault) add_fill_node(replacement, 3, {node});
    require_call(call::graph_launch, executable, first_stream);
    CUgraphExecUpdateResultInfo info{};
    REQUIRE((cuda(call::graph_exec_update, executable, replacement, &info) == CUDA_SUCCESS) != inject_fault);
    CHECK(read_word(device_data, first_stream) == 1);
}

TEST_CASE_METHOD(fault_pair_fixture,
                 "cuStreamEndCapture preserves the ordering of the captured streams and events",
                 "[simulator][graph]") {
    CUgraph graph = nullptr;
    require_call(call::stream_begin_capture, first_stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    if (!inject_fault) fill_bytes(device_data, 4, first_stream, 1);
    order_streams(first_stream, second_stream);
    if (inject_fault) fill_bytes(device_data, 4, first_stream, 1);
    fill_bytes(device_data, 4, second_stream, 2);
    order_streams(second_stream, first_stream);
    require_call(call::stream_end_capture, first_stream, &graph);
    CHECK(read_word(device_data, first_stream) == 0);
    require_call(call::graph_launch, create_object(call::graph_instantiate, graph, 0), first_stream);
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::race));
}

TEST_CASE_METHOD(driver_api_fixture, "cuGraphLaunch repeats a captured allocation and free without a leak",
                 "[simulator][graph][pool]") {
    CUgraph graph = nullptr;
    const std::size_t initial_leak_count = gpu.findings().size();
    require_call(call::stream_begin_capture, first_stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    const CUdeviceptr scratch = create_object(call::mem_alloc_from_pool_async, 4, pool, first_stream);
    fill_bytes(scratch, 4, first_stream, 1);
    require_call(call::memcpy_dtod_async, device_data, scratch, 4U, first_stream);
    require_call(call::mem_free_async, scratch, first_stream);
    require_call(call::stream_end_capture, first_stream, &graph);
    CUgraphExec executable = create_object(call::graph_instantiate, graph, 0);
    require_call(call::graph_destroy, graph);
    for (int index = 0; index < 3; ++index) require_call(call::graph_launch, executable, first_stream);
    require_call(call::graph_exec_destroy, executable);
    CHECK(read_word(device_data, first_stream) == 0x01010101);
    CHECK(gpu.findings().size() == initial_leak_count);
}

TEST_CASE_METHOD(captured_free_fixture, "cuMemsetD8Async reports memory that the same capture has freed",
                 "[simulator][graph][pool]") {
    CHECK(cuda(call::memset_d8_async, scratch, 0, 4, first_stream) == CUDA_SUCCESS);
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::use_after_free));
}

TEST_CASE_METHOD(captured_free_fixture, "cuMemFreeAsync reports a double free within a capture",
                 "[simulator][graph][pool]") {
    CHECK(cuda(call::mem_free_async, scratch, first_stream) ==
          (inject_fault ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS));
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::double_free));
}

}  // namespace custody::testing::raw
