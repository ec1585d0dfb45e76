// Fuzzes an upload function that is written with raw driver calls. It has a deliberate bug that appears only
// when a call fails partway through. Set FIXED=1 in the environment to run the corrected code.
#include <custody/custody.hpp>
#include <custody/mock/fuzz.hpp>

#include <algorithm>
#include <cstdlib>

namespace {

namespace call = custody::call;

const bool is_fixed = std::getenv("FIXED") != nullptr;

/// Copies `bytes` to `destination` in small chunks, through a pinned staging buffer. Returns true on success.
bool upload(const custody::driver_table& cuda, std::span<const std::uint8_t> bytes, CUdeviceptr destination,
            CUstream stream) {
    constexpr std::size_t chunk_size = 4;
    void* pinned = nullptr;
    if (cuda(call::mem_host_alloc, &pinned, bytes.size(), 0) != CUDA_SUCCESS) return false;
    auto* const staging = static_cast<std::uint8_t*>(pinned);
    std::ranges::copy(bytes, staging);

    bool is_queued = true;
    for (std::size_t offset = 0; is_queued && offset < bytes.size(); offset += chunk_size) {
        is_queued = cuda(call::memcpy_htod_async, destination + offset, staging + offset,
                         std::min(chunk_size, bytes.size() - offset), stream) == CUDA_SUCCESS;
    }
    // The bug: if one copy fails, this skips the wait, and frees memory that the earlier copies still read.
    if (is_queued || is_fixed) {
        const auto synchronize = [&] { return cuda(call::stream_synchronize, stream) == CUDA_SUCCESS; };
        // Retry once. If both calls fail, the buffer may still be in use, so leak it.
        if (!synchronize() && !synchronize()) return false;
    }
    return cuda(call::mem_free_host, pinned) == CUDA_SUCCESS && is_queued;
}

custody::result<bool> run_upload(const custody::driver& cuda, std::span<const std::uint8_t> bytes) {
    CUSTODY_TRY_ASSIGN(const auto context, custody::context::primary(cuda));
    CUSTODY_TRY_ASSIGN(const auto stream, context.make_stream());
    CUSTODY_TRY_ASSIGN(const auto destination, stream.allocate<std::uint8_t>(bytes.size()));
    const custody::driver_table& table = cuda.unsafe_table();
    if (table(call::ctx_push_current, context.unsafe_handle()) != CUDA_SUCCESS) return false;
    const bool is_uploaded = upload(table, bytes, destination.unsafe_handle(), stream.unsafe_handle());
    return table(call::ctx_pop_current, nullptr) == CUDA_SUCCESS && is_uploaded;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    return custody::mock::fuzz(data, size,
                               [](custody::mock::simulator& gpu, std::span<const std::uint8_t> payload) {
                                   // An error result is acceptable. Only simulator findings fail the run.
                                   static_cast<void>(run_upload(gpu.driver(), payload));
                               });
}
