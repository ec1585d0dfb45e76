// Calls to device functions and to printf.
#include "interpreter/kernel_fixtures.hpp"

namespace custody::testing {
namespace {

/// Launches two threads that each call printf once.
struct printf_fixture : simulated_kernel_fixture {
    printf_fixture() {
        const auto loaded_module = compile_and_load(R"(
            __global__ void print_line() {
                printf("%d: %-4s|%5.2f|%llx|%c|%*u|100%%\n", -int(threadIdx.x), "ab", 1.5F, 1ULL << 40, 'z',
                       3, 7U);
            })");
        require_value(stream.launch(require_value(loaded_module.kernel<void()>("print_line")), {1, 2}));
    }
};

}  // namespace

TEST_CASE_METHOD(kernel_body_fixture, "call supports recursive, virtual and function-pointer calls",
                 "[interpreter][kernel]") {
    const std::string declarations = R"(
        __device__ __noinline__ int fibonacci(int n) {
            return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
        }
        __device__ __noinline__ int negate(int n) { return -n; }
        __device__ int (*functions[])(int) = {fibonacci, negate};
        struct base { __device__ virtual int get_value() const { return 1000; } };
        struct derived : base {
            int value = 2000;
            __device__ int get_value() const override { return value; }
        };
        __device__ __noinline__ int call_virtual(const base& object) { return object.get_value(); })";
    const std::string body = R"(
        const base base_object;
        const derived derived_object;
        out[tid] = functions[tid % 2](tid) + call_virtual(tid < 4 ? base_object : derived_object);)";
    CHECK(run_kernel(body, {1, 8}, 8, declarations) ==
          std::vector{1000, 999, 1001, 997, 2003, 1995, 2008, 1993});
}

TEST_CASE_METHOD(printf_fixture, "simulator::take_printed returns the formatted output of a kernel's printf",
                 "[interpreter][simulator]") {
    CHECK(simulator->take_printed() ==
          "0: ab  | 1.50|10000000000|z|  7|100%\n-1: ab  | 1.50|10000000000|z|  7|100%\n");
}

TEST_CASE_METHOD(printf_fixture, "simulator::take_printed clears the buffered output",
                 "[interpreter][simulator]") {
    REQUIRE_FALSE(simulator->take_printed().empty());
    CHECK(simulator->take_printed().empty());
}

}  // namespace custody::testing
