#include "jit_fixtures.hpp"

namespace probe {

PROBE_CASE(link, two_inputs) {
    bind_primary_context();
    const CUlinkState link = create_link();
    std::string cubin;
    OBSERVE("add_caller", add_ptx(link, caller_ptx));
    OBSERVE("add_helper", add_ptx(link, helper_ptx));
    OBSERVE("complete", complete_link(link, &cubin));
    OBSERVE("magic", quote_string(cubin.substr(1, 3)));
    OBSERVE("launch", launch_kernel(get_kernel("caller", load_module(cubin))));
    OBSERVE("synchronize", cuCtxSynchronize());
    OBSERVE("destroy", cuLinkDestroy(link));
    OBSERVE("destroy_null", cuLinkDestroy(nullptr));
}

PROBE_CASE(link, undefined_symbol) {
    bind_primary_context();
    log_buffer log;
    option_list options = log.as_error_log();
    const CUlinkState link = create_link(options);
    OBSERVE("add", add_ptx(link, caller_ptx));
    OBSERVE("complete", complete_link(link));
    OBSERVE("log", quote_string(log.get_message()));
    OBSERVE("slot", log.describe_size(options.get_value(1)));
    OBSERVE("add_missing", add_ptx(link, helper_ptx));
    OBSERVE("complete_again", complete_link(link));
}

PROBE_CASE(link, continues_after_invalid_input) {
    bind_primary_context();
    log_buffer log;
    option_list options = log.as_error_log();
    const CUlinkState link = create_link(options);
    for (int i = 0; i < 2; ++i) {
        OBSERVE("add_invalid", add_ptx(link, invalid_ptx));
        OBSERVE("log", log.describe_extent() + "/slot:" + format_value(options.get_value(1)));
    }
    OBSERVE("add_valid", add_ptx(link, kernels_ptx));
    OBSERVE("complete", complete_link(link));
}

PROBE_CASE(link, complete_twice) {
    bind_primary_context();
    OBSERVE("no_inputs", complete_link(create_link()));
    const CUlinkState link = create_link();
    REQUIRE_SUCCESS(add_ptx(link, kernels_ptx));
    void *first = nullptr, *second = nullptr;
    OBSERVE("null_size", cuLinkComplete(link, &first, nullptr));
    OBSERVE("again", cuLinkComplete(link, &second, nullptr));
    OBSERVE("add_afterwards", add_ptx(link, helper_ptx));
    OBSERVE("null_output", cuLinkComplete(link, nullptr, nullptr));
}

PROBE_CASE(link, input_size) {
    bind_primary_context();
    std::string source = kernels_ptx;
    const auto try_add_data = [](char* data, size_t size) {
        return cuLinkAddData(create_link(), CU_JIT_INPUT_PTX, data, size, "input", 0, nullptr, nullptr);
    };
    OBSERVE("excluding_nul", try_add_data(source.data(), source.size()));
    OBSERVE("truncated", try_add_data(source.data(), source.size() - 10));
    OBSERVE("zero", try_add_data(source.data(), 0));
    OBSERVE("unterminated", try_add_data(guarded_buffer(source.data(), source.size()).data(), source.size()));
}

PROBE_CASE(link, input_options) {
    bind_primary_context();
    log_buffer log;
    OBSERVE("max_registers", link_and_describe({}, {{CU_JIT_MAX_REGISTERS, 32}}));
    OBSERVE("overrides_create",
            link_and_describe({{CU_JIT_MAX_REGISTERS, 32}}, {{CU_JIT_MAX_REGISTERS, 64}}));
    OBSERVE("wall_time", link_and_describe({}, {{CU_JIT_WALL_TIME, 0}}));
    OBSERVE("error_log", link_and_describe({}, log.as_error_log()));
    OBSERVE("info_log", link_and_describe({}, log.as_info_log(1)));
    OBSERVE("target", link_and_describe({}, {{CU_JIT_TARGET, CU_TARGET_COMPUTE_90}}));
    OBSERVE("target_from_context", link_and_describe({}, {{CU_JIT_TARGET_FROM_CUCONTEXT, 0}}));
    OBSERVE("fallback", link_and_describe({}, {{CU_JIT_FALLBACK_STRATEGY, CU_PREFER_PTX}}));
    OBSERVE("verbose", link_and_describe({}, {{CU_JIT_LOG_VERBOSE, 1}}));
}

PROBE_CASE(link, keys_inaccessible_after_create) {
    bind_primary_context();
    log_buffer log;
    option_list options = log.as_info_log(1);
    const guarded_buffer keys(options.keys);
    CUlinkState link;
    REQUIRE_SUCCESS(cuLinkCreate(options.count(), keys.data<CUjit_option>(), options.values.data(), &link));
    keys.make_inaccessible();
    OBSERVE("add", add_ptx(link, kernels_ptx));
    OBSERVE("complete", complete_link(link));
    OBSERVE("destroy", cuLinkDestroy(link));
}

PROBE_CASE(link, input_values_inaccessible_after_create) {
    observe_inaccessible_values({{CU_JIT_MAX_REGISTERS, 32}, {CU_JIT_OPTIMIZATION_LEVEL, 3}}, "add");
}

PROBE_CASE(link, wall_time_inaccessible_after_add) {
    observe_inaccessible_values({{CU_JIT_WALL_TIME, 0}}, "complete");
}

PROBE_CASE(link, threads_per_block_inaccessible_after_create) {
    observe_inaccessible_values({{CU_JIT_THREADS_PER_BLOCK, 64}}, "add");
}

PROBE_CASE(link, input_inaccessible_after_add) {
    bind_primary_context();
    const guarded_buffer source(caller_ptx.c_str(), caller_ptx.size() + 1), name("input", 6);
    log_buffer log;
    option_list options = log.as_error_log();
    const CUlinkState link = create_link(options);
    REQUIRE_SUCCESS(cuLinkAddData(link, CU_JIT_INPUT_PTX, source.data(), caller_ptx.size() + 1, name.data(),
                                  0, nullptr, nullptr));
    source.make_inaccessible();
    name.make_inaccessible();
    OBSERVE("complete", complete_link(link));
    OBSERVE("log", quote_string(log.get_message()));
}

PROBE_CASE(link, cubin_lifetime) {
    bind_primary_context();
    const CUlinkState link = create_link();
    REQUIRE_SUCCESS(add_ptx(link, kernels_ptx));
    void* image;
    size_t size;
    CUmodule module;
    REQUIRE_SUCCESS(cuLinkComplete(link, &image, &size));
    const std::string copy(static_cast<char*>(image), size);
    REQUIRE_SUCCESS(cuModuleLoadData(&module, image));
    REQUIRE_SUCCESS(cuLinkDestroy(link));
    OBSERVE("module_loaded_before", launch_kernel(get_kernel("noop", module)));
    OBSERVE("load_copy", try_load_module(copy));
}

PROBE_CASE(link, input_types) {
    bind_primary_context();
    std::string source = kernels_ptx, garbage(256, 'x');
    for (int type = 0; type <= 7; ++type) {
        for (std::string* input : {&source, &garbage})
            OBSERVE("type_" + format_value(type),
                    cuLinkAddData(create_link(), static_cast<CUjitInputType>(type), input->data(),
                                  input->size() + 1, "input", 0, nullptr, nullptr));
    }
    OBSERVE("null_data",
            cuLinkAddData(create_link(), CU_JIT_INPUT_PTX, nullptr, 4, "input", 0, nullptr, nullptr));
    OBSERVE("null_link", add_ptx(nullptr, kernels_ptx));
    OBSERVE("null_link_complete", complete_link(nullptr));
    for (const char* path : {"/no/such/file", "", "/", static_cast<const char*>(nullptr)})
        OBSERVE("file", cuLinkAddFile(create_link(), CU_JIT_INPUT_PTX, path, 0, nullptr, nullptr));
}

PROBE_CASE(link, duplicates_and_variables) {
    bind_primary_context();
    log_buffer log;
    option_list options = log.as_error_log();
    const CUlinkState link = create_link(options);
    REQUIRE_SUCCESS(add_ptx(link, helper_ptx));
    OBSERVE("duplicate", add_ptx(link, helper_ptx));
    OBSERVE("log", log.describe_state());
    OBSERVE("add_afterwards", add_ptx(link, caller_ptx));
    OBSERVE("complete", complete_link(link));
    const CUlinkState undefined = create_link(), empty = create_link();
    REQUIRE_SUCCESS(add_ptx(undefined, extern_global_ptx));
    REQUIRE_SUCCESS(cuCtxSetCurrent(nullptr));
    OBSERVE("undefined_variable", complete_link(undefined));
    std::string cubin;
    OBSERVE("no_context", complete_link(empty, &cubin));
    bind_primary_context();
    OBSERVE("load_empty", try_load_module(cubin));
}

}  // namespace probe
