// Stream memory operations: waiting for a value and writing a value.
#include "simulator/driver_api_fixture.hpp"

#include <atomic>
#include <thread>

namespace custody::testing::raw {

TEST_CASE_METHOD(driver_api_fixture, "cuStreamBatchMemOp blocks the stream until the comparison is true",
                 "[simulator][stream]") {
    const auto [comparison, operand, blocking_value, releasing_value] =
        GENERATE(table<unsigned, unsigned, unsigned, unsigned>({
            {CU_STREAM_WAIT_VALUE_EQ, 5, 6, 5},
            {CU_STREAM_WAIT_VALUE_GEQ, 5, 4, 6},
            {CU_STREAM_WAIT_VALUE_GEQ, 0xfffffff0, 0xffffffef, 1},  // The comparison wraps around.
            {CU_STREAM_WAIT_VALUE_AND, 6, 9, 2},
            {CU_STREAM_WAIT_VALUE_NOR, 0xfffffff0, 15, 7},
        }));
    const auto words = allocate_pinned_words();
    words[0] = blocking_value;
    enqueue_value_wait(first_stream, words[0], operand, comparison);
    for (int poll = 0; poll < 4; ++poll)
        CHECK(cuda(call::stream_query, first_stream) == CUDA_ERROR_NOT_READY);
    CHECK(gpu.findings().front() == finding_kind::deadlock);
    words[0] = releasing_value;
    require_call(call::stream_synchronize, first_stream);
    CHECK(get_finding_kinds().empty());
}

TEST_CASE_METHOD(fault_pair_fixture,
                 "cuStreamSynchronize reports a deadlock if a value write is queued behind its wait",
                 "[simulator][stream]") {
    const auto words = allocate_pinned_words();
    enqueue_value_wait(first_stream, words[0], 1);
    enqueue_value_write(inject_fault ? first_stream : second_stream, words[0], 1);
    CHECK(cuda(call::stream_synchronize, first_stream) ==
          (inject_fault ? CUDA_ERROR_LAUNCH_TIMEOUT : CUDA_SUCCESS));
    REQUIRE(get_finding_kinds() == get_expected_kinds(finding_kind::deadlock));
    if (inject_fault)
        CHECK(get_first_finding_text() ==
              contains_substring{"for (offset 0 of allocation 2) == 1 on stream 1"});
}

TEST_CASE_METHOD(fault_pair_fixture,
                 "cuStreamBatchMemOp orders the work before a value write with the work after its wait",
                 "[simulator][sync]") {
    const auto words = allocate_pinned_words();
    enqueue_value_wait(second_stream, words[0], 1);
    fill_bytes(device_data, 4, second_stream, 2);
    if (!inject_fault) fill_bytes(device_data, 4, first_stream, 1);
    enqueue_value_write(first_stream, words[0], 1);
    if (inject_fault) fill_bytes(device_data, 4, first_stream, 1);
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::race));
}

TEST_CASE_METHOD(driver_api_fixture,
                 "cuStreamBatchMemOp synchronizes with host threads through flags in pinned memory",
                 "[simulator][sync]") {
    const auto words = allocate_pinned_words();
    enqueue_value_wait(first_stream, words[0], 1);
    require_call(call::memcpy_htod_async, device_data, &words[4], 4U, first_stream);
    require_call(call::memcpy_dtoh_async, &words[8], device_data, 4U, first_stream);
    enqueue_value_write(first_stream, words[1], 1);
    std::thread{[&] {
        gpu.host_writes(std::as_bytes(words.subspan(4, 1)));
        words[4] = 42;
        std::atomic_ref{words[0]} = 1;
    }}.join();
    while (std::atomic_ref{words[1]} == 0) std::this_thread::yield();
    gpu.host_reads(std::as_bytes(words.subspan(1, 1)));
    gpu.host_reads(std::as_bytes(words.subspan(8, 1)));
    CHECK(words[8] == 42);
    CHECK(get_finding_kinds().empty());
}

}  // namespace custody::testing::raw
