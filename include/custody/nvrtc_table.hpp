#pragma once

#include <nvrtc.h>

/// Expands to `CALL(name, symbol)` for each NVRTC function that custody calls, where `name` is the member of
/// `nvrtc_table` and `symbol` is the NVRTC function.
#define CUSTODY_NVRTC_CALLS(CALL)                     \
    CALL(version, nvrtcVersion)                       \
    CALL(get_error_string, nvrtcGetErrorString)       \
    CALL(create_program, nvrtcCreateProgram)          \
    CALL(destroy_program, nvrtcDestroyProgram)        \
    CALL(add_name_expression, nvrtcAddNameExpression) \
    CALL(compile_program, nvrtcCompileProgram)        \
    CALL(get_lowered_name, nvrtcGetLoweredName)       \
    CALL(get_log_size, nvrtcGetProgramLogSize)        \
    CALL(get_log, nvrtcGetProgramLog)                 \
    CALL(get_ptx_size, nvrtcGetPTXSize)               \
    CALL(get_ptx, nvrtcGetPTX)                        \
    CALL(get_cubin_size, nvrtcGetCUBINSize)           \
    CALL(get_cubin, nvrtcGetCUBIN)

namespace custody {

/// A table with one function pointer for each entry in `CUSTODY_NVRTC_CALLS`. To override a call, copy
/// `compiler::unsafe_table()`, replace the entry, and construct a `compiler` from the copy.
struct nvrtc_table {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define CUSTODY_DETAIL_ENTRY(name, symbol) decltype(&::symbol) name = nullptr;
    CUSTODY_NVRTC_CALLS(CUSTODY_DETAIL_ENTRY)
#undef CUSTODY_DETAIL_ENTRY
};

}  // namespace custody
