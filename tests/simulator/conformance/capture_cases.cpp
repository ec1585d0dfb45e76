#include "fixtures.hpp"

namespace probe {

PROBE_CASE(capture, replay) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device();
    const CUfunction store = get_kernel("store");
    REQUIRE_SUCCESS(cuMemsetD32(memory, 0, 1));
    const CUstream stream = create_capturing_stream();
    CUgraph graph;
    CUgraphExec executable;
    REQUIRE_SUCCESS(launch_store(store, memory, 42, stream));
    OBSERVE("end", cuStreamEndCapture(stream, &graph));
    OBSERVE("before_launch", read_word(memory));
    REQUIRE_SUCCESS(cuGraphInstantiate(&executable, graph, 0));
    REQUIRE_SUCCESS(cuGraphDestroy(graph));
    OBSERVE("launch", cuGraphLaunch(executable, stream));
    OBSERVE("after_launch", read_word(memory));
}

PROBE_CASE(capture, begin_and_end) {
    bind_primary_context();
    OBSERVE("begin_legacy", cuStreamBeginCapture(nullptr, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OBSERVE("end_without_begin", cuStreamEndCapture(create_stream(), get_scratch_output<CUgraph>()));
    OBSERVE_WHILE_CAPTURING("begin_twice", GLOBAL,
                            cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OBSERVE_WHILE_CAPTURING("invalid_launch", GLOBAL, launch_kernel(nullptr, {}, {}, 0, stream));
    const CUstream stream = create_capturing_stream();
    run_on_other_thread([&] {
        bind_primary_context();
        OBSERVE("end_on_other_thread", cuStreamEndCapture(stream, get_scratch_output<CUgraph>()));
    });
    OBSERVE("end", cuStreamEndCapture(stream, get_scratch_output<CUgraph>()));
}

PROBE_CASE(capture, allocation_calls) {
    bind_primary_context();
    const CUdeviceptr first = allocate_device(), second = allocate_device();
    char* const pinned = allocate_pinned();
    const CUmodule module = load_module();
    OBSERVE_WHILE_CAPTURING("alloc", GLOBAL, cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
    OBSERVE_WHILE_CAPTURING("alloc_relaxed", RELAXED, cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
    OBSERVE_WHILE_CAPTURING("free", GLOBAL, cuMemFree(first));
    OBSERVE("free_afterwards", cuMemFree(first));
    OBSERVE_WHILE_CAPTURING("free_relaxed", RELAXED, cuMemFree(second));
    OBSERVE_WHILE_CAPTURING("free_host", GLOBAL, cuMemFreeHost(pinned));
    OBSERVE_WHILE_CAPTURING("module_load", GLOBAL, try_load_module(kernels_ptx));
    OBSERVE_WHILE_CAPTURING("module_unload", GLOBAL, cuModuleUnload(module));
    OBSERVE_WHILE_CAPTURING("event_lifetime", GLOBAL, cuEventDestroy(create_event()));
    OBSERVE_WHILE_CAPTURING("stream_lifetime", GLOBAL, cuStreamDestroy(create_stream()));
}

PROBE_CASE(capture, stream_ordered_allocation) {
    bind_primary_context();
    const CUdeviceptr unpooled = allocate_device(), pooled = allocate_pooled(nullptr);
    REQUIRE_SUCCESS(cuCtxSynchronize());
    OBSERVE_WHILE_CAPTURING("alloc_and_free", GLOBAL, cuMemFreeAsync(allocate_pooled(stream), stream));
    OBSERVE_WHILE_CAPTURING("alloc_only", GLOBAL,
                            cuMemAllocAsync(get_scratch_output<CUdeviceptr>(), 16, stream));
    OBSERVE_WHILE_CAPTURING("free_earlier_pooled", GLOBAL, cuMemFreeAsync(pooled, stream));
    OBSERVE_WHILE_CAPTURING("free_unpooled", GLOBAL, cuMemFreeAsync(unpooled, stream));
}

PROBE_CASE(capture, invalidated) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device();
    const CUstream stream = create_capturing_stream();
    CUstreamCaptureStatus status;
    CUgraph graph = reinterpret_cast<CUgraph>(&status);
    OBSERVE("synchronize", cuStreamSynchronize(stream));
    REQUIRE_SUCCESS(cuStreamIsCapturing(stream, &status));
    OBSERVE("status", status);
    OBSERVE("memset", cuMemsetD8Async(memory, 0, 4, stream));
    OBSERVE("end", cuStreamEndCapture(stream, &graph));
    OBSERVE("graph_is_null", graph == nullptr);
    OBSERVE("memset_afterwards", cuMemsetD8Async(memory, 0, 4, stream));
}

PROBE_CASE(capture, free_on_other_thread) {
    bind_primary_context();
    const auto free_on_thread = [](CUdeviceptr memory, CUstreamCaptureMode thread_mode) {
        CUresult result;
        run_on_other_thread([&] {
            bind_primary_context();
            REQUIRE_SUCCESS(cuThreadExchangeStreamCaptureMode(&thread_mode));
            result = cuMemFree(memory);
        });
        return result;
    };
    const CUdeviceptr a = allocate_device(), b = allocate_device(), c = allocate_device();
    OBSERVE_WHILE_CAPTURING("global", GLOBAL, free_on_thread(a, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OBSERVE_WHILE_CAPTURING("thread_local", THREAD_LOCAL, free_on_thread(b, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OBSERVE_WHILE_CAPTURING("global_relaxed_thread", GLOBAL,
                            free_on_thread(c, CU_STREAM_CAPTURE_MODE_RELAXED));
}

PROBE_CASE(capture, synchronizing_calls) {
    bind_primary_context();
    const CUstream other = create_stream(CU_STREAM_NON_BLOCKING);
    const CUevent earlier = record_new_event(other), unrecorded = create_event();
    REQUIRE_SUCCESS(cuCtxSynchronize());
    OBSERVE_WHILE_CAPTURING("query", RELAXED, cuStreamQuery(stream));
    OBSERVE_WHILE_CAPTURING("other_query", GLOBAL, cuStreamQuery(other));
    OBSERVE_WHILE_CAPTURING("other_sync", GLOBAL, cuStreamSynchronize(other));
    OBSERVE_WHILE_CAPTURING("other_sync_local", THREAD_LOCAL, cuStreamSynchronize(other));
    OBSERVE_WHILE_CAPTURING("other_sync_relaxed", RELAXED, cuStreamSynchronize(other));
    OBSERVE_WHILE_CAPTURING("context_sync", GLOBAL, cuCtxSynchronize());
    OBSERVE_WHILE_CAPTURING("context_sync_relaxed", RELAXED, cuCtxSynchronize());
    OBSERVE_WHILE_CAPTURING("earlier_query", GLOBAL, cuEventQuery(earlier));
    OBSERVE_WHILE_CAPTURING("earlier_sync", GLOBAL, cuEventSynchronize(earlier));
    OBSERVE_WHILE_CAPTURING("earlier_elapsed", GLOBAL,
                            cuEventElapsedTime(get_scratch_output<float>(), earlier, earlier));
    OBSERVE_WHILE_CAPTURING("unrecorded_query", GLOBAL, cuEventQuery(unrecorded));
    OBSERVE_WHILE_CAPTURING("captured_query", RELAXED, cuEventQuery(record_new_event(stream)));
    OBSERVE_WHILE_CAPTURING("captured_sync", GLOBAL, cuEventSynchronize(record_new_event(stream)));
    OBSERVE_WHILE_CAPTURING("wait_earlier", GLOBAL, cuStreamWaitEvent(stream, earlier, 0));
    OBSERVE_WHILE_CAPTURING("wait_unrecorded", GLOBAL, cuStreamWaitEvent(stream, unrecorded, 0));
    OBSERVE_WHILE_CAPTURING("legacy_query", RELAXED, cuStreamQuery(nullptr));
    OBSERVE_WHILE_CAPTURING("legacy_sync", GLOBAL, cuStreamSynchronize(nullptr));
    OBSERVE_WHILE_CAPTURING("legacy_status", GLOBAL,
                            cuStreamIsCapturing(nullptr, get_scratch_output<CUstreamCaptureStatus>()));
    OBSERVE_WHILE_CAPTURING("record", GLOBAL, cuEventRecord(unrecorded, stream));
    OBSERVE("query_afterwards", cuEventQuery(unrecorded));
    OBSERVE("sync_afterwards", cuEventSynchronize(unrecorded));
    OBSERVE("wait_afterwards", cuStreamWaitEvent(other, unrecorded, 0));
}

PROBE_CASE(capture, other_calls) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device(), managed = allocate_managed(),
                      pooled = allocate_pooled(nullptr);
    char *const host = allocate_pageable(), *const registered = allocate_pageable();
    const CUarray array = create_array(16);
    const CUstream other = create_stream(CU_STREAM_NON_BLOCKING);
    const CUmemoryPool pool = create_pool();
    REQUIRE_SUCCESS(cuMemHostRegister(registered, 64, 0));
    REQUIRE_SUCCESS(cuCtxSynchronize());
    OBSERVE_WHILE_CAPTURING("legacy_memset", GLOBAL, cuMemsetD8(memory, 0, 4));
    OBSERVE_WHILE_CAPTURING("legacy_upload", RELAXED, cuMemcpyHtoD(memory, host, 4));
    OBSERVE_WHILE_CAPTURING("other_memset", GLOBAL, cuMemsetD8Async(memory, 0, 4, other));
    OBSERVE_WHILE_CAPTURING("other_download", GLOBAL, cuMemcpyDtoHAsync(host, memory, 4, other));
    OBSERVE_WHILE_CAPTURING("other_alloc", GLOBAL,
                            cuMemAllocAsync(get_scratch_output<CUdeviceptr>(), 16, other));
    OBSERVE_WHILE_CAPTURING("other_free", GLOBAL, cuMemFreeAsync(pooled, other));
    OBSERVE_WHILE_CAPTURING("download", GLOBAL, cuMemcpyDtoHAsync(host, memory, 4, stream));
    OBSERVE_WHILE_CAPTURING("out_of_range", GLOBAL, cuMemsetD8Async(memory, 0, 257, stream));
    OBSERVE_WHILE_CAPTURING("copy_out_of_range", GLOBAL, cuMemcpyHtoDAsync(memory, host, 257, stream));
    const CUfunction noop = get_kernel("noop");
    OBSERVE_WHILE_CAPTURING("empty_grid", GLOBAL, launch_kernel(noop, {0}, {}, 0, stream));
    OBSERVE_WHILE_CAPTURING("alloc_0", GLOBAL, cuMemAlloc(get_scratch_output<CUdeviceptr>(), 0));
    OBSERVE_WHILE_CAPTURING("free_null", GLOBAL, cuMemFree(0));
    OBSERVE_WHILE_CAPTURING("alloc_host", GLOBAL, cuMemAllocHost(get_scratch_output<void*>(), 16));
    OBSERVE_WHILE_CAPTURING("alloc_managed", GLOBAL,
                            cuMemAllocManaged(get_scratch_output<CUdeviceptr>(), 16, CU_MEM_ATTACH_GLOBAL));
    OBSERVE_WHILE_CAPTURING("register", GLOBAL, cuMemHostRegister(host, 64, 0));
    OBSERVE_WHILE_CAPTURING("unregister", GLOBAL, cuMemHostUnregister(registered));
    OBSERVE_WHILE_CAPTURING("array_create", GLOBAL, try_create_array(4, 0, 0));
    OBSERVE_WHILE_CAPTURING("array_destroy", GLOBAL, cuArrayDestroy(array));
    OBSERVE_WHILE_CAPTURING("pool_trim", GLOBAL, cuMemPoolTrimTo(pool, 0));
    OBSERVE_WHILE_CAPTURING("pool_destroy", GLOBAL, cuMemPoolDestroy(pool));
    OBSERVE_WHILE_CAPTURING("mem_info", GLOBAL,
                            cuMemGetInfo(get_scratch_output<size_t>(), get_scratch_output<size_t>()));
    OBSERVE_WHILE_CAPTURING("priority", GLOBAL, cuStreamGetPriority(stream, get_scratch_output<int>()));
    OBSERVE_WHILE_CAPTURING("prefetch", GLOBAL,
                            cuMemPrefetchAsync(managed, 64, {CU_MEM_LOCATION_TYPE_DEVICE, 0}, 0, stream));
    OBSERVE_WHILE_CAPTURING("callback", GLOBAL,
                            cuStreamAddCallback(
                                stream, [](CUstream, CUresult, void*) {}, nullptr, 0));
    OBSERVE_WHILE_CAPTURING("host_function", GLOBAL,
                            cuLaunchHostFunc(
                                stream, [](void*) {}, nullptr));
    OBSERVE_WHILE_CAPTURING("write_value", GLOBAL, cuStreamWriteValue32(stream, memory, 1, 0));
    const CUstream non_blocking =
        create_capturing_stream(CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_NON_BLOCKING);
    OBSERVE("non_blocking_memset", cuMemsetD8(memory, 0, 4));
    OBSERVE("non_blocking_download", cuMemcpyDtoH(allocate_pageable(), memory, 4));
    OBSERVE("non_blocking_end", cuStreamEndCapture(non_blocking, get_scratch_output<CUgraph>()));
    OBSERVE("unknown_mode", cuStreamBeginCapture(non_blocking, static_cast<CUstreamCaptureMode>(3)));
    OBSERVE("end_null_output", cuStreamEndCapture(create_capturing_stream(), nullptr));
    OBSERVE("per_thread", cuStreamBeginCapture(CU_STREAM_PER_THREAD, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OBSERVE("per_thread_end", cuStreamEndCapture(CU_STREAM_PER_THREAD, get_scratch_output<CUgraph>()));
    OBSERVE("destroy_capturing", cuStreamDestroy(create_capturing_stream()));
    OBSERVE("alloc_afterwards", cuMemAlloc(get_scratch_output<CUdeviceptr>(), 16));
}

PROBE_CASE(capture, forks) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device();
    const auto fork_capture = [&](CUstream origin, bool has_work) {
        const CUstream branch = create_stream();
        REQUIRE_SUCCESS(cuMemsetD8Async(memory, 0, 4, origin));
        REQUIRE_SUCCESS(cuStreamWaitEvent(branch, record_new_event(origin), 0));
        if (has_work) REQUIRE_SUCCESS(cuMemsetD8Async(memory + 4, 0, 4, branch));
        return branch;
    };
    OBSERVE_WHILE_CAPTURING("joined", GLOBAL,
                            cuStreamWaitEvent(stream, record_new_event(fork_capture(stream, true)), 0));
    OBSERVE_WHILE_CAPTURING("unjoined", GLOBAL, fork_capture(stream, true) != nullptr);
    OBSERVE_WHILE_CAPTURING("unjoined_idle", GLOBAL, fork_capture(stream, false) != nullptr);
    OBSERVE_WHILE_CAPTURING("end_on_branch", GLOBAL,
                            cuStreamEndCapture(fork_capture(stream, false), get_scratch_output<CUgraph>()));
    OBSERVE_WHILE_CAPTURING("legacy_joins", GLOBAL, cuStreamWaitEvent(nullptr, record_new_event(stream), 0));
    const CUstream second = create_capturing_stream();
    OBSERVE_WHILE_CAPTURING("merge", GLOBAL, cuStreamWaitEvent(stream, record_new_event(second), 0));
    OBSERVE("second_end", cuStreamEndCapture(second, get_scratch_output<CUgraph>()));
    const CUstream relaxed = create_capturing_stream(CU_STREAM_CAPTURE_MODE_RELAXED);
    run_on_other_thread([&] {
        OBSERVE("relaxed_end_on_other_thread", cuStreamEndCapture(relaxed, get_scratch_output<CUgraph>()));
    });
}

PROBE_CASE(capture, memory_in_replay) {
    bind_primary_context();
    const CUdeviceptr memory = allocate_device();
    unsigned source = 1;
    const CUstream stream = create_capturing_stream();
    const CUdeviceptr scratch = allocate_pooled(stream);
    REQUIRE_SUCCESS(cuMemcpyHtoDAsync(scratch, &source, 4, stream));
    REQUIRE_SUCCESS(cuMemcpyDtoDAsync(memory, scratch, 4, stream));
    CUgraph graph;
    CUgraphExec executable;
    size_t nodes = 0;
    REQUIRE_SUCCESS(cuStreamEndCapture(stream, &graph));
    REQUIRE_SUCCESS(cuGraphGetNodes(graph, nullptr, &nodes));
    OBSERVE("nodes", nodes);
    REQUIRE_SUCCESS(cuGraphInstantiate(&executable, graph, 0));
    OBSERVE("second_instance", cuGraphInstantiate(get_scratch_output<CUgraphExec>(), graph, 0));
    OBSERVE("clone", cuGraphClone(get_scratch_output<CUgraph>(), graph));
    source = 2;
    OBSERVE("launch", cuGraphLaunch(executable, stream));
    OBSERVE("read_at_launch", read_word(memory));
    OBSERVE("launch_unfreed", cuGraphLaunch(executable, stream));
    OBSERVE("free", cuMemFree(scratch));
    OBSERVE("launch_freed", cuGraphLaunch(executable, stream));
    OBSERVE("synchronize", cuCtxSynchronize());
}

PROBE_CASE(graph, nodes) {
    const CUcontext context = bind_primary_context();
    const CUdeviceptr memory = allocate_device();
    CUgraph graph, other;
    CUgraphNode first, second, other_node;
    CUgraphExec executable;
    OBSERVE("flags", cuGraphCreate(&graph, 1));
    REQUIRE_SUCCESS(cuGraphCreate(&graph, 0));
    REQUIRE_SUCCESS(cuGraphCreate(&other, 0));
    REQUIRE_SUCCESS(cuGraphInstantiate(&executable, graph, 0));
    OBSERVE("launch_empty", cuGraphLaunch(executable, nullptr));
    OBSERVE_WHILE_CAPTURING("launch_in_capture", GLOBAL, cuGraphLaunch(executable, stream));
    OBSERVE("launch_null", cuGraphLaunch(nullptr, nullptr));
    OBSERVE("destroy_null", cuGraphDestroy(nullptr));
    OBSERVE("destroy_null_executable", cuGraphExecDestroy(nullptr));
    OBSERVE("unknown_flag", cuGraphInstantiate(&executable, graph, 64));
    REQUIRE_SUCCESS(cuGraphAddEmptyNode(&first, graph, nullptr, 0));
    REQUIRE_SUCCESS(cuGraphAddEmptyNode(&second, graph, &first, 1));
    REQUIRE_SUCCESS(cuGraphAddEmptyNode(&other_node, other, nullptr, 0));
    const CUgraphNode duplicate_edges[] = {first, first};
    OBSERVE("repeated_edge",
            cuGraphAddEmptyNode(get_scratch_output<CUgraphNode>(), graph, duplicate_edges, 2));
    OBSERVE("edge_to_other_graph",
            cuGraphAddEmptyNode(get_scratch_output<CUgraphNode>(), graph, &other_node, 1));

    const auto add_fill_node = [&](CUDA_MEMSET_NODE_PARAMS parameters, CUcontext node_context) {
        return cuGraphAddMemsetNode(get_scratch_output<CUgraphNode>(), other, nullptr, 0, &parameters,
                                    node_context);
    };
    OBSERVE("fill_no_context", add_fill_node({memory, 0, 0, 4, 1, 1}, nullptr));
    OBSERVE("fill_element_3", add_fill_node({memory, 0, 0, 3, 1, 1}, context));
    OBSERVE("fill_width_0", add_fill_node({memory, 0, 0, 4, 0, 1}, context));
    OBSERVE("fill_height_0", add_fill_node({memory, 0, 0, 4, 1, 0}, context));
    OBSERVE("fill_over", add_fill_node({memory, 0, 0, 4, 65, 1}, context));
    OBSERVE("fill_wide_value", add_fill_node({memory, 0, 256, 1, 1, 1}, context));
    auto copy = make_upload_descriptor<CUDA_MEMCPY3D>(16, 1, 0, 0);
    OBSERVE("copy_empty",
            cuGraphAddMemcpyNode(get_scratch_output<CUgraphNode>(), other, nullptr, 0, &copy, context));
    copy.Depth = 1;
    OBSERVE("copy_pageable",
            cuGraphAddMemcpyNode(get_scratch_output<CUgraphNode>(), other, nullptr, 0, &copy, context));
    OBSERVE("copy_no_context",
            cuGraphAddMemcpyNode(get_scratch_output<CUgraphNode>(), other, nullptr, 0, &copy, nullptr));
    CUDA_KERNEL_NODE_PARAMS kernel_parameters{nullptr, 1, 1,       1,       1,       1,
                                              1,       0, nullptr, nullptr, nullptr, nullptr};
    OBSERVE("kernel_null", cuGraphAddKernelNode(&other_node, other, nullptr, 0, &kernel_parameters));
    kernel_parameters.func = get_kernel("noop");
    REQUIRE_SUCCESS(cuGraphAddKernelNode(&other_node, other, nullptr, 0, &kernel_parameters));
    CUkernelNodeAttrValue value{};
    value.programmaticStreamSerializationAllowed = 1;
    OBSERVE("node_overlaps", cuGraphKernelNodeSetAttribute(
                                 other_node, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, &value));
    OBSERVE("node_cooperative",
            cuGraphKernelNodeSetAttribute(other_node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value));
    value.clusterDim = {2, 1, 1};
    OBSERVE("node_cluster_not_dividing",
            cuGraphKernelNodeSetAttribute(other_node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &value));
    OBSERVE("cycle", cuGraphAddDependencies(graph, &second, &first, nullptr, 1));
    OBSERVE("instantiate_cycle", cuGraphInstantiate(&executable, graph, 0));
}

PROBE_CASE(graph, update) {
    const CUcontext context = bind_primary_context();
    const CUdeviceptr memory = allocate_device();
    const auto try_update = [&](auto add_original, auto add_replacement) {
        CUgraph graphs[2];
        for (CUgraph& graph : graphs) REQUIRE_SUCCESS(cuGraphCreate(&graph, 0));
        add_original(graphs[0]);
        add_replacement(graphs[1]);
        CUgraphExec executable;
        CUgraphExecUpdateResultInfo info{};
        REQUIRE_SUCCESS(cuGraphInstantiate(&executable, graphs[0], 0));
        const CUresult status = cuGraphExecUpdate(executable, graphs[1], &info);
        return format_value(status) + "/" + format_value(info.result) + "/" +
               format_value(info.errorNode != nullptr);
    };
    const auto make_fill_adder = [&](size_t width, size_t height) {
        return [=](CUgraph graph) {
            const CUDA_MEMSET_NODE_PARAMS parameters{memory, 32, 0, 4, width, height};
            REQUIRE_SUCCESS(cuGraphAddMemsetNode(get_scratch_output<CUgraphNode>(), graph, nullptr, 0,
                                                 &parameters, context));
        };
    };
    const auto make_copy_adder = [&](size_t width, size_t height, bool from_device = false) {
        return [=](CUgraph graph) {
            auto parameters = make_upload_descriptor<CUDA_MEMCPY3D>(width, height, 32, 32);
            parameters.Depth = 1;
            parameters.srcHost = allocate_pinned();
            parameters.srcDevice = memory;
            if (from_device) parameters.srcMemoryType = CU_MEMORYTYPE_DEVICE;
            REQUIRE_SUCCESS(cuGraphAddMemcpyNode(get_scratch_output<CUgraphNode>(), graph, nullptr, 0,
                                                 &parameters, context));
        };
    };
    const auto make_kernel_adder = [&](const char* name, int cooperative = 0) {
        return [=](CUgraph graph) {
            const CUDA_KERNEL_NODE_PARAMS kernel_parameters{
                get_kernel(name), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr, nullptr};
            CUgraphNode node;
            CUkernelNodeAttrValue value{};
            value.cooperative = cooperative;
            REQUIRE_SUCCESS(cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel_parameters));
            REQUIRE_SUCCESS(cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value));
        };
    };
    OBSERVE("fewer_nodes", try_update(make_fill_adder(1, 1), [](CUgraph) {}));
    OBSERVE("other_type", try_update(make_fill_adder(1, 1), make_kernel_adder("noop")));
    OBSERVE("other_kernel", try_update(make_kernel_adder("noop"), make_kernel_adder("tiled")));
    OBSERVE("cooperative", try_update(make_kernel_adder("noop"), make_kernel_adder("noop", 1)));
    OBSERVE("fill_longer", try_update(make_fill_adder(1, 1), make_fill_adder(2, 1)));
    OBSERVE("fill_wider", try_update(make_fill_adder(1, 2), make_fill_adder(2, 2)));
    OBSERVE("copy_longer", try_update(make_copy_adder(4, 1), make_copy_adder(8, 1)));
    OBSERVE("copy_same_rows", try_update(make_copy_adder(4, 2), make_copy_adder(4, 2)));
    const auto add_identical_copy = [rows =
                                         [&] {
                                             auto parameters =
                                                 make_upload_descriptor<CUDA_MEMCPY3D>(4, 2, 32, 32);
                                             parameters.Depth = 1;
                                             parameters.srcHost = allocate_pinned();
                                             return parameters;
                                         }(),
                                     context](CUgraph graph) {
        REQUIRE_SUCCESS(
            cuGraphAddMemcpyNode(get_scratch_output<CUgraphNode>(), graph, nullptr, 0, &rows, context));
    };
    OBSERVE("copy_identical_rows", try_update(add_identical_copy, add_identical_copy));
    OBSERVE("fill_same_rows", try_update(make_fill_adder(1, 2), make_fill_adder(1, 2)));
    OBSERVE("copy_wider", try_update(make_copy_adder(4, 2), make_copy_adder(8, 2)));
    OBSERVE("copy_other_kind", try_update(make_copy_adder(4, 1), make_copy_adder(4, 1, true)));
}

}  // namespace probe
