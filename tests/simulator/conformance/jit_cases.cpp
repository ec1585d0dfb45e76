#include "jit_fixtures.hpp"

#include <filesystem>

namespace probe {

PROBE_CASE(jit, max_registers) {
    bind_primary_context();
    OBSERVE("default", compile_and_describe({}));
    observe_option_values(CU_JIT_MAX_REGISTERS, {32, 0, 1, 255, 256, 100000, 0xffffffff, 0x100000020});
}

PROBE_CASE(jit, threads_per_block) {
    bind_primary_context();
    observe_option_values(CU_JIT_THREADS_PER_BLOCK, {1024, 32, 1, 1025, 100000, 0xffffffff});
}

PROBE_CASE(jit, threads_per_block_0) {
    bind_primary_context();
    OBSERVE("load", compile_and_describe({{CU_JIT_THREADS_PER_BLOCK, 0}}));
}

PROBE_CASE(jit, threads_per_block_0_in_link) {
    bind_primary_context();
    OBSERVE("create", cuLinkCreate(1, option_list{{CU_JIT_THREADS_PER_BLOCK, 0}}.keys.data(),
                                   get_scratch_output<void*>(), get_scratch_output<CUlinkState>()));
}

PROBE_CASE(jit, target) {
    bind_primary_context();
    observe_option_values(CU_JIT_TARGET, {CU_TARGET_COMPUTE_90, CU_TARGET_COMPUTE_90A, CU_TARGET_COMPUTE_80,
                                          CU_TARGET_COMPUTE_100, CU_TARGET_COMPUTE_50, CU_TARGET_COMPUTE_30});
}

PROBE_CASE(jit, target_out_of_range) {
    bind_primary_context();
    observe_option_values(CU_JIT_TARGET, {0, 91, 9999, 0xffffffff});
}

PROBE_CASE(jit, target_with_threads_per_block) {
    bind_primary_context();
    const jit_option target{CU_JIT_TARGET, CU_TARGET_COMPUTE_90}, threads{CU_JIT_THREADS_PER_BLOCK, 1024};
    OBSERVE("load", compile_and_describe({target, threads}));
    OBSERVE("load_reversed", compile_and_describe({threads, target}));
    OBSERVE("load_threads_0", compile_and_describe({target, {CU_JIT_THREADS_PER_BLOCK, 0}}));
    OBSERVE("link", link_and_describe({target, threads}));
    OBSERVE("link_threads_on_input", link_and_describe({target}, {threads}));
}

PROBE_CASE(jit, target_with_target_from_context) {
    bind_primary_context();
    const jit_option native{CU_JIT_TARGET, CU_TARGET_COMPUTE_90}, other{CU_JIT_TARGET, CU_TARGET_COMPUTE_80},
        from_context{CU_JIT_TARGET_FROM_CUCONTEXT, 0};
    OBSERVE("load_native_first", compile_and_describe({native, from_context}));
    OBSERVE("load_other_first", compile_and_describe({other, from_context}));
    OBSERVE("load_other_last", compile_and_describe({from_context, other}));
    OBSERVE("link_other_first", link_and_describe({other, from_context}));
    OBSERVE("link_other_last", link_and_describe({from_context, other}));
}

PROBE_CASE(jit, debug_info) {
    bind_primary_context();
    observe_option_values(CU_JIT_GENERATE_DEBUG_INFO, {0, 1, 2, -1, 0x100000000});
}

PROBE_CASE(jit, line_info) {
    bind_primary_context();
    observe_option_values(CU_JIT_GENERATE_LINE_INFO, {0, 1, 2, 256, -1});
    OBSERVE("with_debug_info",
            compile_and_describe({{CU_JIT_GENERATE_LINE_INFO, 1}, {CU_JIT_GENERATE_DEBUG_INFO, 1}}));
}

PROBE_CASE(jit, log_verbose) {
    bind_primary_context();
    for (const std::int64_t verbose : {0LL, 1LL, 2LL, 256LL, -1LL, 1LL << 32}) {
        log_buffer log;
        option_list options = log.as_info_log(verbose);
        OBSERVE("load_" + format_value(verbose), load_with_options(options, make_ptx(noop_ptx)));
        OBSERVE("log", log.describe_state() + "/slot:" + log.describe_size(options.get_value(1)));
    }
}

PROBE_CASE(jit, cache_mode) {
    bind_primary_context();
    observe_option_values(CU_JIT_CACHE_MODE, {CU_JIT_CACHE_OPTION_NONE, CU_JIT_CACHE_OPTION_CG,
                                              CU_JIT_CACHE_OPTION_CA, 3, 0xffffffff});
}

PROBE_CASE(jit, position_independent_code) {
    bind_primary_context();
    observe_option_values(CU_JIT_POSITION_INDEPENDENT_CODE, {0, 1, 2, -1});
}

PROBE_CASE(jit, min_cta_per_sm) {
    bind_primary_context();
    observe_option_values(CU_JIT_MIN_CTA_PER_SM, {4, 0, 1000});
    for (const int ctas : {4, 0, 1000})
        OBSERVE("with_256_threads_" + format_value(ctas),
                compile_and_describe({{CU_JIT_MIN_CTA_PER_SM, ctas}, {CU_JIT_MAX_THREADS_PER_BLOCK, 256}}));
}

PROBE_CASE(jit, max_threads_per_block_negative) {
    bind_primary_context();
    OBSERVE("load", compile_and_describe({{CU_JIT_MAX_THREADS_PER_BLOCK, -1}}));
}

PROBE_CASE(jit, override_directives) {
    bind_primary_context();
    for (const int flag : {0, 1, 2}) {
        const jit_option override{CU_JIT_OVERRIDE_DIRECTIVE_VALUES, flag};
        OBSERVE("maxntid_" + format_value(flag),
                compile_and_describe({{CU_JIT_MAX_THREADS_PER_BLOCK, 128}, override},
                                     make_heavy_ptx(".maxntid 64, 1, 1")));
        OBSERVE("maxnreg_" + format_value(flag),
                compile_and_describe({{CU_JIT_MAX_REGISTERS, 32}, override}, make_heavy_ptx(".maxnreg 48")));
    }
    observe_option_values(CU_JIT_OVERRIDE_DIRECTIVE_VALUES, {0, 1});
}

PROBE_CASE(jit, lto) {
    bind_primary_context();
    observe_option_values(CU_JIT_LTO, {0, 1, 2});
}

PROBE_CASE(jit, lto_arithmetic) {
    bind_primary_context();
    for (const CUjit_option key :
         {CU_JIT_FTZ, CU_JIT_PREC_DIV, CU_JIT_PREC_SQRT, CU_JIT_FMA, CU_JIT_OPTIMIZE_UNUSED_DEVICE_VARIABLES})
        observe_option_values(key, {0, 1, 99}, "option_" + format_value(key) + "_");
}

PROBE_CASE(jit, lto_variable_count_without_names) {
    bind_primary_context();
    observe_option_values(CU_JIT_REFERENCED_VARIABLE_COUNT, {0, 1});
}

PROBE_CASE(jit, lto_kernel_count_without_names) {
    bind_primary_context();
    observe_option_values(CU_JIT_REFERENCED_KERNEL_COUNT, {0, 1});
}

PROBE_CASE(jit, global_symbols_incomplete) {
    bind_primary_context();
    const char* names[] = {"outside"};
    OBSERVE("names_only", load_with_options({{CU_JIT_GLOBAL_SYMBOL_NAMES, names}}, kernels_ptx));
    OBSERVE("count_only", load_with_options({{CU_JIT_GLOBAL_SYMBOL_COUNT, 1}}, kernels_ptx));
    OBSERVE("no_addresses",
            load_with_options({{CU_JIT_GLOBAL_SYMBOL_NAMES, names}, {CU_JIT_GLOBAL_SYMBOL_COUNT, 1}},
                              extern_global_ptx));
}

PROBE_CASE(jit, unknown_option) {
    bind_primary_context();
    observe_option_values(CU_JIT_NUM_OPTIONS, {0}, "num_options_");
    observe_option_values(static_cast<CUjit_option>(63), {0}, "option_63_");
}

PROBE_CASE(jit, duplicates) {
    bind_primary_context();
    const jit_option limit_32{CU_JIT_MAX_REGISTERS, 32}, limit_64{CU_JIT_MAX_REGISTERS, 64};
    OBSERVE("load_32_64", compile_and_describe({limit_32, limit_64}));
    OBSERVE("load_64_32", compile_and_describe({limit_64, limit_32}));
    OBSERVE("link_32_64", link_and_describe({limit_32, limit_64}));
    for (const CUjit_option key : {CU_JIT_OPTIMIZATION_LEVEL, CU_JIT_GENERATE_DEBUG_INFO}) {
        OBSERVE("option_" + format_value(key) + "_0_1", compile_and_describe({{key, 0}, {key, 1}}));
        OBSERVE("option_" + format_value(key) + "_1_0", compile_and_describe({{key, 1}, {key, 0}}));
    }
    OBSERVE("target_80_90", compile_and_describe({{CU_JIT_TARGET, 80}, {CU_JIT_TARGET, 90}}));
    OBSERVE("target_90_80", compile_and_describe({{CU_JIT_TARGET, 90}, {CU_JIT_TARGET, 80}}));
    OBSERVE("with_threads_per_block", compile_and_describe({limit_32, {CU_JIT_THREADS_PER_BLOCK, 1024}}));
    OBSERVE("96_with_threads_per_block",
            compile_and_describe({{CU_JIT_MAX_REGISTERS, 96}, {CU_JIT_THREADS_PER_BLOCK, 1024}}));
    OBSERVE("96_with_max_threads",
            compile_and_describe({{CU_JIT_MAX_REGISTERS, 96}, {CU_JIT_MAX_THREADS_PER_BLOCK, 1024}}));
}

PROBE_CASE(jit, duplicate_logs) {
    bind_primary_context();
    log_buffer first, second;
    option_list options{{CU_JIT_ERROR_LOG_BUFFER, first.data()},
                        {CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 8},
                        {CU_JIT_ERROR_LOG_BUFFER, second.data()},
                        {CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 16}};
    OBSERVE("load", load_with_options(options, invalid_ptx));
    OBSERVE("first", first.describe_extent() + "/slot:" + format_value(options.get_value(1)));
    OBSERVE("second", second.describe_extent() + "/slot:" + format_value(options.get_value(3)));
}

PROBE_CASE(jit, error_log_sizes) {
    bind_primary_context();
    for (const int size : {4096, 0, 1, 2, 8}) {
        log_buffer log;
        option_list options = log.as_error_log(size);
        OBSERVE("size_" + format_value(size), load_with_options(options, invalid_ptx));
        OBSERVE("log", log.describe_extent() + "/slot:" + format_value(options.get_value(1)));
    }
}

PROBE_CASE(jit, info_log_sizes) {
    bind_primary_context();
    for (const int size : {0, 1, 2, 8}) {
        log_buffer log;
        option_list options = log.as_info_log(1, size);
        OBSERVE("size_" + format_value(size), load_with_options(options, make_ptx(noop_ptx)));
        OBSERVE("log", log.describe_extent() + "/slot:" + format_value(options.get_value(1)));
    }
}

PROBE_CASE(jit, log_buffer_without_size) {
    bind_primary_context();
    log_buffer errors, info;
    OBSERVE("error", load_with_options({{CU_JIT_ERROR_LOG_BUFFER, errors.data()}}, invalid_ptx));
    OBSERVE("log", errors.describe_state());
    OBSERVE("info",
            load_with_options({{CU_JIT_INFO_LOG_BUFFER, info.data()}, {CU_JIT_LOG_VERBOSE, 1}}, kernels_ptx));
    OBSERVE("log", info.describe_state());
    OBSERVE("link", link_and_describe({{CU_JIT_INFO_LOG_BUFFER, info.data()}, {CU_JIT_LOG_VERBOSE, 1}}));
}

PROBE_CASE(jit, log_size_without_buffer) {
    bind_primary_context();
    option_list size_only{{CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 64}},
        null_buffer{{CU_JIT_ERROR_LOG_BUFFER, 0}, {CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 64}};
    OBSERVE("size_only", load_with_options(size_only, invalid_ptx));
    OBSERVE("slot", size_only.get_value(0));
    OBSERVE("null_buffer", load_with_options(null_buffer, invalid_ptx));
    OBSERVE("slot", null_buffer.get_value(1));
    OBSERVE("info", load_with_options({{CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, 64}, {CU_JIT_LOG_VERBOSE, 1}},
                                      kernels_ptx));
    OBSERVE("link", link_and_describe({{CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, 64}, {CU_JIT_LOG_VERBOSE, 1}}));
}

PROBE_CASE(jit, log_size_overstated) {
    bind_primary_context();
    const guarded_buffer buffer(allocate_pageable(), 8);
    OBSERVE("load", load_with_options({{CU_JIT_ERROR_LOG_BUFFER, buffer.data()},
                                       {CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 4096}},
                                      invalid_ptx));
}

PROBE_CASE(jit, log_of_size_0) {
    bind_primary_context();
    const guarded_buffer empty(allocate_pageable(), 0);
    OBSERVE("null_buffer",
            load_with_options({{CU_JIT_ERROR_LOG_BUFFER, 0}, {CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 0}},
                              invalid_ptx));
    OBSERVE("empty_buffer", load_with_options({{CU_JIT_ERROR_LOG_BUFFER, empty.data()},
                                               {CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 0}},
                                              kernels_ptx));
}

PROBE_CASE(jit, outputs_when_options_are_rejected) {
    bind_primary_context();
    log_buffer log;
    option_list options{{CU_JIT_ERROR_LOG_BUFFER, log.data()},
                        {CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, log_buffer::capacity},
                        {CU_JIT_WALL_TIME, slot_pattern},
                        {CU_JIT_MAX_REGISTERS, 0}};
    OBSERVE("load", load_with_options(options, kernels_ptx));
    OBSERVE("log", log.describe_state() + "/slot:" + format_value(options.get_value(1)));
    OBSERVE("time", describe_wall_time(options.get_value(2)));
}

PROBE_CASE(jit, error_messages) {
    bind_primary_context();
    const auto get_error_message = [](const std::string& image, jit_option extra = {CU_JIT_LOG_VERBOSE, 0}) {
        log_buffer log;
        const CUresult result = load_with_options({{CU_JIT_ERROR_LOG_BUFFER, log.data()},
                                                   {CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, log_buffer::capacity},
                                                   extra},
                                                  image);
        return format_value(result) + ":" + quote_string(log.get_message());
    };
    OBSERVE("syntax", get_error_message(invalid_ptx));
    OBSERVE("version", get_error_message(make_ptx(noop_ptx, "99.0")));
    OBSERVE("target", get_error_message(make_ptx(noop_ptx, "9.0", "sm_100")));
    OBSERVE("bom", get_error_message("\xEF\xBB\xBF" + kernels_ptx));
    OBSERVE("undefined", get_error_message(caller_ptx));
    OBSERVE("non_ascii", get_error_message(kernels_ptx + "// caf\xC3\xA9\n"));
    OBSERVE("sm3x", get_error_message(kernels_ptx, {CU_JIT_NEW_SM3X_OPT, 0}));
    OBSERVE("other_target", get_error_message(kernels_ptx, {CU_JIT_TARGET, CU_TARGET_COMPUTE_80}));
    OBSERVE("invalid_target", get_error_message(kernels_ptx, {CU_JIT_TARGET, 91}));
}

PROBE_CASE(jit, read_only_arrays) {
    bind_primary_context();
    const auto try_load_read_only = [](option_list options) {
        const guarded_buffer keys(options.keys), values(options.values);
        keys.make_read_only();
        values.make_read_only();
        return cuModuleLoadDataEx(get_scratch_output<CUmodule>(), kernels_ptx.c_str(), options.count(),
                                  keys.data<CUjit_option>(), values.data<void*>());
    };
    OBSERVE("inputs", try_load_read_only({{CU_JIT_MAX_REGISTERS, 32}, {CU_JIT_OPTIMIZATION_LEVEL, 3}}));
    OBSERVE("threads_per_block", try_load_read_only({{CU_JIT_THREADS_PER_BLOCK, 64}}));
}

PROBE_CASE(jit, disk_cache) {
    char directory[] = "/tmp/probe-XXXXXX";
    setenv("CUDA_CACHE_PATH", mkdtemp(directory), 1);
    setenv("CUDA_CACHE_DISABLE", "0", 1);
    bind_primary_context();
    for (const char* label : {"cold", "warm"}) {
        log_buffer log;
        REQUIRE_SUCCESS(load_with_options(log.as_info_log(1), make_heavy_ptx()));
        OBSERVE(label, log.describe_state());
    }
    OBSERVE("other_options", compile_and_describe({{CU_JIT_MAX_REGISTERS, 32}}));
    std::filesystem::remove_all(directory);
}

PROBE_CASE(jit, optimization_level) {
    bind_primary_context();
    observe_option_values(CU_JIT_OPTIMIZATION_LEVEL, {0, 4, 5, 100, 0xffffffff});
    for (const int level : {0, 1, 4})
        OBSERVE("debug_" + format_value(level),
                compile_and_describe({{CU_JIT_GENERATE_DEBUG_INFO, 1}, {CU_JIT_OPTIMIZATION_LEVEL, level}}));
    OBSERVE("debug_link",
            link_and_describe({{CU_JIT_GENERATE_DEBUG_INFO, 1}, {CU_JIT_OPTIMIZATION_LEVEL, 3}}));
    OBSERVE("debug_split",
            link_and_describe({{CU_JIT_GENERATE_DEBUG_INFO, 1}}, {{CU_JIT_OPTIMIZATION_LEVEL, 3}}));
}

PROBE_CASE(jit, remaining_options) {
    bind_primary_context();
    observe_option_values(CU_JIT_FALLBACK_STRATEGY, {0, 2}, "fallback_");
    observe_option_values(CU_JIT_NEW_SM3X_OPT, {0, 1}, "sm3x_");
    observe_option_values(CU_JIT_FAST_COMPILE, {1, 2}, "fast_");
    observe_option_values(CU_JIT_TARGET_FROM_CUCONTEXT, {0, 99}, "context_");
    observe_option_values(CU_JIT_SPLIT_COMPILE, {0, -1}, "split_");
    observe_option_values(CU_JIT_MAX_THREADS_PER_BLOCK, {0, 128, 1025, 0x7fffffff}, "max_threads_");
    OBSERVE("null_arrays",
            cuModuleLoadDataEx(get_scratch_output<CUmodule>(), kernels_ptx.c_str(), 1, nullptr, nullptr));
    OBSERVE("null_link_arrays", cuLinkCreate(1, nullptr, nullptr, get_scratch_output<CUlinkState>()));
    OBSERVE("null_link_output", cuLinkCreate(0, nullptr, nullptr, nullptr));
}

PROBE_CASE(jit, written_back) {
    bind_primary_context();
    for (const std::int64_t threads : {1LL, 33LL, 2048LL, 0x100000040LL, 0xffffffffLL}) {
        option_list options{{CU_JIT_THREADS_PER_BLOCK, threads}};
        OBSERVE("load", load_with_options(options, kernels_ptx));
        OBSERVE("threads_" + format_value(threads), options.get_value(0));
    }
    for (const std::string& image : {kernels_ptx, invalid_ptx, std::string("nonsense")}) {
        option_list options{{CU_JIT_WALL_TIME, slot_pattern}};
        OBSERVE("load", load_with_options(options, image));
        OBSERVE("time", describe_wall_time(options.get_value(0)));
    }
    option_list timed{{CU_JIT_WALL_TIME, slot_pattern}};
    const CUlinkState link = create_link(timed);
    OBSERVE("created", describe_wall_time(timed.get_value(0)));
    timed.values[0] = reinterpret_cast<void*>(slot_pattern);
    REQUIRE_SUCCESS(add_ptx(link, kernels_ptx));
    OBSERVE("added", describe_wall_time(timed.get_value(0)));
    REQUIRE_SUCCESS(complete_link(link));
    OBSERVE("completed", describe_wall_time(timed.get_value(0)));
    option_list input{{CU_JIT_THREADS_PER_BLOCK, 33}};
    std::string source = kernels_ptx;
    REQUIRE_SUCCESS(cuLinkAddData(create_link(), CU_JIT_INPUT_PTX, source.data(), source.size(), nullptr, 1,
                                  input.keys.data(), input.values.data()));
    OBSERVE("input_threads", input.get_value(0));
}

PROBE_CASE(jit, log_states) {
    bind_primary_context();
    log_buffer errors, info, wide_size_log, link_log, verbose;
    option_list reused = errors.as_error_log();
    OBSERVE("valid", load_with_options(reused, kernels_ptx));
    OBSERVE("log", errors.describe_extent() + "/slot:" + format_value(reused.get_value(1)));
    OBSERVE("invalid", load_with_options(reused, invalid_ptx));
    OBSERVE("log", errors.describe_state() + "/slot:" + format_value(reused.get_value(1)));
    option_list info_options = info.as_info_log(1);
    OBSERVE("info_of_invalid", load_with_options(info_options, invalid_ptx));
    OBSERVE("log", info.describe_state() + "/slot:" + info.describe_size(info_options.get_value(1)));
    option_list wide_size_options = wide_size_log.as_error_log(0x100000010);
    OBSERVE("high_half", load_with_options(wide_size_options, invalid_ptx));
    OBSERVE("log",
            wide_size_log.describe_extent() + "/high:" + format_value(wide_size_options.get_value(1) >> 32));
    option_list options = link_log.as_error_log();
    const CUlinkState link = create_link(options);
    OBSERVE("created", link_log.describe_extent() + "/slot:" + format_value(options.get_value(1)));
    REQUIRE_SUCCESS(add_ptx(link, kernels_ptx));
    OBSERVE("added", link_log.describe_extent() + "/slot:" + format_value(options.get_value(1)));
    option_list verbose_options = verbose.as_info_log(1);
    const CUlinkState second = create_link(verbose_options);
    REQUIRE_SUCCESS(add_ptx(second, kernels_ptx));
    OBSERVE("info_added", verbose.describe_state());
    REQUIRE_SUCCESS(complete_link(second));
    OBSERVE("info_completed",
            verbose.describe_state() + "/slot:" + verbose.describe_size(verbose_options.get_value(1)));
}

PROBE_CASE(jit, named_symbols) {
    bind_primary_context();
    const char *extern_names[] = {"outside", "outside"}, *unused_names[] = {"spare"};
    void* addresses[] = {allocate_pinned(), allocate_pinned()};
    const auto make_symbol_options = [&](const char** names, int count) -> option_list {
        return {{CU_JIT_GLOBAL_SYMBOL_NAMES, names},
                {CU_JIT_GLOBAL_SYMBOL_ADDRESSES, addresses},
                {CU_JIT_GLOBAL_SYMBOL_COUNT, count}};
    };
    OBSERVE("unused", load_with_options(make_symbol_options(unused_names, 1), kernels_ptx));
    OBSERVE("matching", load_with_options(make_symbol_options(extern_names, 1), extern_global_ptx));
    OBSERVE("twice", load_with_options(make_symbol_options(extern_names, 2), kernels_ptx));
    OBSERVE("none", load_with_options(make_symbol_options(extern_names, 0), kernels_ptx));
    OBSERVE("count_0_alone", load_with_options({{CU_JIT_GLOBAL_SYMBOL_COUNT, 0}}, kernels_ptx));
    option_list matching = make_symbol_options(extern_names, 1);
    const CUlinkState link = create_link(matching);
    OBSERVE("link_add", add_ptx(link, extern_global_ptx));
    OBSERVE("link_complete", complete_link(link));
    const char *heavy[] = {"heavy"}, *substring[] = {"eav"}, *superstring[] = {"heavyweight"};
    for (const char** names : {heavy, substring, superstring, unused_names}) {
        const option_list kernels{{CU_JIT_REFERENCED_KERNEL_NAMES, names},
                                  {CU_JIT_REFERENCED_KERNEL_COUNT, 1}};
        OBSERVE(std::string("load_") + names[0], compile_and_describe(kernels));
        OBSERVE(std::string("link_") + names[0], link_and_describe(kernels));
    }
    OBSERVE("names_only", link_and_describe({{CU_JIT_REFERENCED_KERNEL_NAMES, unused_names}}));
    OBSERVE("variables", link_and_describe({{CU_JIT_REFERENCED_VARIABLE_NAMES, unused_names},
                                            {CU_JIT_REFERENCED_VARIABLE_COUNT, 1}}));
}

PROBE_CASE(jit, options_with_cubin) {
    bind_primary_context();
    std::string cubin;
    link_and_describe({}, {}, &cubin);
    OBSERVE("registers", compile_and_describe({{CU_JIT_MAX_REGISTERS, 32}}, cubin));
    OBSERVE("registers_0", compile_and_describe({{CU_JIT_MAX_REGISTERS, 0}}, cubin));
    OBSERVE("target_80", compile_and_describe({{CU_JIT_TARGET, 80}}, cubin));
    OBSERVE("target_90", compile_and_describe({{CU_JIT_TARGET, 90}}, cubin));
    OBSERVE("sm3x", compile_and_describe({{CU_JIT_NEW_SM3X_OPT, 0}}, cubin));
    log_buffer log;
    REQUIRE_SUCCESS(load_with_options(log.as_info_log(1), cubin));
    OBSERVE("info", log.describe_state());
    OBSERVE("fat_binary", cuModuleLoadFatBinary(get_scratch_output<CUmodule>(), cubin.data()));
    OBSERVE("linked_again", cuLinkAddData(create_link(), CU_JIT_INPUT_CUBIN, cubin.data(), cubin.size(),
                                          "input", 0, nullptr, nullptr));
    OBSERVE("as_ptx", cuLinkAddData(create_link(), CU_JIT_INPUT_PTX, cubin.data(), cubin.size(), "input", 0,
                                    nullptr, nullptr));
    std::fill(cubin.begin() + 64, cubin.end(), 0);
    OBSERVE("zeroed", try_load_module(cubin));
}

}  // namespace probe
