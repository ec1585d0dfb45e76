// The simulator, used through the wrapper. tests/simulator tests it through raw Driver API calls.
#include "support/fixtures.hpp"

namespace custody::testing {
namespace {

/// Replaces the "scale" kernel with a stub that adds `factor * grid.x` to each element.
struct scale_stub_fixture : context_fixture {
    scale_stub_fixture() {
        simulator->replace_kernel(
            "scale", [](mock::kernel_launch& launch, mock::device_pointer<float> elements, float factor,
                        std::size_t count) {
                for (std::size_t i = 0; i < count; ++i)
                    elements[i] += factor * static_cast<float>(launch.shape.grid.x);
            });
    }

    buffer<float> data = require_value(stream.upload(std::vector{1.0F, 2.0F}));
};

/// Returns a program that creates and destroys a raw memory pool. If `inject_leak` is true, it leaks the pool
/// when the synchronization in between fails.
auto make_raw_pool_program(bool inject_leak) {
    return [inject_leak](const driver& cuda) -> result<void> {
        CUSTODY_TRY_ASSIGN(const auto primary, context::primary(cuda));
        CUmemPoolProps properties{};
        properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
        CUmemoryPool pool = nullptr;
        CUSTODY_TRY(check(cuda.unsafe_table()(call::mem_pool_create, &pool, &properties)));
        const auto synchronize_result = primary.synchronize();
        if (inject_leak) CUSTODY_TRY(synchronize_result);
        return check(cuda.unsafe_table()(call::mem_pool_destroy, pool));
    };
}

}  // namespace

TEST_CASE_METHOD(context_fixture, "simulator defers a copy until the stream is synchronized",
                 "[simulator][copy]") {
    auto data = require_value(stream.upload(std::vector{1}));
    auto pinned_data = require_value(context.allocate_host<int>(1));
    const int* const unguarded_element = &require_value(pinned_data.read())[0];
    require_value(stream.copy(data, pinned_data));
    CHECK(*unguarded_element == 0);
    require_value(stream.synchronize());
    CHECK(*unguarded_element == 1);
}

TEST_CASE_METHOD(context_fixture, "simulator reuses a freed address immediately", "[simulator][memory]") {
    auto data = require_value(stream.upload(std::vector{1}));
    const CUdeviceptr address = data.unsafe_handle();
    data = {};
    CHECK(require_value(stream.allocate<int>(1)).unsafe_handle() == address);
}

TEST_CASE_METHOD(context_fixture, "simulator reuses a destroyed handle immediately", "[simulator][event]") {
    CUevent handle = require_value(context.make_event()).unsafe_handle();
    CHECK(require_value(context.make_event()).unsafe_handle() == handle);
}

TEST_CASE_METHOD(scale_stub_fixture, "simulator::replace_kernel runs the stub instead of the kernel",
                 "[simulator][kernel]") {
    require_value(stream.launch(scale, {5, 1}, data, 2.0F, data.size()));
    CHECK(require_value(stream.download(data)) == std::vector{11.0F, 12.0F});
}

TEST_CASE_METHOD(scale_stub_fixture, "simulator::replace_kernel detects an out-of-bounds access in the stub",
                 "[simulator][kernel]") {
    expected_findings = {mock::finding_kind::out_of_bounds};
    require_value(stream.launch(scale, {1, 1}, data, 2.0F, data.size() + 1));
    CHECK(require_error(stream.synchronize()).status() == CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_CASE_METHOD(scale_stub_fixture,
                 "simulator::replace_kernel fails the launch of a stub with different parameters",
                 "[simulator][kernel]") {
    expected_findings = {mock::finding_kind::invalid_call};
    simulator->replace_kernel("scale", [](int) {});
    CHECK_FALSE(stream.launch(scale, {1, 1}, data, 2.0F, data.size()));
}

TEST_CASE("fail_each_call finds a leak on an error path", "[simulator]") {
    const bool inject_leak = GENERATE(true, false);
    const auto sweep_findings = mock::fail_each_call(make_raw_pool_program(inject_leak));
    REQUIRE(sweep_findings.empty() != inject_leak);
    if (inject_leak) CHECK(sweep_findings[0].text == contains_substring{"after fail_call("});
}

TEST_CASE("fail_each_call reports an incomplete sweep if it reaches max_calls", "[simulator]") {
    const bool inject_leak = GENERATE(true, false);
    CHECK(mock::fail_each_call(make_raw_pool_program(inject_leak), {.max_calls = 2}).back() ==
          mock::finding_kind::incomplete);
}

TEST_CASE("fail_each_call reports an incomplete sweep if the program fails without a fault", "[simulator]") {
    const auto sweep_findings =
        mock::fail_each_call([](const driver&) { return image::read_file("missing.ptx"); });
    REQUIRE(sweep_findings.size() == 1);
    CHECK(sweep_findings[0] == mock::finding_kind::incomplete);
    CHECK(sweep_findings[0].text == contains_substring{"missing.ptx"});
}

TEST_CASE("fail_each_call has no findings for a program that makes no driver call", "[simulator]") {
    CHECK(mock::fail_each_call([](const driver&) {}).empty());
}

}  // namespace custody::testing
