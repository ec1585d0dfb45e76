// Signature validation for kernels whose symbols carry incomplete or unusual type information.
#include "module/kernel_state.hpp"
#include "support/fixtures.hpp"

namespace custody::testing {
namespace {

constexpr std::string_view dependent_types_source = R"(
template <class T> struct traits { using sum = double; };
struct pixel { using channel = float; };
template <class T> __global__ void total(const T*, typename traits<T>::sum*) {}
template <class T> __global__ void scale(typename T::channel) {}
template __global__ void total<float>(const float*, double*);
template __global__ void scale<pixel>(float);)";

}  // namespace

TEST_CASE_METHOD(context_fixture,
                 "kernel_state::validate_signature compares indirection and const for a type without RTTI",
                 "[kernel]") {
    const auto pointer_kernel =
        require_value(compile_and_load("struct s { long x; }; __global__ void k(const s*) {}").kernel("k"));
    const auto validate_parameter = [&](bool is_pointer, bool points_to_const) {
        const detail::parameter_type unnamed_type{8, 8, nullptr, is_pointer, points_to_const, false};
        return static_cast<const detail::kernel_state&>(*detail::private_access::get_state(pointer_kernel))
            .validate_signature({&unnamed_type, 1}, detail::kernel_state::const_matching::exact);
    };
    CHECK(validate_parameter(true, true));
    CHECK(require_error(validate_parameter(true, false)) == errc::signature_mismatch);
    CHECK(require_error(validate_parameter(false, false)) == errc::signature_mismatch);
}

TEST_CASE_METHOD(context_fixture, "module::kernel compares the parameter offsets of a kernel with C linkage",
                 "[module][kernel]") {
    const auto loaded_module =
        compile_and_load("struct s { int x[2]; }; extern \"C\" __global__ void k(char, s) {}");
    CHECK(require_error(loaded_module.kernel<void(char, double)>("k")).message() ==
          contains_substring{"has offset 4 in the kernel, but declared offset 8"});
}

TEST_CASE_METHOD(context_fixture, "module::kernel accepts the actual type of a dependent parameter",
                 "[module][kernel]") {
    const auto loaded_module = compile_and_load(dependent_types_source);
    CHECK(loaded_module.kernel<void(const float*, double*)>("total"));
    CHECK(loaded_module.kernel<void(float)>("scale"));
}

TEST_CASE_METHOD(context_fixture,
                 "module::kernel detects a signature mismatch in a kernel with dependent parameters",
                 "[module][kernel]") {
    const auto loaded_module = compile_and_load(dependent_types_source);
    CHECK(require_error(loaded_module.kernel<void(const int*, double*)>("total")) ==
          errc::signature_mismatch);
    CHECK(require_error(loaded_module.kernel<void(const float*, const double*)>("total")) ==
          errc::signature_mismatch);
    CHECK(require_error(loaded_module.kernel<void(const float*, double)>("total")) ==
          errc::signature_mismatch);
    CHECK(require_error(loaded_module.kernel<void(double)>("scale")) == errc::signature_mismatch);
}

TEST_CASE_METHOD(context_fixture,
                 "module::kernel compares the template name and const for a span of a dependent type",
                 "[module][kernel]") {
    const auto loaded_module = compile_and_load(R"(
#include <custody/device/prelude.hpp>
template <class T> struct traits { using sum = double; };
template <class T> __global__ void k(custody::span<typename traits<T>::sum>) {}
template __global__ void k<float>(custody::span<double>);)");
    CHECK(loaded_module.kernel<void(span<double>)>("k"));
    CHECK(require_error(loaded_module.kernel<void(span<const double>)>("k")) == errc::signature_mismatch);
    CHECK(require_error(loaded_module.kernel<void(std::array<double, 2>)>("k")) == errc::signature_mismatch);
}

TEST_CASE_METHOD(context_fixture,
                 "module::kernel validates the other parameters if one type contains an operator",
                 "[module][kernel]") {
    const std::string size_expression =
        GENERATE("(1 << N)", "(16 >> N)", "N * 2", "(N < 3) + 3", "(N > 1 ? 4 : 0)", "sizeof(N)");
    CAPTURE(size_expression);
    const auto loaded_module = compile_and_load(
        "namespace std { template <class T, size_t N> struct array { T elements[N]; }; }"
        "template <int N> __global__ void k(float*, std::array<char, " +
        size_expression +
        ">, int) {}"
        "template __global__ void k<2>(float*, std::array<char, 4>, int);");
    using char_array = std::array<char, 4>;
    CHECK(require_value(loaded_module.kernel<void(float*, char_array, int)>("k")).name() == "k<2>");
    CHECK(require_error(loaded_module.kernel<void(const float*, char_array, int)>("k")) ==
          errc::signature_mismatch);
    CHECK(require_error(loaded_module.kernel<void(float*, char_array, float)>("k")) ==
          errc::signature_mismatch);
}

TEST_CASE_METHOD(context_fixture, "module::kernel ignores volatile in a parameter type", "[module][kernel]") {
    CHECK(compile_and_load("__global__ void k(volatile unsigned*) {}").kernel<void(unsigned*)>("k"));
}

TEST_CASE_METHOD(context_fixture, "module::kernel lists every overload if none has the declared signature",
                 "[module][kernel]") {
    const auto loaded_module = compile_and_load("__global__ void k(int) {} __global__ void k(float) {}");
    CHECK(require_error(loaded_module.kernel<void(unsigned)>("k")).message() ==
          contains_substring{"candidates: k(float), k(int)"});
}

TEST_CASE_METHOD(context_fixture,
                 "stream::launch rejects a typed kernel that was reassigned through any_kernel",
                 "[stream][kernel]") {
    auto data = require_value(stream.allocate<float>(1));
    static_cast<any_kernel&>(scale) = add;
    CHECK(require_error(stream.launch(scale, {1, 1}, data, 1.0F, 1U)) == errc::signature_mismatch);
}

}  // namespace custody::testing
