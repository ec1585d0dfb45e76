// The options that configure the simulated devices and driver.
#include "simulator/driver_api_fixture.hpp"

namespace custody::testing::raw {
namespace {

struct configured_device_fixture {
    /// Makes a driver call whose first parameter is an `int` output, and returns that output.
    template <class Call, class... Arguments>
    int query_integer(Call call, Arguments... arguments) const {
        int value = -1;
        CHECK(cuda(call, &value, arguments...) == CUDA_SUCCESS);
        return value;
    }

    mock::simulator gpu{{.devices = 3,
                         .memory_bytes = 1000,
                         .driver_version = {12, 2},
                         .attributes = {{CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 7}},
                         .peers = {{{0, 2}}},
                         .missing_calls = {"cuMemAllocManaged"}}};
    const driver_table& cuda = gpu.driver().unsafe_table();
};

}  // namespace

TEST_CASE_METHOD(configured_device_fixture, "simulator_options::devices sets the device count",
                 "[simulator][device]") {
    CHECK(query_integer(call::device_get_count) == 3);
}

TEST_CASE_METHOD(configured_device_fixture, "simulator_options::attributes overrides a device attribute",
                 "[simulator][device]") {
    CHECK(query_integer(call::device_get_attribute, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 2) == 7);
}

TEST_CASE_METHOD(configured_device_fixture,
                 "simulator_options::peers selects the device pairs with peer access", "[simulator][peer]") {
    CHECK(query_integer(call::device_can_access_peer, 2, 0) == 1);
    CHECK(query_integer(call::device_can_access_peer, 0, 1) == 0);
}

TEST_CASE_METHOD(configured_device_fixture, "simulator_options::driver_version sets the reported version",
                 "[simulator][driver]") {
    CHECK(query_integer(call::driver_get_version) == 12020);
}

TEST_CASE_METHOD(configured_device_fixture, "simulator_options::driver_version hides newer entry points",
                 "[simulator][driver]") {
    CHECK(cuda.has(call::mem_advise));
    CHECK_FALSE(cuda.has(call::func_get_name));  // Requires CUDA 12.3.
}

TEST_CASE_METHOD(configured_device_fixture, "simulator_options::missing_calls hides an entry point",
                 "[simulator][driver]") {
    CHECK_FALSE(cuda.has(call::mem_alloc_managed));
}

}  // namespace custody::testing::raw
