#include "support/fixtures.hpp"

namespace custody::testing {
namespace {

/// A context on a simulated CUDA 12.4 driver.
struct old_driver_fixture : driver_fixture {
    old_driver_fixture() : driver_fixture{{.driver_version = {12, 4}}} {}

    custody::context context = require_value(context::primary(cuda));
};

}  // namespace

TEST_CASE_METHOD(context_fixture, "context::load passes each link option to the driver with its value",
                 "[jit][module]") {
    require_value(context.load(get_common_kernels(), {.max_registers = 40,
                                                      .max_threads_per_block = 512,
                                                      .override_directives = true,
                                                      .optimization = optimization_level::o2,
                                                      .target = require_value(architecture::parse("sm_90a")),
                                                      .fallback = fallback_strategy::prefer_binary,
                                                      .line_info = true,
                                                      .caching = load_caching::l1_and_l2,
                                                      .position_independent = false,
                                                      .verbose = true,
                                                      .error_log_bytes = 777}));
    auto received_options = simulator->options_received(call::module_load_data);
    CHECK(received_options.erase(CU_JIT_INFO_LOG_BUFFER) + received_options.erase(CU_JIT_ERROR_LOG_BUFFER) +
              received_options.erase(CU_JIT_WALL_TIME) ==
          3);
    CHECK(received_options ==
          decltype(received_options){{CU_JIT_MAX_REGISTERS, 40},
                                     {CU_JIT_MAX_THREADS_PER_BLOCK, 512},
                                     {CU_JIT_OVERRIDE_DIRECTIVE_VALUES, 1},
                                     {CU_JIT_OPTIMIZATION_LEVEL, 2},
                                     {CU_JIT_TARGET, CU_TARGET_COMPUTE_90A},
                                     {CU_JIT_FALLBACK_STRATEGY, CU_PREFER_BINARY},
                                     {CU_JIT_GENERATE_LINE_INFO, 1},
                                     {CU_JIT_CACHE_MODE, CU_JIT_CACHE_OPTION_CA},
                                     {CU_JIT_POSITION_INDEPENDENT_CODE, 0},
                                     {CU_JIT_LOG_VERBOSE, 1},
                                     {CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, link_options::default_log_bytes},
                                     {CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 777}});
}

TEST_CASE_METHOD(context_fixture,
                 "context::make_linker rejects an invalid option by name before calling the driver",
                 "[jit]") {
    const std::pair<link_options, const char*> cases[] = {
        {{.max_registers = 0}, "max_registers"},
        {{.max_registers = 256}, "max_registers"},
        {{.min_threads_per_block = 0}, "min_threads_per_block"},
        {{.max_threads_per_block = ~0U}, "max_threads_per_block"},
        {{.min_threads_per_block = 64, .max_threads_per_block = 32}, "min_threads_per_block"},
        {{.min_threads_per_block = 64, .target = architecture{9, 0}}, "target"},
        {{.min_blocks_per_multiprocessor = 2}, "min_blocks_per_multiprocessor"},
        {{.max_registers = 32, .max_threads_per_block = 64, .min_blocks_per_multiprocessor = 2},
         "min_blocks_per_multiprocessor"},
        {{.max_threads_per_block = 1024, .min_blocks_per_multiprocessor = 3},
         "min_blocks_per_multiprocessor"},
        {{.override_directives = true}, "override_directives"},
        {{.optimization = optimization_level::o3, .debug_info = true}, "debug_info"},
        {{.debug_info = true, .line_info = true}, "line_info"},
        {{.target = architecture{9, 1}}, "target"},
        {{.target = architecture{3, 0}}, "target"},
        {{.fallback = fallback_strategy::prefer_ptx}, "fallback"},
        {{.info_log_bytes = 0}, "info_log_bytes"},
        {{.error_log_bytes = std::size_t{1} << 32}, "error_log_bytes"}};
    for (const auto& [options, field_name] : cases) {
        const error failure = require_error(context.make_linker(options));
        CHECK(failure == errc::invalid_options);
        CHECK(failure.message() == contains_substring{field_name});
    }
    CHECK(simulator->calls_made(call::link_create) == 0);
}

TEST_CASE_METHOD(context_fixture, "linker::add rejects an optimization level if the linker has debug_info",
                 "[jit]") {
    const auto link = require_value(context.make_linker({.debug_info = true}));
    CHECK(require_error(link.add(get_common_kernels(), {.optimization = optimization_level::o3})).message() ==
          contains_substring{"debug_info"});
}

TEST_CASE_METHOD(context_fixture,
                 "linker::add rejects a register limit combined with min_blocks_per_multiprocessor",
                 "[jit]") {
    const link_options block_limit{.max_threads_per_block = 64, .min_blocks_per_multiprocessor = 2};
    for (const link_options& register_limit :
         {link_options{.max_registers = 32}, {.min_threads_per_block = 32}}) {
        for (const auto& [linker_options, input_options] :
             {std::pair{block_limit, register_limit}, {register_limit, block_limit}})
            CHECK(require_error(require_value(context.make_linker(linker_options))
                                    .add(get_common_kernels(), input_options))
                      .message() == contains_substring{"min_blocks_per_multiprocessor"});
    }
}

TEST_CASE_METHOD(old_driver_fixture,
                 "context::make_linker rejects an option that the driver version does not support", "[jit]") {
    CHECK(require_error(context.make_linker({.split_compile_threads = 2})).message() ==
          contains_substring{"split_compile_threads"});
    CHECK(require_error(context.make_linker({.target = architecture{10, 0}})).message() ==
          contains_substring{"sm_100"});
}

TEST_CASE_METHOD(old_driver_fixture, "context::load accepts PTX from an NVRTC that is newer than the driver",
                 "[jit][module]") {
    CHECK(require_value(require_value(context.load(get_common_kernels())).kernel_count()) == 4);
}

TEST_CASE_METHOD(old_driver_fixture, "linker::add accepts PTX from an NVRTC that is newer than the driver",
                 "[jit]") {
    const auto link = require_value(context.make_linker());
    require_value(link.add(get_common_kernels()));
    CHECK(require_value(link.report()).errors.text.empty());
    CHECK(require_value(require_value(context.load(require_value(link.finish()))).kernel_count()) == 4);
}

}  // namespace custody::testing
