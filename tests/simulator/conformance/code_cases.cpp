#include "fixtures.hpp"

namespace probe {

PROBE_CASE(module, invalid_images) {
    bind_primary_context();
    OBSERVE("invalid_ptx", try_load_module(invalid_ptx));
    OBSERVE("empty", try_load_module(""));
    OBSERVE("blank", try_load_module(" \n"));
    OBSERVE("plain_text", try_load_module("this is not a module"));
    OBSERVE("cuda_source", try_load_module("__global__ void k() {}"));
    OBSERVE("header_only", try_load_module(make_ptx("")));
    OBSERVE("no_header", try_load_module(noop_ptx));
    OBSERVE("truncated", try_load_module(kernels_ptx.substr(0, kernels_ptx.size() - 10)));
    OBSERVE("undefined_function", try_load_module(caller_ptx));
    OBSERVE("duplicate_kernel", try_load_module(make_ptx(noop_ptx + noop_ptx)));
    OBSERVE("null", cuModuleLoadData(get_scratch_output<CUmodule>(), nullptr));
}

PROBE_CASE(module, files) {
    bind_primary_context();
    char path[] = "/tmp/probe-XXXXXX";
    const int file = mkstemp(path);
    OBSERVE("empty", cuModuleLoad(get_scratch_output<CUmodule>(), path));
    dprintf(file, "%s", kernels_ptx.c_str());
    OBSERVE("ptx_without_nul", cuModuleLoad(get_scratch_output<CUmodule>(), path));
    unlink(path);
    OBSERVE("missing", cuModuleLoad(get_scratch_output<CUmodule>(), path));
    OBSERVE("empty_name", cuModuleLoad(get_scratch_output<CUmodule>(), ""));
    OBSERVE("null_name", cuModuleLoad(get_scratch_output<CUmodule>(), nullptr));
    OBSERVE("directory", cuModuleLoad(get_scratch_output<CUmodule>(), "/"));
}

PROBE_CASE(module, versions_and_targets) {
    bind_primary_context();
    for (const char* version : {"6.0", "7.9", "9.0", "9.1", "99.0"})
        OBSERVE(std::string("version_") + version, try_load_module(make_ptx(noop_ptx, version)));
    for (const char* target : {"sm_30", "sm_52", "sm_90", "sm_90a", "sm_100", "sm_999"})
        OBSERVE(target, try_load_module(make_ptx(noop_ptx, "9.0", target)));
    OBSERVE("address_size_32", try_load_module(".version 7.0\n.target sm_75\n.address_size 32\n" + noop_ptx));
}

PROBE_CASE(module, text_encodings) {
    bind_primary_context();
    std::string crlf;
    for (const char c : kernels_ptx) crlf += c == '\n' ? "\r\n" : std::string(1, c);
    OBSERVE("crlf", try_load_module(crlf));
    OBSERVE("bom", try_load_module("\xEF\xBB\xBF" + kernels_ptx));
    OBSERVE("leading_blank", try_load_module("\n \t" + kernels_ptx));
    OBSERVE("leading_line_comment", try_load_module("// note\n" + kernels_ptx));
    OBSERVE("leading_block_comment", try_load_module("/* note */\n" + kernels_ptx));
    OBSERVE("utf8_in_comment", try_load_module(kernels_ptx + "// caf\xC3\xA9\n"));
    OBSERVE("no_final_newline", try_load_module(make_ptx(".visible .entry noop() { ret; }")));
}

PROBE_CASE(module, enumerate_functions) {
    bind_primary_context();
    const CUmodule module = load_module();
    unsigned count;
    REQUIRE_SUCCESS(cuModuleGetFunctionCount(&count, module));
    OBSERVE("count", count);
    std::vector<CUfunction> functions(count + 1);
    OBSERVE("fewer", cuModuleEnumerateFunctions(functions.data(), 1, module));
    OBSERVE("more", cuModuleEnumerateFunctions(functions.data(), count + 1, module));
    OBSERVE("none", cuModuleEnumerateFunctions(functions.data(), 0, module));
    OBSERVE("exact", cuModuleEnumerateFunctions(functions.data(), count, module));
    for (unsigned i = 0; i < count; ++i) {
        const char* name;
        CUfunctionLoadingState state;
        REQUIRE_SUCCESS(cuFuncIsLoaded(&state, functions[i]));
        REQUIRE_SUCCESS(cuFuncGetName(&name, functions[i]));
        OBSERVE(name, state == CU_FUNCTION_LOADING_STATE_LOADED ? "loaded" : "unloaded");
    }
}

PROBE_CASE(module, parameter_info) {
    bind_primary_context();
    const CUfunction mixed = get_kernel("mixed");
    size_t offset, size;
    for (size_t i = 0; i < 5; ++i) {
        const CUresult result = cuFuncGetParamInfo(mixed, i, &offset, &size);
        OBSERVE(
            "index_" + format_value(i),
            result ? format_value(result) : "offset:" + format_value(offset) + "/size:" + format_value(size));
    }
    OBSERVE("no_parameters", cuFuncGetParamInfo(get_kernel("noop"), 0, &offset, &size));
    OBSERVE("null_size", cuFuncGetParamInfo(mixed, 0, &offset, nullptr));
    OBSERVE("null_offset", cuFuncGetParamInfo(mixed, 0, nullptr, &size));
}

PROBE_CASE(module, ptx_without_terminator) {
    bind_primary_context();
    const guarded_buffer terminated(kernels_ptx.c_str(), kernels_ptx.size() + 1),
        unterminated(kernels_ptx.data(), kernels_ptx.size());
    OBSERVE("terminated", cuModuleLoadData(get_scratch_output<CUmodule>(), terminated.data()));
    OBSERVE("unterminated", cuModuleLoadData(get_scratch_output<CUmodule>(), unterminated.data()));
}

PROBE_CASE(module, symbols) {
    bind_primary_context();
    const CUmodule module = load_module();
    CUdeviceptr variable;
    size_t size;
    for (const char* name : {"counter", "table", "hidden", "missing", "noop", ""}) {
        const CUresult status = cuModuleGetGlobal(&variable, &size, module, name);
        OBSERVE(std::string("global_") + name,
                status ? format_value(status) : format_value(size) + "/" + format_value(read_word(variable)));
    }
    OBSERVE("global_null_name", cuModuleGetGlobal(&variable, &size, module, nullptr));
    OBSERVE("global_no_outputs", cuModuleGetGlobal(nullptr, nullptr, module, "counter"));
    OBSERVE("global_null_module", cuModuleGetGlobal(&variable, &size, nullptr, "counter"));
    REQUIRE_SUCCESS(cuModuleGetGlobal(&variable, &size, module, "counter"));
    OBSERVE("write_over", cuMemsetD8(variable, 0, 5));
    for (const char* name : {"missing", "counter", ""})
        OBSERVE(std::string("function_") + name,
                cuModuleGetFunction(get_scratch_output<CUfunction>(), module, name));
    OBSERVE("function_null_name", cuModuleGetFunction(get_scratch_output<CUfunction>(), module, nullptr));
    OBSERVE("function_null_module", cuModuleGetFunction(get_scratch_output<CUfunction>(), nullptr, "noop"));
    OBSERVE("device_function",
            cuModuleGetFunction(get_scratch_output<CUfunction>(), load_module(helper_ptx), "helper"));
    OBSERVE("same_handle", get_kernel("noop", module) == get_kernel("noop", module));
    OBSERVE("unload_null", cuModuleUnload(nullptr));
    OBSERVE("load_null_output", cuModuleLoadData(nullptr, kernels_ptx.c_str()));
    OBSERVE("fat_binary_of_ptx", cuModuleLoadFatBinary(get_scratch_output<CUmodule>(), kernels_ptx.c_str()));
    OBSERVE("extern_global", try_load_module(extern_global_ptx));
    OBSERVE("too_much_shared",
            try_load_module(make_ptx(
                ".visible .entry big() { .shared .b8 t[49153]; st.volatile.shared.u8 [t], 1; ret; }")));
    OBSERVE("too_much_constant", try_load_module(make_ptx(".visible .const .b8 t[65537];")));
}

PROBE_CASE(module, function_attributes) {
    bind_primary_context();
    for (const char* name : {"tiled", "bounded", "exact"}) {
        for (int key = 0; key <= 16; ++key) {
            int value = 99;
            if (key == CU_FUNC_ATTRIBUTE_NUM_REGS) continue;
            const CUresult status =
                cuFuncGetAttribute(&value, static_cast<CUfunction_attribute>(key), get_kernel(name));
            OBSERVE(name + ("_" + format_value(key)), status ? format_value(status) : format_value(value));
        }
    }
    const CUfunction tiled = get_kernel("tiled");
    for (const auto& [key, value] : {std::pair{0, 64},
                                     {4, 32},
                                     {8, -1},
                                     {8, 231424},
                                     {8, 231425},
                                     {8, 16},
                                     {9, 101},
                                     {9, -2},
                                     {9, 50},
                                     {10, 1},
                                     {15, 9}})
        OBSERVE("set_" + format_value(key) + "_" + format_value(value),
                cuFuncSetAttribute(tiled, static_cast<CUfunction_attribute>(key), value));
    OBSERVE("lowered", launch_kernel(tiled, {}, {}, 17));
    OBSERVE("cache_7", cuFuncSetCacheConfig(tiled, static_cast<CUfunc_cache>(7)));
    OBSERVE("null_function",
            cuFuncGetAttribute(get_scratch_output<int>(), CU_FUNC_ATTRIBUTE_NUM_REGS, nullptr));
    OBSERVE("null_name", cuFuncGetName(get_scratch_output<const char*>(), nullptr));
    OBSERVE("null_parameters", cuFuncGetParamInfo(nullptr, 0, get_scratch_output<size_t>(), nullptr));
}

PROBE_CASE(launch, grid_limits) {
    bind_primary_context();
    const CUfunction noop = get_kernel("noop");
    OBSERVE("x_0", launch_kernel(noop, {0}));
    OBSERVE("z_0", launch_kernel(noop, {1, 1, 0}));
    OBSERVE("x_2_pow_31", launch_kernel(noop, {1u << 31}));
    OBSERVE("y_65535", launch_kernel(noop, {1, 65535}));
    OBSERVE("y_65536", launch_kernel(noop, {1, 65536}));
    OBSERVE("z_65536", launch_kernel(noop, {1, 1, 65536}));
    OBSERVE("null_function", launch_kernel(nullptr));
    OBSERVE("synchronize", cuCtxSynchronize());
}

PROBE_CASE(launch, block_limits) {
    bind_primary_context();
    const CUfunction noop = get_kernel("noop"), bounded = get_kernel("bounded"), exact = get_kernel("exact");
    OBSERVE("x_0", launch_kernel(noop, {}, {0}));
    OBSERVE("x_1024", launch_kernel(noop, {}, {1024}));
    OBSERVE("x_1025", launch_kernel(noop, {}, {1025}));
    OBSERVE("product_1056", launch_kernel(noop, {}, {32, 33}));
    OBSERVE("z_65", launch_kernel(noop, {}, {1, 1, 65}));
    OBSERVE("above_maxntid", launch_kernel(bounded, {}, {65}));
    OBSERVE("maxntid_other_shape", launch_kernel(bounded, {}, {8, 8}));
    OBSERVE("below_reqntid", launch_kernel(exact, {}, {32}));
    CUdeviceptr memory = allocate_device(KiB);
    void* arguments[] = {&memory};
    OBSERVE("too_many_registers", launch_kernel(get_kernel("heavy", load_module(make_heavy_ptx())), {},
                                                {1024}, 0, nullptr, arguments));
}

PROBE_CASE(launch, arguments) {
    bind_primary_context();
    const CUfunction store = get_kernel("store");
    CUdeviceptr memory = allocate_device();
    unsigned value = 42;
    void* extra_arguments[] = {&memory, &value, &value};
    void* missing[] = {&memory, nullptr};
    OBSERVE("extra_argument", launch_kernel(store, {}, {}, 0, nullptr, extra_arguments));
    OBSERVE("stored", read_word(memory));
    OBSERVE("no_array", launch_kernel(store));
    OBSERVE("null_entry", launch_kernel(store, {}, {}, 0, nullptr, missing));
}

PROBE_CASE(launch, too_few_arguments) {
    bind_primary_context();
    CUdeviceptr memory = allocate_device();
    const guarded_buffer arguments(std::vector<void*>{&memory});
    OBSERVE("launch", launch_kernel(get_kernel("store"), {}, {}, 0, nullptr, arguments.data<void*>()));
}

PROBE_CASE(launch, other_context) {
    bind_primary_context();
    const CUfunction other_function = get_kernel("noop");
    const CUstream other_stream = create_stream();
    create_context();
    OBSERVE("other_function", launch_kernel(other_function));
    OBSERVE("other_function_local_stream", launch_kernel(other_function, {}, {}, 0, create_stream()));
    OBSERVE("other_stream", launch_kernel(get_kernel("noop"), {}, {}, 0, other_stream));
    OBSERVE("both_other", launch_kernel(other_function, {}, {}, 0, other_stream));
}

PROBE_CASE(launch, cooperative_and_occupancy) {
    bind_primary_context();
    const CUfunction noop = get_kernel("noop");
    int blocks, multiprocessors;
    REQUIRE_SUCCESS(cuDeviceGetAttribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
    REQUIRE_SUCCESS(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, noop, 256, 0));
    OBSERVE("blocks_of_256", blocks);
    OBSERVE("at_limit",
            cuLaunchCooperativeKernel(noop, blocks * multiprocessors, 1, 1, 256, 1, 1, 0, nullptr, nullptr));
    OBSERVE("over_limit", cuLaunchCooperativeKernel(noop, blocks * multiprocessors + 1, 1, 1, 256, 1, 1, 0,
                                                    nullptr, nullptr));
    OBSERVE("occupancy_block_0", cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, noop, 0, 0));
    OBSERVE("occupancy_block_2048", cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, noop, 2048, 0));
    OBSERVE("blocks", blocks);
}

