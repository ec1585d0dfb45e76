// Loading a module, and looking up its kernels and variables.
#include "support/fixtures.hpp"

namespace custody::testing {
namespace {

/// Provides a module that has variables and no kernels.
struct variable_lookup_fixture : context_fixture {
    const custody::module variable_module = compile_and_load(
        "namespace a { __device__ int x; } namespace b { __device__ int x; }"
        "__device__ char odd[3];");
};

}  // namespace

TEST_CASE_METHOD(context_fixture, "context::load_file fails with errc::file_error for a missing file",
                 "[module]") {
    CHECK(require_error(context.load_file("missing.ptx")) == errc::file_error);
}

TEST_CASE("context::load applies options that need PTX with a driver that is older than NVRTC",
          "[module][jit]") {
    const context_fixture fixture{{.driver_version = {12, 4}}};
    CHECK(fixture.context.load(get_common_kernels(), {.max_registers = 64}));
}

TEST_CASE("context::load does not pass the driver a cubin from a later major version", "[module][jit]") {
    const driver_fixture fixture{{.driver_version = {12, 4}}};
    bool was_cubin_loaded = false;
    const driver observed_driver =
        fixture.cuda.with(call::module_load_data, [&](CUmodule* handle, const void* bytes, auto... options) {
            was_cubin_loaded = *static_cast<const char*>(bytes) == '\177';  // the first byte of an ELF file
            return fixture.cuda.unsafe_table()(call::module_load_data, handle, bytes, options...);
        });
    require_value(require_value(context::primary(observed_driver)).load(get_common_kernels()));
    const version nvrtc_version = require_value(require_value(compiler::load()).version());
    CHECK(was_cubin_loaded == (nvrtc_version.major == 12 && nvrtc_version.minor > 4));
}

TEST_CASE_METHOD(variable_lookup_fixture,
                 "module::variable needs a qualified name if the unqualified one is ambiguous", "[module]") {
    CHECK(require_error(variable_module.variable<int>("x")).message() == contains_substring{"ambiguous"});
    CHECK(require_value(variable_module.variable<int>("::a::x")).size() == 1);
}

TEST_CASE_METHOD(variable_lookup_fixture,
                 "module::variable does not match an empty name or one that contains a null character",
                 "[module]") {
    CHECK(require_error(variable_module.variable<int>("")) == errc::not_found);
    CHECK(require_error(variable_module.variable<char>(std::string_view{"odd\0", 4})) == errc::not_found);
}

TEST_CASE_METHOD(variable_lookup_fixture,
                 "module::variable rejects an element size that does not divide the variable's size",
                 "[module]") {
    CHECK(require_error(variable_module.variable<short>("odd")) == errc::size_mismatch);
}

TEST_CASE_METHOD(variable_lookup_fixture, "module::kernel lists no candidates for a module without kernels",
                 "[module][kernel]") {
    CHECK(require_error(variable_module.kernel("any")).message() == contains_substring{"candidates: none"});
}

TEST_CASE_METHOD(context_fixture, "module::kernel truncates a long list of candidates", "[module][kernel]") {
    std::string source;
    for (char name = 'a'; name <= 'm'; ++name) source += std::string{"__global__ void "} + name + "() {}";
    CHECK(require_error(compile_and_load(source).kernel("z")).message() == contains_substring{"k, l, ..."});
}

TEST_CASE_METHOD(context_fixture,
                 "any_kernel::get_max_occupancy_block_size rejects an excessive shared memory size",
                 "[kernel]") {
    CHECK(require_error(scale.get_max_occupancy_block_size(SIZE_MAX)) == errc::invalid_launch);
}

}  // namespace custody::testing
