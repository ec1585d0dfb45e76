#include "simulator/driver_api_fixture.hpp"

#include <custody/mock/tracer.hpp>

namespace custody::testing::raw {
namespace {

struct tracer_fixture {
    void make_three_calls() const {
        CHECK(cuda(call::init, 0) == CUDA_SUCCESS);
        CHECK(cuda(call::device_get, nullptr, -1) == CUDA_ERROR_INVALID_VALUE);
        CHECK(cuda(call::mem_free, 0x100) == CUDA_ERROR_INVALID_VALUE);
    }

    mock::simulator gpu{{.missing_calls = {"cuCtxSynchronize"}}};
    std::vector<std::string> log_lines;
    mock::tracer tracer{gpu.driver(), [this](std::string_view line) { log_lines.emplace_back(line); }};
    const driver_table& cuda = tracer.driver().unsafe_table();
};

}  // namespace

TEST_CASE_METHOD(tracer_fixture, "mock::tracer logs each call with its arguments and status",
                 "[simulator][mock]") {
    make_three_calls();
    CHECK(log_lines ==
          std::vector<std::string>{"cuInit(flags=0) = CUDA_SUCCESS",
                                   "cuDeviceGet(device=0x0, ordinal=-1) = CUDA_ERROR_INVALID_VALUE",
                                   "cuMemFree(address=0x100) = CUDA_ERROR_INVALID_VALUE"});
}

TEST_CASE_METHOD(tracer_fixture, "tracer::calls_made counts the forwarded calls", "[simulator][mock]") {
    make_three_calls();
    CHECK(tracer.calls_made() == gpu.calls_made());
    CHECK(tracer.calls_made(call::mem_free) == 1);
}

TEST_CASE_METHOD(tracer_fixture, "tracer::driver omits the entry points that the traced driver lacks",
                 "[simulator][mock]") {
    CHECK_FALSE(cuda.has(call::ctx_synchronize));
}

}  // namespace custody::testing::raw