PROBE_CASE(launch, packed_arguments) {
    bind_primary_context();
    const CUfunction store = get_kernel("store");
    struct {
        CUdeviceptr target;
        unsigned value;
    } packed{allocate_device(), 42};
    size_t size = 0;
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    const auto try_launch = [&](CUfunction function, void** extra_options, void** arguments = nullptr) {
        return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, extra_options);
    };
    for (const size_t bytes : {8, 13, 16, 12}) {
        size = bytes;
        OBSERVE("size_" + format_value(bytes), try_launch(store, extra));
    }
    OBSERVE("stored", read_word(packed.target));
    void* arguments[] = {&packed.target, &packed.value};
    OBSERVE("both", try_launch(store, extra, arguments));
    OBSERVE("no_parameters", try_launch(get_kernel("noop"), extra));
    OBSERVE("both_no_parameters", try_launch(get_kernel("noop"), extra, arguments));
    OBSERVE("empty_list_no_parameters", try_launch(get_kernel("noop"), extra + 4));
    const CUfunction mixed = get_kernel("mixed");
    OBSERVE("empty_list", try_launch(mixed, extra + 4));
    OBSERVE("no_buffer", try_launch(mixed, extra + 2));
    size = 0;
    OBSERVE("size_0", try_launch(mixed, extra));
    extra[2] = CU_LAUNCH_PARAM_END;
    OBSERVE("no_size", try_launch(mixed, extra));
    extra[0] = reinterpret_cast<void*>(7);
    OBSERVE("unknown_key", try_launch(mixed, extra));
    OBSERVE("synchronize", cuCtxSynchronize());
}

