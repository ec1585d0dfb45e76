#pragma once

#include <custody/device.hpp>

namespace custody::detail {

/// Converts `flags` to a mask of `CUctx_flags`.
inline unsigned encode_context_flags(context_flags flags) noexcept {
    return static_cast<unsigned>(flags.sync_policy) |
           (flags.keep_local_memory ? unsigned{CU_CTX_LMEM_RESIZE_TO_MAX} : 0U);
}

/// Converts a mask of `CUctx_flags`, ignoring the bits that `context_flags` does not represent.
inline context_flags decode_context_flags(unsigned bits) noexcept {
    return {static_cast<host_sync_policy>(bits & CU_CTX_SCHED_MASK), (bits & CU_CTX_LMEM_RESIZE_TO_MAX) != 0};
}

}  // namespace custody::detail
