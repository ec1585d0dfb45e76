// Kernels that are valid on a GPU, but that the interpreter cannot run.
#include "interpreter/kernel_fixtures.hpp"

namespace custody::testing {
namespace {

/// Provides a module in which one kernel has an instruction that the interpreter does not support.
struct unsupported_instruction_fixture : simulated_kernel_fixture {
    /// Launches the kernel that has the unsupported instruction, and returns the launch's error.
    error launch_unsupported_kernel() {
        expected_findings = {mock::finding_kind::not_modelled};
        return require_error(
            stream.launch(require_value(loaded_module.kernel<void(int*)>("transpose")), {1, 32}, output));
    }

    custody::module loaded_module = compile_and_load(R"(
        __global__ void write_one(int* out) { *out = 1; }
        __global__ void transpose(int* out) {
            asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(*out));
        })");
};

}  // namespace

TEST_CASE_METHOD(unsupported_instruction_fixture,
                 "stream::launch rejects a kernel with an unsupported instruction",
                 "[interpreter][kernel][simulator]") {
    CHECK(launch_unsupported_kernel() == errc::unsupported);
    const std::string finding_text = simulator->misuse().at(0).text;
    CHECK(finding_text == contains_substring{"movmatrix.sync.aligned.m8n8.trans.b16"});
    CHECK(finding_text == contains_substring{"replace_kernel"});
}

TEST_CASE_METHOD(unsupported_instruction_fixture,
                 "an unsupported instruction does not affect the module's other kernels",
                 "[interpreter][kernel][simulator]") {
    REQUIRE(launch_unsupported_kernel() == errc::unsupported);
    require_value(
        stream.launch(require_value(loaded_module.kernel<void(int*)>("write_one")), {1, 1}, output));
    CHECK(require_value(stream.download(output))[0] == 1);
}

TEST_CASE_METHOD(simulated_kernel_fixture, "stream::launch rejects a kernel that has no PTX",
                 "[interpreter][kernel][simulator]") {
    const auto cubin_module = require_value(context.load_file(get_data_path("images/13.0/sample.cubin")));
    auto data = require_value(stream.allocate<float>(1));
    expected_findings = {mock::finding_kind::not_modelled};
    CHECK(require_error(stream.launch(require_value(cubin_module.kernel<void(float*, unsigned)>("weigh")),
                                      {1, 1}, data, 1U)) == errc::unsupported);
    CHECK(simulator->misuse().at(0).text == contains_substring{"machine code only"});
    // The error is not sticky.
    CHECK(stream.synchronize().has_value());
}

}  // namespace custody::testing