PROBE_CASE(launch, shared_memory_and_occupancy) {
    bind_primary_context();
    const CUfunction noop = get_kernel("noop"), tiled = get_kernel("tiled"), bounded = get_kernel("bounded");
    OBSERVE("at_limit", launch_kernel(noop, {}, {}, 49152));
    OBSERVE("over_limit", launch_kernel(noop, {}, {}, 49153));
    OBSERVE("over_with_static", launch_kernel(tiled, {}, {}, 48129));
    const auto query_occupancy = [](CUfunction function, int threads, size_t shared) {
        int blocks = 99;
        const CUresult status =
            cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, threads, shared);
        return status ? format_value(status) : format_value(blocks);
    };
    for (const int threads : {-1, 1, 65, 96, 1024})
        OBSERVE("threads_" + format_value(threads), query_occupancy(noop, threads, 0));
    for (const size_t shared : {10000, 49152, 49153, 300000})
        OBSERVE("shared_" + format_value(shared), query_occupancy(noop, 32, shared));
    OBSERVE("above_bound", query_occupancy(bounded, 128, 0));
    for (const int limit : {0, 100, 2048, -1}) {
        int blocks = 0, threads = 0;
        const CUresult status = cuOccupancyMaxPotentialBlockSize(&blocks, &threads, noop, nullptr, 0, limit);
        OBSERVE("potential_" + format_value(limit),
                format_value(status) + "/" + format_value(blocks) + "/" + format_value(threads));
    }
    for (const int blocks : {1, 8, 9}) {
        size_t shared = 0;
        const CUresult status = cuOccupancyAvailableDynamicSMemPerBlock(&shared, tiled, blocks, 256);
        OBSERVE("available_" + format_value(blocks), format_value(status) + "/" + format_value(shared));
    }
    REQUIRE_SUCCESS(cuFuncSetAttribute(noop, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 232448));
    OBSERVE("opted_in", launch_kernel(noop, {}, {}, 232448));
    OBSERVE("opted_in_occupancy", query_occupancy(noop, 32, 232448));
    OBSERVE("reqntid_other_shape", launch_kernel(get_kernel("exact"), {}, {8, 8}));
    OBSERVE("reqntid_single_thread", launch_kernel(get_kernel("exact")));
}

