// The findings that the simulator reports for defects in kernels. These tests never run on a GPU.
#include "interpreter/kernel_fixtures.hpp"

#include <array>
#include <bit>

namespace custody::testing {
namespace {

using mock::finding_kind;

/// Runs a test case twice: with a faulty kernel, and with its corrected version.
struct kernel_fault_pair_fixture : simulated_kernel_fixture {
    /// Compiles a kernel, and expects one finding of `expected_kind` if `inject_fault` is true and none
    /// otherwise.
    /// @param body The kernel's statements. They can use `const int* in`, `int* out`, the thread index `tid`,
    /// and the macro `INJECT_FAULT`, which has the value of `inject_fault`.
    kernel<void(const int*, int*)> compile_kernel(finding_kind expected_kind, const std::string& body) {
        if (inject_fault) expected_findings = {expected_kind};
        const auto loaded_module = compile_and_load(
            "__global__ void run(const int* in, int* out) { const int tid = threadIdx.x;" + body + '}',
            {.macros = {{"INJECT_FAULT", inject_fault ? "true" : "false"}}});
        return require_value(loaded_module.kernel<void(const int*, int*)>("run"));
    }

    /// Runs `body` in a block of 64 threads, after they have initialized `__shared__ int tile[64]`. Expects a
    /// shared-memory race if `inject_fault` is true.
    void check_shared_memory_race(const std::string& body) {
        const std::string prologue = "__shared__ int tile[64]; tile[tid] = tid; __syncthreads();";
        require_value(stream.launch(compile_kernel(finding_kind::shared_memory_race, prologue + body),
                                    {1, 64}, input, output));
    }

    const bool inject_fault = GENERATE(true, false);
};

/// Provides kernels that write out of bounds, compiled with line information.
struct out_of_bounds_fixture : simulated_kernel_fixture {
    /// Runs the kernel `kernel_name`, checks that it faults, and returns the text of the finding.
    std::string get_finding_text(const char* kernel_name) {
        // `input` directly precedes `output` in memory. Free it, so that out[-1] is in no allocation.
        require_value(input.close());
        require_value(
            stream.launch(require_value(loaded_module.kernel<void(int*)>(kernel_name)), {1, 1}, output));
        CHECK_FALSE(stream.synchronize());
        expected_findings = {finding_kind::out_of_bounds};
        return simulator->misuse().at(0).text;
    }

    static constexpr const char* source = R"(
        __device__ int table[4];
        __global__ void write_before_buffer(int* out) { out[-1] = 1; }
        __global__ void write_after_variable(int* out) { table[*out + 4] = 1; })";
    const std::string non_ascii_file_name = "d\xc3\xa9riv\xc3\xa9.cu";
    custody::module loaded_module =
        compile_and_load(source, {.name = non_ascii_file_name, .debug = debug_level::lines});
};

}  // namespace

TEST_CASE_METHOD(kernel_fault_pair_fixture, "an infinite loop causes a step_budget finding",
                 "[interpreter][kernel][simulator]") {
    const auto test_kernel =
        compile_kernel(finding_kind::step_budget, "while (*(volatile int*)out == (INJECT_FAULT ? 0 : 1)) {}");
    require_value(stream.launch(test_kernel, {1, 64}, input, output));
    CHECK(stream.synchronize().has_value() == !inject_fault);
}

TEST_CASE_METHOD(kernel_fault_pair_fixture,
                 "reading unwritten global memory causes an uninitialized_read finding",
                 "[interpreter][memory][simulator]") {
    auto partly_initialized = require_value(stream.allocate_uninitialized<int>(64));
    require_value(stream.fill(require_value(partly_initialized.slice(0, 63)), 1));
    const auto test_kernel =
        compile_kernel(finding_kind::uninitialized_read, "if (INJECT_FAULT || tid < 63) out[tid] = in[tid];");
    require_value(stream.launch(test_kernel, {1, 64}, partly_initialized, output));
}

TEST_CASE_METHOD(kernel_fault_pair_fixture,
                 "reading a buffer that the host freed causes a use_after_free finding",
                 "[interpreter][memory][simulator]") {
    const auto input_address = std::bit_cast<std::array<int, 2>>(input.unsafe_handle());
    const auto test_kernel =
        compile_kernel(finding_kind::use_after_free, "out[tid] = (*(const int* const*)in)[tid];");
    // Pass the address in device memory, where custody does not track it.
    const auto address_buffer = require_value(stream.upload(input_address));
    if (inject_fault) require_value(input.close());
    require_value(stream.launch(test_kernel, {1, 1}, address_buffer, output));
    CHECK(stream.synchronize().has_value() == !inject_fault);
}

