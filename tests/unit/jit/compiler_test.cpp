#include "support/fixtures.hpp"

#include <custody/nvrtc_table.hpp>

namespace custody::testing {
namespace {

constexpr std::string_view arithmetic_kernel_source =
    "__global__ void k(float* x) { *x = x[1] * x[2] + x[3] / x[4]; }";

std::string compile_arithmetic_kernel(const compile_options& options) {
    return std::string{require_value(compile(arithmetic_kernel_source, options)).ptx()};
}

nvrtc_table load_nvrtc_table() { return require_value(compiler::load()).unsafe_table(); }

/// Returns a compiler in which `function` always fails with NVRTC_ERROR_INTERNAL_ERROR.
template <class... Parameters>
compiler make_failing_compiler(nvrtcResult (*nvrtc_table::*function)(Parameters...)) {
    nvrtc_table table = load_nvrtc_table();
    table.*function = [](Parameters...) { return NVRTC_ERROR_INTERNAL_ERROR; };
    return compiler{table};
}

}  // namespace

TEST_CASE("compiler::load_from rejects a library that does not exist", "[jit]") {
    CHECK(require_error(compiler::load_from("libno_such_nvrtc.so")) == errc::compiler_not_found);
}

TEST_CASE("compiler::load_from names a missing NVRTC function", "[jit]") {
    CHECK(require_error(compiler::load_from("libm.so.6")).message() == contains_substring{"nvrtcVersion"});
}

TEST_CASE("compile stores warnings in image::log", "[jit]") {
    CHECK(require_value(compile("__global__ void k() { int unused; }")).log() ==
          contains_substring{"unused"});
}

TEST_CASE("compile returns the log as the detail of a compilation error", "[jit]") {
    const error failure = require_error(compile("__global__ void k() { undeclared; }", {.name = "user.cu"}));
    CHECK(failure == errc::compile_failed);
    CHECK(failure.detail() == contains_substring{"user.cu(1)"});
}

TEST_CASE("compile rejects an unknown flag", "[jit]") {
    CHECK(require_error(compile("", {.flags = {"--no-such-flag"}})) == errc::invalid_options);
}

TEST_CASE("compile rejects cubin output without a target", "[jit]") {
    CHECK(require_error(compile("", {.output = compile_output::cubin})).message() ==
          contains_substring{"requires compile_options::target"});
}

TEST_CASE("compile rejects a NUL byte in any input string", "[jit]") {
    const std::string text_with_nul{"a\0b", 3};
    CHECK(require_error(compile(text_with_nul)).message() == contains_substring{"NUL"});
    CHECK(require_error(compile("", {.instantiate = {text_with_nul}})).message() ==
          contains_substring{"instantiate"});
    CHECK(require_error(compile("", {.flags = {text_with_nul}})).message() == contains_substring{"flags"});
    CHECK(require_error(compile("", {.name = text_with_nul})).message() == contains_substring{"name"});
}

TEST_CASE("image::get_mangled_name rejects an expression that was not instantiated", "[jit][image]") {
    CHECK(require_error(require_value(compile("")).get_mangled_name("k<1>")) == errc::not_found);
}

TEST_CASE("compile_options::fuse_multiply_add controls fma generation", "[jit]") {
    CHECK(compile_arithmetic_kernel({}) == contains_substring{"fma.rn"});
    CHECK(compile_arithmetic_kernel({.fuse_multiply_add = false}) != contains_substring{"fma.rn"});
}

TEST_CASE("compile_options::fast_math enables approximate division", "[jit]") {
    CHECK(compile_arithmetic_kernel({.fast_math = true}) == contains_substring{"div.approx"});
}

TEST_CASE("compile_options::debug enables debug information", "[jit]") {
    CHECK(compile_arithmetic_kernel({.debug = debug_level::full}) == contains_substring{", debug"});
}

TEST_CASE("compile_options::target sets the PTX target", "[jit]") {
    CHECK(compile_arithmetic_kernel({.target = require_value(architecture::parse("sm_90a"))}) ==
          contains_substring{".target sm_90a"});
}

TEST_CASE("compile_options::output selects a cubin", "[jit]") {
    CHECK(require_value(compile(arithmetic_kernel_source,
                                {.output = compile_output::cubin, .target = architecture{9, 0}}))
              .kind() == image_kind::cubin);
}

TEST_CASE("compile_options::standard selects the C++ standard", "[jit]") {
    CHECK(compile("static_assert(__cplusplus == 201703);", {.standard = cpp_standard::cpp17}));
}

TEST_CASE("compile_options::name becomes the image name", "[jit]") {
    CHECK(require_value(compile("", {.name = "user.cu"})).name() == "user.cu");
}

// A temporary_file is always named "image".
TEST_CASE("compile_options::include_paths are searched for headers", "[jit]") {
    const temporary_file header{"#define FOUND"};
    CHECK(compile("#include <image>\nFOUND", {.include_paths = {header.path.parent_path()}}));
}

TEST_CASE("compile explains a failure caused by a byte-order mark in a header file", "[jit]") {
    const temporary_file header{"\xef\xbb\xbf#define FOUND"};
    CHECK(require_error(compile("#include <image>", {.include_paths = {header.path.parent_path()}}))
              .message() == contains_substring{"byte-order mark"});
}

TEST_CASE("compile_options::headers overrides a built-in header of the same name", "[jit]") {
    CHECK(compile("#include <custody/device/span.hpp>\nstatic_assert(OVERRIDDEN);",
                  {.headers = {{"custody/device/span.hpp", "#define OVERRIDDEN true"}}}));
}

TEST_CASE("compile rejects two headers with the same name", "[jit]") {
    CHECK(require_error(compile("", {.headers = {{"a.h", ""}, {"a.h", ""}}})).detail() == "a.h");
}

TEST_CASE("compiler::version returns the NVRTC version", "[jit]") {
    CHECK(require_value(compiler{load_nvrtc_table()}.version()).major >= 12);
}

TEST_CASE("compiler::version reports an NVRTC failure", "[jit]") {
    CHECK(require_error(make_failing_compiler(&nvrtc_table::version).version()) == errc::compile_failed);
}

TEST_CASE("compiler::compile maps NVRTC_ERROR_OUT_OF_MEMORY to errc::out_of_host_memory", "[jit]") {
    nvrtc_table table = load_nvrtc_table();
    table.compile_program = [](nvrtcProgram, int, const char* const*) { return NVRTC_ERROR_OUT_OF_MEMORY; };
    CHECK(require_error(compiler{table}.compile("")) == errc::out_of_host_memory);
}

TEST_CASE("compiler rejects an nvrtc_table with a null function", "[jit]") {
    nvrtc_table table = load_nvrtc_table();
    table.get_ptx = nullptr;
    CHECK(require_error(compiler{table}.compile("")) == errc::compiler_not_found);
    CHECK(require_error(compiler{table}.version()) == errc::compiler_not_found);
}

TEST_CASE("compiler::compile reports a failure of each NVRTC function", "[jit]") {
    for (const compiler& failing_compiler :
         {make_failing_compiler(&nvrtc_table::create_program),
          make_failing_compiler(&nvrtc_table::add_name_expression),
          make_failing_compiler(&nvrtc_table::get_log_size), make_failing_compiler(&nvrtc_table::get_log),
          make_failing_compiler(&nvrtc_table::get_ptx_size), make_failing_compiler(&nvrtc_table::get_ptx),
          make_failing_compiler(&nvrtc_table::get_lowered_name)}) {
        CHECK(require_error(failing_compiler.compile("template <int> __global__ void k() {}",
                                                     {.instantiate = {"k<1>"}}))
                  .message() == contains_substring{"NVRTC_ERROR_INTERNAL_ERROR"});
    }
}

}  // namespace custody::testing