PROBE_CASE(launch, attributes) {
    bind_primary_context();
    const CUfunction noop = get_kernel("noop");
    const auto try_launch = [&](unsigned grid, int id, unsigned x, unsigned y = 1) {
        CUlaunchAttribute attribute{};
        attribute.id = static_cast<CUlaunchAttributeID>(id);
        attribute.value.clusterDim = {x, y, y};
        const CUlaunchConfig config{grid, 1, 1, 32, 1, 1, 0, nullptr, &attribute, 1};
        return cuLaunchKernelEx(&config, noop, nullptr, nullptr);
    };
    OBSERVE("cluster", try_launch(4, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 2));
    OBSERVE("cluster_not_dividing", try_launch(3, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 2));
    OBSERVE("cluster_x_0", try_launch(4, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 0));
    OBSERVE("cluster_all_0", try_launch(4, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 0, 0));
    OBSERVE("cluster_16", try_launch(16, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 16));
    REQUIRE_SUCCESS(cuFuncSetAttribute(noop, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
    OBSERVE("cluster_16_allowed", try_launch(16, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 16));
    OBSERVE("cluster_32", try_launch(32, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 32));
    OBSERVE("cooperative_too_large", try_launch(100000, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 1));
    OBSERVE("overlapping", try_launch(1, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 1));
    OBSERVE("stream_only", try_launch(1, CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY, 1));
    OBSERVE("unknown", try_launch(1, 31, 1));
    OBSERVE("null_config", cuLaunchKernelEx(nullptr, noop, nullptr, nullptr));
    OBSERVE("synchronize", cuCtxSynchronize());
}

PROBE_CASE(launch, after_unloading_other_module) {
    bind_primary_context();
    const CUmodule first = load_module(), second = load_module();
    CUdeviceptr first_variable, second_variable;
    REQUIRE_SUCCESS(cuModuleGetGlobal(&first_variable, nullptr, first, "counter"));
    REQUIRE_SUCCESS(cuModuleGetGlobal(&second_variable, nullptr, second, "counter"));
    OBSERVE("shared_variable", first_variable == second_variable);
    CUmodule owner;
    CUfunctionLoadingState state;
    CUmoduleLoadingMode mode;
    const CUfunction store = get_kernel("store", second);
    REQUIRE_SUCCESS(cuFuncGetModule(&owner, store));
    REQUIRE_SUCCESS(cuFuncIsLoaded(&state, store));
    REQUIRE_SUCCESS(cuModuleGetLoadingMode(&mode));
    OBSERVE("owner_matches", owner == second);
    OBSERVE("loaded", state);
    OBSERVE("mode", mode);
    REQUIRE_SUCCESS(cuModuleUnload(first));
    OBSERVE("unloaded_variable", cuMemsetD8(first_variable, 0, 4));
    OBSERVE("launch", launch_store(store, second_variable, 9));
    OBSERVE("stored", read_word(second_variable));
}

PROBE_CASE(proc, context_create) {
    observe_symbol_versions("cuCtxCreate", {3020, 11040, 12000, 12040, 12050, 13000});
}

PROBE_CASE(proc, managed_memory) {
    observe_symbol_versions("cuMemPrefetchAsync", {12000, 12020, 12040, 13000});
    observe_symbol_versions("cuMemAdvise", {12000, 12020, 12040, 13000});
}

PROBE_CASE(proc, context_queries) {
    observe_symbol_versions("cuCtxSynchronize");
    observe_symbol_versions("cuCtxGetDevice");
}

PROBE_CASE(proc, unknown_symbols) {
    OBSERVE("unknown", look_up_symbol("cuNoSuchFunction", 12000));
    OBSERVE("empty", look_up_symbol("", 12000));
    OBSERVE("with_suffix", look_up_symbol("cuMemAlloc_v2", 12000));
    OBSERVE("version_too_old", look_up_symbol("cuFuncGetParamInfo", 12000));
    OBSERVE("first_supported_version", look_up_symbol("cuFuncGetParamInfo", 12040));
    OBSERVE("null_output", cuGetProcAddress("cuInit", nullptr, 12000, 0, nullptr));
}

PROBE_CASE(proc, null_symbol) {
    OBSERVE("look_up", cuGetProcAddress(nullptr, get_scratch_output<void*>(), 12000, 0, nullptr));
}

PROBE_CASE(proc, more_versions) {
    for (const char* symbol :
         {"cuEventElapsedTime", "cuStreamGetCtx", "cuStreamGetCaptureInfo", "cuDeviceGetUuid",
          "cuGraphInstantiate", "cuGraphAddKernelNode", "cuGetProcAddress", "cuGraphAddDependencies",
          "cuStreamWaitValue32", "cuLinkCreate", "cuDevicePrimaryCtxRelease"})
        observe_symbol_versions(symbol, {10000, 11030, 12000, 12040, 12080, 13000});
    observe_symbol_versions("cuMemAlloc", {-1, 0, 1000, 2000, 3020, 13000, 13001, 13010, 99000});
    OBSERVE("profiler", look_up_symbol("cuProfilerStart", 12000));
}

PROBE_CASE(proc, default_streams) {
    for (const char* symbol :
         {"cuMemcpyHtoD", "cuLaunchKernel", "cuStreamSynchronize", "cuMemAlloc", "cuMemPrefetchAsync"}) {
        for (const cuuint64_t flags : {1, 2})
            OBSERVE(symbol + ("/" + format_value(flags)), look_up_symbol(symbol, 12040, flags));
    }
    OBSERVE("per_thread_version_too_old", look_up_symbol("cuMemcpyHtoD", 6000, 2));
    OBSERVE("both_flags", look_up_symbol("cuMemcpyHtoD", 12000, 3));
    OBSERVE("unknown_flag", look_up_symbol("cuMemcpyHtoD", 12000, 4));
    OBSERVE("per_thread_name", look_up_symbol("cuLaunchKernel_ptsz", 12000));
}

}  // namespace probe
