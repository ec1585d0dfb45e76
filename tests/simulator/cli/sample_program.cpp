// An ordinary Driver API program for the custody-sim tests. Its optional argument selects a defect to inject.
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include <cuda.h>

#include <cstdio>
#include <string_view>
#include <thread>

namespace {

constexpr const char* sample_ptx = R"(
.version 8.0
.target sm_90
.address_size 64
.visible .entry increment(.param .u64 word) {
    .reg .u64 %address;
    ld.param.u64 %address, [word];
    red.add.u32 [%address], 1;
    ret;
})";

bool check_status(CUresult status) {
    const char* name = nullptr;
    if (status != CUDA_SUCCESS && cuGetErrorName(status, &name) == CUDA_SUCCESS) std::puts(name);
    return status == CUDA_SUCCESS;
}

bool increment_word(std::string_view defect, CUcontext context, CUfunction increment, CUdeviceptr word) {
    void* arguments[] = {&word};
    unsigned value = 41;
    if (!check_status(cuMemcpyHtoD(word, &value, sizeof value)) ||
        !check_status(cuLaunchKernel(increment, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr)))
        return false;
    const auto download_word = [&] {
        return check_status(cuCtxSetCurrent(context)) &&
               check_status(cuMemcpyDtoH(&value, word, sizeof value));
    };
    // Each thread has its own default stream, so this download is not ordered after the launch.
    if (defect == "race") std::thread{download_word}.join();
    if (defect == "unmodeled") check_status(cuMemAddressFree(word, 1));
    if (defect == "runtime") {
        const void* table = nullptr;
        const CUuuid id{};
        check_status(cuGetExportTable(&table, &id));
    }
    if (!download_word()) return false;
    std::printf("%u\n", value);
    return true;
}

bool run_in_context(std::string_view defect, CUcontext context) {
    CUmodule module = nullptr;
    if (!check_status(cuCtxSetCurrent(context)) || !check_status(cuModuleLoadData(&module, sample_ptx)))
        return false;
    CUfunction increment = nullptr;
    CUdeviceptr word = 0;
    const bool is_ready = check_status(cuModuleGetFunction(&increment, module, "increment")) &&
                          check_status(cuMemAlloc(&word, 4));
    if (!is_ready && defect == "leak-on-failure") return false;
    const bool has_succeeded = is_ready && increment_word(defect, context, increment, word);
    if (defect != "leak") cuMemFree(word);
    cuModuleUnload(module);
    return has_succeeded;
}

}  // namespace

int main(int argc, char** argv) {
    constexpr int failure_exit_status = 3;
    CUcontext context = nullptr;
    if (!check_status(cuInit(0)) || !check_status(cuDevicePrimaryCtxRetain(&context, 0)))
        return failure_exit_status;
    const std::string_view defect = argc > 1 ? argv[1] : "";
    const bool has_succeeded = run_in_context(defect, context);
    if (defect != "unreleased") cuDevicePrimaryCtxRelease(0);
    return has_succeeded ? 0 : failure_exit_status;
}
