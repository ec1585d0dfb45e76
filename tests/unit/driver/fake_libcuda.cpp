// A fake driver library for the loader's tests. It reports FAKE_VERSION as its version, or behaves like the
// CUDA Toolkit's stub library if that is 0. It resolves every symbol except cuDeviceGetUuid and, in version
// 12050, cuCtxGetId. Every symbol resolves to a function with the signature of cuInit, the only one that may
// be called.
#include <cuda.h>

#include <string_view>

namespace {
CUresult fake_init(unsigned /*flags*/) { return CUDA_SUCCESS; }
}  // namespace

CUresult cuDriverGetVersion(int* version) {  // NOLINT(readability-inconsistent-declaration-parameter-name)
    *version = FAKE_VERSION;
    return *version == 0 ? CUDA_ERROR_STUB_LIBRARY : CUDA_SUCCESS;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
CUresult cuGetProcAddress(const char* symbol, void** entry_point, int version, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* /*query_result*/) {
    if (FAKE_VERSION == 12050 && std::string_view{symbol} == "cuCtxGetId") return CUDA_ERROR_NOT_FOUND;
    if (version > FAKE_VERSION) return CUDA_ERROR_INVALID_VALUE;
    *entry_point =
        std::string_view{symbol} == "cuDeviceGetUuid" ? nullptr : reinterpret_cast<void*>(fake_init);
    return CUDA_SUCCESS;
}
