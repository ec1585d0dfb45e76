// The findings that the simulator reports for invalid texture and surface accesses. These tests never run on
// a GPU.
#include "interpreter/texture_fixture.hpp"

namespace custody::testing {
namespace {

using mock::finding_kind;

/// A faulty access to a 3x2 texture or surface of floats, its corrected version, and the expected diagnosis.
struct texture_fault_case {
    texture_resource resource;
    const char* faulty_body;
    const char* corrected_body;
    finding_kind expected_finding;
    CUresult expected_status;
    const char* expected_text;
};

/// Runs a test case twice on a simulator: with a fault, and without it.
struct texture_fault_pair_fixture : texture_kernel_fixture {
    texture_fault_pair_fixture() : texture_kernel_fixture{mock::simulator_options{}} {}

    /// Checks that the faulty body of `test_case` has the expected status and finding, or, if `inject_fault`
    /// is false, that the corrected body succeeds.
    void check_fault(const texture_fault_case& test_case) {
        CAPTURE(inject_fault);
        const raw_texture texture{*this, {test_case.resource, {3, 2}}};
        texture.write_ascending_floats();
        const auto test_kernel =
            compile_kernel(inject_fault ? test_case.faulty_body : test_case.corrected_body);
        require_value(stream.launch(test_kernel, {1, 1}, texture.get_handle(), output));
        const auto sync_result = stream.synchronize();
        CHECK((sync_result ? CUDA_SUCCESS : sync_result.error().status()) ==
              (inject_fault ? test_case.expected_status : CUDA_SUCCESS));
        if (!inject_fault) return;
        expected_findings = {test_case.expected_finding};
        CHECK(simulator->misuse().at(0).text == contains_substring{test_case.expected_text});
    }

    const bool inject_fault = GENERATE(true, false);
};

}  // namespace

TEST_CASE_METHOD(texture_fault_pair_fixture,
                 "surf2Dwrite past the end of a row causes an out_of_bounds finding",
                 "[interpreter][texture][simulator]") {
    check_fault({.resource = texture_resource::surface,
                 .faulty_body = "surf2Dwrite(1, handle, 12, 1);",
                 .corrected_body = "surf2Dwrite(1, handle, 8, 1);",
                 .expected_finding = finding_kind::out_of_bounds,
                 .expected_status = CUDA_ERROR_ILLEGAL_ADDRESS,
                 .expected_text = "at byte 12, row 1"});
}

TEST_CASE_METHOD(texture_fault_pair_fixture,
                 "surf2Dwrite at an unaligned byte offset causes a misaligned finding",
                 "[interpreter][texture][simulator]") {
    check_fault({.resource = texture_resource::surface,
                 .faulty_body = "surf2Dwrite(1, handle, 2, 0);",
                 .corrected_body = "surf2Dwrite(1, handle, 4, 0);",
                 .expected_finding = finding_kind::misaligned,
                 .expected_status = CUDA_ERROR_MISALIGNED_ADDRESS,
                 .expected_text = "4 bytes at byte 2"});
}

TEST_CASE_METHOD(texture_fault_pair_fixture, "surf1Dwrite on a 2D surface causes an invalid_call finding",
                 "[interpreter][texture][simulator]") {
    check_fault({.resource = texture_resource::surface,
                 .faulty_body = "surf1Dwrite(1, handle, 0);",
                 .corrected_body = "surf2Dwrite(1, handle, 0, 0);",
                 .expected_finding = finding_kind::invalid_call,
                 .expected_status = CUDA_SUCCESS,
                 .expected_text = "a 2D surface"});
}

TEST_CASE_METHOD(texture_fault_pair_fixture, "tex1Dfetch on a 2D texture causes an invalid_call finding",
                 "[interpreter][texture][simulator]") {
    check_fault({.resource = texture_resource::array,
                 .faulty_body = "*out = tex1Dfetch<float>(handle, 0);",
                 .corrected_body = "*out = tex2D<float>(handle, 0, 0);",
                 .expected_finding = finding_kind::invalid_call,
                 .expected_status = CUDA_SUCCESS,
                 .expected_text = "a 2D texture"});
}

TEST_CASE_METHOD(texture_fault_pair_fixture, "tex2D with an invalid handle causes a stale_handle finding",
                 "[interpreter][texture][simulator]") {
    check_fault({.resource = texture_resource::array,
                 .faulty_body = "*out = tex2D<float>(handle + 99, 0, 0);",
                 .corrected_body = "*out = tex2D<float>(handle, 0, 0);",
                 .expected_finding = finding_kind::stale_handle,
                 .expected_status = CUDA_ERROR_ILLEGAL_ADDRESS,
                 .expected_text = "PTX line"});
}

TEST_CASE_METHOD(texture_fault_pair_fixture, "tex2D on unwritten texels causes an uninitialized_read finding",
                 "[interpreter][texture][simulator]") {
    const texture_resource resource = GENERATE(texture_resource::array, texture_resource::pitched);
    const raw_texture texture{*this, {.resource = resource, .extent = {3, 2}}};
    if (inject_fault) {
        expected_findings = {finding_kind::uninitialized_read};
    } else {
        texture.write_ascending_floats();
    }
    require_value(stream.launch(compile_kernel("*out = tex2D<float>(handle, 1, 1);"), {1, 1},
                                texture.get_handle(), output));
}

TEST_CASE_METHOD(texture_fault_pair_fixture, "surf2Dwrite races with another stream's read of the same texel",
                 "[interpreter][texture][stream][simulator]") {
    const raw_texture surface{*this, {.resource = texture_resource::surface, .extent = {3, 2}}};
    surface.write_ascending_floats();
    if (inject_fault) expected_findings = {finding_kind::race};
    const auto other_stream = make_stream();
    const auto read_kernel = compile_kernel("*out = surf2Dread<float>(handle, 0, 1);");
    const auto write_kernel = compile_kernel("surf2Dwrite(1, handle, 0, y);");
    auto unused_output = require_value(other_stream.allocate<float>(1));
    require_value(stream.launch(read_kernel, {1, 1}, surface.get_handle(), output));
    require_value(other_stream.launch(write_kernel, {1, {1, inject_fault ? 2 : 1}}, surface.get_handle(),
                                      unused_output));
    require_value(other_stream.synchronize());
}

}  // namespace custody::testing
