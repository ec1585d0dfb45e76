"""Runs NVIDIA's cuda-bindings package on the simulator.

pip install cuda-bindings && custody-sim python3 tests/simulator/dropin/bindings_check.py
"""

import ctypes
from typing import Any

from cuda.bindings import driver  # type: ignore[import-not-found, import-untyped, unused-ignore]

WORD_COUNT = 256
BYTE_COUNT = 4 * WORD_COUNT
KERNEL_PTX = b"""
.version 8.0
.target sm_90
.address_size 64
.visible .entry scale(.param .u64 words, .param .u32 factor) {
    .reg .u64 %address;
    .reg .u32 %index, %word, %factor;
    ld.param.u64 %address, [words];
    ld.param.u32 %factor, [factor];
    mov.u32 %index, %tid.x;
    mad.wide.u32 %address, %index, 4, %address;
    ld.u32 %word, [%address];
    mul.lo.u32 %word, %word, %factor;
    st.u32 [%address], %word;
    ret;
}
\0"""


def require_success(result: tuple[Any, ...]) -> Any:
    """Returns the output in a driver call's (status, output) result, or raises if the status is an error."""
    if result[0] != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(result[0])
    return result[-1]


def main() -> None:
    require_success(driver.cuInit(0))
    device = require_success(driver.cuDeviceGet(0))
    context = require_success(driver.cuDevicePrimaryCtxRetain(device))
    require_success(driver.cuCtxSetCurrent(context))
    module = require_success(driver.cuModuleLoadData(KERNEL_PTX))
    scale = require_success(driver.cuModuleGetFunction(module, b"scale"))
    compute_stream, download_stream = (require_success(driver.cuStreamCreate(1)) for _ in range(2))
    start_event, end_event = (require_success(driver.cuEventCreate(0)) for _ in range(2))
    device_data = require_success(driver.cuMemAlloc(BYTE_COUNT))
    pinned = require_success(driver.cuMemHostAlloc(BYTE_COUNT, 0))
    words = (ctypes.c_uint32 * WORD_COUNT).from_address(pinned)
    words[:] = list(range(WORD_COUNT))

    require_success(driver.cuEventRecord(start_event, compute_stream))
    require_success(driver.cuMemcpyHtoDAsync(device_data, pinned, BYTE_COUNT, compute_stream))
    arguments = ((int(device_data), 3), (ctypes.c_void_p, ctypes.c_uint32))
    require_success(driver.cuLaunchKernel(scale, 1, 1, 1, WORD_COUNT, 1, 1, 0, compute_stream, arguments, 0))
    require_success(driver.cuEventRecord(end_event, compute_stream))
    require_success(driver.cuStreamWaitEvent(download_stream, end_event, 0))
    require_success(driver.cuMemcpyDtoHAsync(pinned, device_data, BYTE_COUNT, download_stream))
    require_success(driver.cuStreamSynchronize(download_stream))
    assert list(words) == [3 * index for index in range(WORD_COUNT)]
    assert require_success(driver.cuEventElapsedTime(start_event, end_event)) > 0

    require_success(driver.cuMemFreeHost(pinned))
    require_success(driver.cuMemFree(device_data))
    for event in (start_event, end_event):
        require_success(driver.cuEventDestroy(event))
    for stream in (compute_stream, download_stream):
        require_success(driver.cuStreamDestroy(stream))
    require_success(driver.cuModuleUnload(module))
    require_success(driver.cuDevicePrimaryCtxRelease(device))
    print("cuda-bindings works")


if __name__ == "__main__":
    main()
