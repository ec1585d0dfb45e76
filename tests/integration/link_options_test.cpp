// Tests the effect of link_options on context::load and on the linker.
#include "support/fixtures.hpp"

#include <random>

namespace custody::testing {
namespace {

/// Returns PTX for a kernel that needs many registers. Each call returns different text, so that the driver's
/// JIT cache cannot supply the result.
image make_high_register_image() {
    static const image compiled_image = require_value(compile(R"(
        __global__ void use_many_registers(float* data, int round_count) {
            float values[80];
            for (int i = 0; i < 80; ++i) values[i] = data[i];
            for (int round = 0; round < round_count; ++round)
                for (int i = 0; i < 80; ++i) values[i] = values[i] * values[(i + 7) % 80] + 1;
            for (int i = 0; i < 80; ++i) data[i] = values[i];
        })"));
    const auto timestamp = std::chrono::steady_clock::now().time_since_epoch().count();
    return require_value(image::from_ptx(std::string{compiled_image.ptx()} + ".global .u32 unique_" +
                                         std::to_string(timestamp) + ";\n"));
}

/// Returns options in which each field is set with probability 1/4. Values favor the ends of their range.
link_options generate_link_options(std::mt19937& generator, architecture device_architecture) {
    const auto generate_optional = [&](unsigned min_value, unsigned max_value) -> std::optional<unsigned> {
        if (generator() % 4 != 0) return std::nullopt;
        const auto choice = generator() % 4;
        return choice == 0   ? min_value
               : choice == 1 ? max_value
                             : std::uniform_int_distribution{min_value, max_value}(generator);
    };
    const auto generate_flag = [&] { return generator() % 4 == 0; };
    link_options options{generate_optional(24, 255), generate_optional(1, 1024), generate_optional(1, 1024),
                         generate_optional(1, 32), generate_flag()};
    if (const auto level = generate_optional(0, 4))
        options.optimization = static_cast<optimization_level>(*level);
    if (const auto features = generate_optional(0, 1))
        options.target = {device_architecture.major, device_architecture.minor,
                          static_cast<architecture::feature_set>(*features)};
    if (const auto strategy = generate_optional(0, 1))
        options.fallback = static_cast<fallback_strategy>(*strategy);
    if (const auto caching = generate_optional(0, 1)) options.caching = static_cast<load_caching>(*caching);
    if (const auto is_enabled = generate_optional(0, 1)) options.position_independent = *is_enabled != 0;
    options.debug_info = generate_flag();
    options.line_info = generate_flag();
    options.verbose = generate_flag();
    options.split_compile_threads = generate_optional(0, 1024);
    options.info_log_bytes = generate_optional(2, 1 << 16);
    options.error_log_bytes = generate_optional(2, 1 << 16);
    return options;
}

}  // namespace

TEST_CASE_METHOD(context_fixture, "link_options limit a kernel's registers and threads per block",
                 "[jit][kernel]") {
    const auto get_attributes = [&](const link_options& options) {
        return require_value(
            require_value(
                require_value(context.load(make_high_register_image(), options)).kernel("use_many_registers"))
                .attributes());
    };
    CHECK(get_attributes({}).registers > 24);
    CHECK(get_attributes({.max_registers = 24}).registers == 24);
    CHECK(get_attributes({.max_threads_per_block = 128}).max_threads_per_block == 128);
    CHECK(get_attributes({.min_threads_per_block = 1024}).max_threads_per_block == 1024);
    CHECK(get_attributes({.max_threads_per_block = 256, .min_blocks_per_multiprocessor = 8}).registers <= 32);
}

TEST_CASE_METHOD(context_fixture, "module::report has no info log or thread count by default",
                 "[jit][module]") {
    const link_report report =
        require_value(require_value(context.load(make_high_register_image())).report());
    CHECK(report.info.text.empty());
    CHECK_FALSE(report.threads_per_block);
}

TEST_CASE_METHOD(context_fixture, "module::report has the info log, time and thread count of a verbose load",
                 "[jit][module]") {
    const link_report report =
        require_value(require_value(context.load(make_high_register_image(),
                                                 {.min_threads_per_block = 33, .verbose = true}))
                          .report());
    CHECK(report.info.text == contains_substring{"ptxas info"});
    CHECK_FALSE(report.info.truncated);
    CHECK(report.wall_time > 0ms);
    CHECK(report.threads_per_block == 64U);
}

TEST_CASE_METHOD(context_fixture, "module::report truncates the info log to link_options::info_log_bytes",
                 "[jit][module]") {
    const link_report report = require_value(
        require_value(context.load(make_high_register_image(), {.verbose = true, .info_log_bytes = 8}))
            .report());
    CHECK(report.info.text == "ptxas i");
    CHECK(report.info.truncated);
}

TEST_CASE_METHOD(context_fixture, "linker applies the options of the link and of each input", "[jit]") {
    const auto jit_linker = require_value(context.make_linker({.verbose = true}));
    require_value(jit_linker.add(make_high_register_image(), {.max_registers = 24}));
    CHECK(require_value(require_value(require_value(context.load(require_value(jit_linker.finish())))
                                          .kernel("use_many_registers"))
                            .attributes())
              .registers == 24);
    CHECK_FALSE(require_value(jit_linker.report()).info.text.empty());
}

TEST_CASE_METHOD(context_fixture, "context::load rejects code that targets another architecture",
                 "[jit][module]") {
    const architecture other_architecture{
        require_value(require_value(context.device()).compute_capability()).major == 8 ? 9U : 8U, 0};
    SECTION("PTX loaded with that target") {
        CHECK(require_error(context.load(make_high_register_image(), {.target = other_architecture}))
                  .message() == contains_substring{"target does not run on this device"});
    }
    SECTION("an image linked for that target") {
        const auto jit_linker = require_value(context.make_linker({.target = other_architecture}));
        require_value(jit_linker.add(make_high_register_image()));
        CHECK(require_error(context.load(require_value(jit_linker.finish()))).message() ==
              contains_substring{"no code for this device"});
    }
}

TEST_CASE_METHOD(context_fixture, "the driver accepts every random link_options that custody accepts",
                 "[slow][jit]") {
    const architecture device_architecture =
        require_value(require_value(context.device()).compute_capability());
    const image small_image = require_value(compile("__global__ void small(int* out) { *out = 1; }"));
    const auto link_with_options = [&](const link_options& linker_options,
                                       const link_options& input_options) -> result<void> {
        CUSTODY_TRY_ASSIGN(const auto jit_linker, context.make_linker(linker_options));
        CUSTODY_TRY(jit_linker.add(small_image, input_options));
        CUSTODY_TRY(jit_linker.finish());
        return success();
    };
    std::mt19937 generator{2000};
    int accepted_count = 0;
    for (int attempt = 0; attempt < 100'000 && accepted_count < 2000; ++attempt) {
        CAPTURE(attempt);
        const link_options options = generate_link_options(generator, device_architecture);
        const auto link_result =
            accepted_count % 3 == 0 ? map(context.load(small_image, options), [](auto&&) {})
            : accepted_count % 3 == 1
                ? link_with_options(options, {})
                : link_with_options(generate_link_options(generator, device_architecture), options);
        if (!link_result && link_result.error() == errc::invalid_options) continue;
        require_value(link_result);
        ++accepted_count;
    }
    CHECK(accepted_count == 2000);
}

}  // namespace custody::testing
