#include "baselines.hpp"
#include "benchmark_fixture.hpp"

#include <limits>

namespace custody::bench {
namespace {

/// Compares allocating and freeing `next_size()` bytes. The raw baseline uses a pool that never releases its
/// memory.
template <class NextSize>
void compare_sizes(const benchmark_fixture& fixture, const std::string& name, NextSize next_size) {
    const auto retaining_pool = std::make_shared<pool>(
        fixture.primary.make_pool({.release_threshold_bytes = std::numeric_limits<std::size_t>::max()})
            .value());
    CUstream raw_stream = fixture.stream.unsafe_handle();
    const auto teardown = [&fixture] { fixture.stream.synchronize().value(); };
    const auto raw = [=, handle = retaining_pool->unsafe_handle()] {
        CUdeviceptr address = 0;
        require_success(cuMemAllocFromPoolAsync(&address, next_size(), handle, raw_stream));
        require_success(cuMemFreeAsync(address, raw_stream));
    };
    const auto with_cccl = [=] {
        const std::size_t bytes = next_size();
        free_with_cccl(raw_stream, allocate_with_cccl(raw_stream, bytes, false), bytes, false);
    };
    const auto with_custody = [=, &fixture] {
        verify_result(fixture.stream.allocate_uninitialized<char>(next_size()).value().unsafe_handle() != 0,
                      "the allocation has a nonzero address");
    };
    register_comparison(
        "allocate/" + name,
        {fixture.make_baseline("raw", make_loop(batch_size, raw), [retaining_pool, teardown] { teardown(); }),
         fixture.make_baseline("cccl", make_loop(batch_size, with_cccl), teardown),
         {"custody", make_loop(batch_size, with_custody), teardown}},
        300, batch_size);
}

void compare_pinned(const benchmark_fixture& fixture, std::size_t bytes) {
    const auto with_cccl = [=, raw_stream = fixture.stream.unsafe_handle()] {
        free_with_cccl(raw_stream, allocate_with_cccl(raw_stream, bytes, true), bytes, true);
    };
    const auto with_custody = [=, &fixture] {
        verify_result(fixture.primary.allocate_host_uninitialized<char>(bytes).value().unsafe_handle() != 0,
                      "the allocation has a nonzero address");
    };
    const auto teardown = [&fixture] { fixture.stream.synchronize().value(); };
    register_comparison("allocate_pinned/" + format_size(bytes),
                        {fixture.make_baseline("cccl", make_loop(batch_size, with_cccl), teardown),
                         {"custody", make_loop(batch_size, with_custody), teardown}},
                        300, batch_size);
}

}  // namespace

void compare_allocation(const benchmark_fixture& fixture) {
    for (const std::size_t bytes : {4 * kibibyte, mebibyte, 256 * mebibyte})
        compare_sizes(fixture, format_size(bytes), [=] { return bytes; });
    const auto call_count = std::make_shared<std::size_t>(0);
    compare_sizes(fixture, "17_sizes", [call_count] { return 4 * kibibyte << ++*call_count % 17; });
    compare_sizes(fixture, "never_recurs", [call_count] { return 4 * kibibyte + 13 * ++*call_count; });
    for (const std::size_t bytes : {4 * kibibyte, mebibyte, 64 * mebibyte}) compare_pinned(fixture, bytes);
}

}  // namespace custody::bench
