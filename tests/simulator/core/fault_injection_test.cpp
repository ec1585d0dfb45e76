#include "simulator/driver_api_fixture.hpp"

namespace custody::testing::raw {
namespace {

struct fault_injection_fixture : driver_api_fixture {
    /// Arms `fault`, and returns the statuses of three cuStreamSynchronize calls. If `fault` names a call, an
    /// unrelated call precedes each of them and must succeed.
    std::vector<CUresult> synchronize_with_fault(const mock::fault_spec& fault) {
        gpu.fail(fault);
        std::vector<CUresult> statuses;
        for (int index = 0; index < 3; ++index) {
            CUdevice device = 0;
            if (!fault.call.empty()) require_call(call::ctx_get_device, &device);
            statuses.push_back(cuda(call::stream_synchronize, first_stream));
        }
        return statuses;
    }
};

}  // namespace

TEST_CASE_METHOD(fault_injection_fixture, "simulator::fail injects nothing before the selected call",
                 "[simulator][error]") {
    CHECK(synchronize_with_fault({"", 3}) == std::vector{CUDA_SUCCESS, CUDA_SUCCESS, CUDA_SUCCESS});
    CHECK_FALSE(gpu.was_fault_injected());
}

TEST_CASE_METHOD(fault_injection_fixture, "simulator::fail fails only the selected call by default",
                 "[simulator][error]") {
    CHECK(synchronize_with_fault({"", 1}) == std::vector{CUDA_SUCCESS, CUDA_ERROR_UNKNOWN, CUDA_SUCCESS});
}

TEST_CASE_METHOD(fault_injection_fixture, "fault::from_then_on fails every later call of the named function",
                 "[simulator][error]") {
    CHECK(synchronize_with_fault({"cuStreamSynchronize", 1, mock::fault::from_then_on}) ==
          std::vector{CUDA_SUCCESS, CUDA_ERROR_UNKNOWN, CUDA_ERROR_UNKNOWN});
}

TEST_CASE_METHOD(fault_injection_fixture, "simulator::fail injects the requested status",
                 "[simulator][error]") {
    CHECK(synchronize_with_fault({"cuStreamSynchronize", 2, mock::fault::once, CUDA_ERROR_NOT_READY}) ==
          std::vector{CUDA_SUCCESS, CUDA_SUCCESS, CUDA_ERROR_NOT_READY});
}

TEST_CASE_METHOD(fault_injection_fixture, "simulator::fail replaces the previous fault",
                 "[simulator][error]") {
    synchronize_with_fault({"cuStreamSynchronize", 1, mock::fault::from_then_on});
    CHECK(synchronize_with_fault({"", 3}) == std::vector{CUDA_SUCCESS, CUDA_SUCCESS, CUDA_SUCCESS});
    CHECK(synchronize_with_fault({"", 1}) == std::vector{CUDA_SUCCESS, CUDA_ERROR_UNKNOWN, CUDA_SUCCESS});
}

TEST_CASE_METHOD(fault_injection_fixture, "simulator::fail rejects an unknown function name",
                 "[simulator][error]") {
    CHECK_THROWS_AS(gpu.fail({"cuStreamSynchronise"}), std::invalid_argument);
}

TEST_CASE_METHOD(fault_injection_fixture, "fault::sticky fails only the later calls that use the device",
                 "[simulator][error]") {
    constexpr CUresult status = CUDA_ERROR_ECC_UNCORRECTABLE;
    CHECK(synchronize_with_fault({"cuStreamSynchronize", 0, mock::fault::sticky, status}) ==
          std::vector{status, status, status});
}

TEST_CASE_METHOD(fault_injection_fixture, "fault::sticky discards queued work", "[simulator][error]") {
    const auto words = allocate_pinned_words();
    fill_bytes(to_device_address(words.data()), 4, first_stream, 1);
    constexpr CUresult status = CUDA_ERROR_ECC_UNCORRECTABLE;
    REQUIRE(synchronize_with_fault({"cuStreamSynchronize", 0, mock::fault::sticky, status}).front() ==
            status);
    CHECK(get_finding_kinds().empty());
    CHECK(words[0] == 0);
}

}  // namespace custody::testing::raw