TEST_CASE_METHOD(kernel_fault_pair_fixture,
                 "reading heap memory that the kernel freed causes a use_after_free finding",
                 "[interpreter][memory][simulator]") {
    const auto test_kernel = compile_kernel(finding_kind::use_after_free, R"(
        auto* pointer = (volatile int*)malloc(4);
        *pointer = 1;
        free((int*)pointer);
        if (INJECT_FAULT) out[tid] = *pointer;)");
    require_value(stream.launch(test_kernel, {1, 1}, input, output));
    CHECK(stream.synchronize().has_value() == !inject_fault);
}

TEST_CASE_METHOD(kernel_fault_pair_fixture,
                 "writing past the end of a local array causes an out_of_bounds finding",
                 "[interpreter][memory][simulator]") {
    const auto test_kernel = compile_kernel(finding_kind::out_of_bounds, R"(
        volatile int local_array[8] = {};
        local_array[in[tid] + (INJECT_FAULT ? 7 : 6)] = 1;
        out[tid] = local_array[0];)");
    require_value(stream.launch(test_kernel, {1, 1}, input, output));
    CHECK(stream.synchronize().has_value() == !inject_fault);
}

TEST_CASE_METHOD(kernel_fault_pair_fixture,
                 "a write after a read without __syncthreads causes a shared_memory_race finding",
                 "[interpreter][sync][simulator]") {
    check_shared_memory_race(R"(
        const int value = tile[63 - tid];
        if (!INJECT_FAULT) __syncthreads();
        tile[tid] = value;
        __syncthreads();
        out[tid] = tile[0];)");
}

TEST_CASE_METHOD(kernel_fault_pair_fixture,
                 "a read after a write without __syncwarp causes a shared_memory_race finding",
                 "[interpreter][sync][simulator]") {
    check_shared_memory_race(
        "tile[tid] += in[tid]; if (!INJECT_FAULT) __syncwarp(); out[tid] = tile[tid ^ 1];");
}

TEST_CASE_METHOD(kernel_fault_pair_fixture,
                 "unordered writes of different values cause a shared_memory_race finding",
                 "[interpreter][sync][simulator]") {
    check_shared_memory_race("tile[0] = INJECT_FAULT ? tid : 7; __syncthreads(); out[tid] = tile[0];");
}

TEST_CASE_METHOD(kernel_fault_pair_fixture,
                 "a write through a const parameter races with another stream's read",
                 "[interpreter][stream][simulator]") {
    const auto other_stream = make_stream();
    auto destination = require_value(other_stream.allocate<int>(64));
    const auto test_kernel =
        compile_kernel(finding_kind::race, "(INJECT_FAULT ? const_cast<int*>(in) : out)[tid] = 2;");
    require_value(other_stream.copy(input, destination));
    require_value(stream.launch(test_kernel, {1, 1}, input, output));
}

TEST_CASE_METHOD(kernel_fault_pair_fixture,
                 "a write past the end of a view races with another stream's write to the adjacent view",
                 "[interpreter][stream][simulator]") {
    const auto other_stream = make_stream();
    const auto test_kernel =
        compile_kernel(finding_kind::race, "if (tid < (INJECT_FAULT ? 33 : 32)) out[tid] = 2;");
    require_value(other_stream.fill(require_value(output.slice(32, 32)), 1));
    require_value(stream.launch(test_kernel, {1, 64}, input, require_value(output.slice(0, 32))));
}

TEST_CASE_METHOD(out_of_bounds_fixture,
                 "an out_of_bounds finding has a negative offset for an access before a buffer",
                 "[interpreter][memory][simulator]") {
    CHECK(get_finding_text("write_before_buffer") == contains_substring{"at offset -4 of"});
}

TEST_CASE_METHOD(out_of_bounds_fixture, "an out_of_bounds finding has the name and size of a module variable",
                 "[interpreter][memory][simulator]") {
    CHECK(get_finding_text("write_after_variable") == contains_substring{"(table), which has 16"});
}

TEST_CASE_METHOD(out_of_bounds_fixture, "a kernel's finding preserves a non-ASCII source file name",
                 "[interpreter][kernel][simulator]") {
    const char* const kernel_name = GENERATE("write_before_buffer", "write_after_variable");
    CHECK(get_finding_text(kernel_name) == contains_substring{non_ascii_file_name + ':'});
}

}  // namespace custody::testing
