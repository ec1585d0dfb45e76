// Matching the names that users write against mangled symbols.
#include "module/symbol_name.hpp"
#include "support/fixtures.hpp"

namespace custody::testing {
namespace {

constexpr std::string_view tile_kernels_source = R"(
template <class T, size_t Size> __global__ void tile(volatile T*) {}
template __global__ void tile<unsigned, 16>(volatile unsigned*);
template __global__ void tile<unsigned, 32>(volatile unsigned*);)";

}  // namespace

TEST_CASE_METHOD(context_fixture, "module::kernel accepts equivalent spellings of template arguments",
                 "[module][kernel]") {
    const auto loaded_module = compile_and_load(tile_kernels_source);
    for (const char* name : {"tile<unsigned, 16>", "tile<unsigned int,16ul>"})
        CHECK(require_value(loaded_module.kernel<void(unsigned*)>(name)).name() ==
              "tile<unsigned int, 16ul>");
}

TEST_CASE_METHOD(context_fixture, "module::kernel does not match a prefix of a template argument",
                 "[module][kernel]") {
    CHECK(require_error(compile_and_load(tile_kernels_source).kernel("tile<unsigned, 1>")) ==
          errc::not_found);
}

TEST_CASE_METHOD(context_fixture, "module::kernel distinguishes instantiations by an integer suffix",
                 "[module][kernel]") {
    const auto loaded_module = compile_and_load(R"(
template <auto Size> __global__ void k() {}
template __global__ void k<1>();
template __global__ void k<1U>();)");
    for (const char* name : {"k<1>", "k<1u>"})
        CHECK(require_value(loaded_module.kernel(name)).name() == name);
}

TEST_CASE_METHOD(context_fixture, "any_kernel::name preserves a name that starts with restrict or volatile",
                 "[kernel]") {
    const auto loaded_module = compile_and_load(R"(
template <auto Size> __global__ void restriction() {}
template __global__ void restriction<1>();
namespace {
template <class T> __global__ void volatile_read() {}
template __global__ void volatile_read<int>();
})");
    for (const char* name : {"restriction<1>", "volatile_read<int>"})
        CHECK(require_value(loaded_module.kernel(name)).name() == name);
}

TEST_CASE_METHOD(context_fixture, "any_kernel::name omits the return type of a template", "[kernel]") {
    const auto loaded_module = compile_and_load(R"(
template <bool> struct enable_if { using type = void; };
template <class T> __global__ typename enable_if<sizeof(T) == 4>::type k(T*) {}
template __global__ void k<int>(int*);)");
    CHECK(require_value(loaded_module.kernel<void(int*)>("k")).name() == "k<int>");
}

TEST_CASE_METHOD(context_fixture, "module::kernel lists other instantiations first if one is not found",
                 "[module][kernel]") {
    const auto loaded_module = compile_and_load(R"(
__global__ void a() {}
template <class T> __global__ void sum() {}
template __global__ void sum<float>();)");
    CHECK(require_error(loaded_module.kernel("sum<double>")).message() ==
          contains_substring{"candidates: sum<float>, a"});
}

TEST_CASE("is_toolkit_constant is true for the CUDA Toolkit's read-only globals", "[module]") {
    for (const char* symbol :
         {"$str$1", "_ZTV5shape", "precalc_xorwow_matrix", "mrg32k3aM1Seq",
          "_ZN34_INTERNAL_3db650d6_4_k_cu_44cc12a64cuda3std3__47nulloptE",
          "_ZN34_INTERNAL_3db650d6_4_k_cu_44cc12a66thrust23THRUST_300001_SM_750_NS3seqE"})
        CHECK(detail::is_toolkit_constant(symbol));
}

TEST_CASE("is_toolkit_constant is false for user variables with similar names", "[module]") {
    for (const char* symbol : {"count", "_ZN6rocket6thrustE", "_ZN6thrust5totalE", "_ZN6filter5callsE",
                               "_ZZ1kN6thrust7complexIfEEE5local", "_ZN3own5totalIN6thrust7complexIfEEEE"})
        CHECK_FALSE(detail::is_toolkit_constant(symbol));
}

}  // namespace custody::testing
