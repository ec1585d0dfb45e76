#include "simulator/driver_api_fixture.hpp"

namespace custody::testing::raw {

TEST_CASE_METHOD(fault_pair_fixture, "simulator::misuse reports unordered writes to the same bytes as a race",
                 "[simulator][sync]") {
    CUstream first_to_run = GENERATE(true, false) ? first_stream : second_stream;
    fill_bytes(device_data, 8, first_stream);
    SECTION("corrected by an event wait") {
        if (!inject_fault) order_streams(first_stream, second_stream);
        fill_bytes(device_data + 4, 8, second_stream);
    }
    SECTION("corrected by a host synchronization") {
        if (!inject_fault) require_call(call::stream_synchronize, first_stream);
        fill_bytes(device_data + 4, 8, second_stream);
    }
    SECTION("corrected by disjoint ranges") {
        fill_bytes(device_data + (inject_fault ? 4 : 8), 8, second_stream);
    }
    require_call(call::stream_synchronize, first_to_run);
    REQUIRE(get_finding_kinds() == get_expected_kinds(finding_kind::race));
    if (inject_fault) CHECK(get_first_finding_text() == contains_substring{"bytes 4 to 8 of allocation 1"});
}

TEST_CASE_METHOD(fault_pair_fixture,
                 "simulator::misuse reports a race between the legacy stream and a non-blocking stream",
                 "[simulator][sync]") {
    CUstream stream = inject_fault ? second_stream : create_object(call::stream_create, CU_STREAM_DEFAULT, 0);
    fill_bytes(device_data, 4, stream);
    fill_bytes(device_data, 4, nullptr);
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::race));
}

TEST_CASE_METHOD(fault_pair_fixture, "simulator::host_reads reports a race with an unsynchronized copy",
                 "[simulator][host_memory]") {
    const auto words = allocate_pinned_words();
    require_call(call::memcpy_dtoh_async, words.data(), device_data, 16U, first_stream);
    if (!inject_fault) require_call(call::stream_synchronize, first_stream);
    gpu.host_reads(std::as_bytes(words));
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::race));
}

TEST_CASE_METHOD(driver_api_fixture,
                 "cuMemcpyHtoDAsync reports an undeclared host write to its pinned source as a race",
                 "[simulator][host_memory]") {
    const bool inject_fault = GENERATE(true, false);
    const auto words = allocate_pinned_words();
    require_call(call::memcpy_htod_async, device_data, words.data(), 16U, first_stream);
    words[inject_fault ? 3 : 4] = 1;
    CHECK(get_finding_kinds() == (inject_fault ? finding_kinds{finding_kind::race} : finding_kinds{}));
}

}  // namespace custody::testing::raw
