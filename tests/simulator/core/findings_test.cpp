// Findings about handles, contexts and calls. Each has a faulty program that causes it and a corrected one
// that does not.
#include "simulator/driver_api_fixture.hpp"

namespace custody::testing::raw {

TEST_CASE_METHOD(fault_pair_fixture, "simulator::findings reports an undestroyed event as a leak",
                 "[simulator][lifetime]") {
    const std::size_t initial_count = gpu.findings().size();
    CUevent event = create_object(call::event_create, 0);
    if (!inject_fault) require_call(call::event_destroy, event);
    const findings reported = gpu.findings();
    CHECK(reported.size() == initial_count + (inject_fault ? 1 : 0));
    const auto is_event_leak = [](const mock::finding& finding) {
        return finding == finding_kind::leak &&
               finding.text.starts_with("event 1, created by cuEventCreate (call 9)");
    };
    CHECK(std::ranges::any_of(reported, is_event_leak) == inject_fault);
}

TEST_CASE_METHOD(fault_pair_fixture, "cuCtxDestroy reports an undestroyed stream as a leak",
                 "[simulator][lifetime]") {
    CUcontext inner_context = create_object(call::ctx_create, 0, 0);
    CUstream stream = create_stream();
    if (!inject_fault) require_call(call::stream_destroy, stream);
    require_call(call::ctx_destroy, inner_context);
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::leak));
}

TEST_CASE_METHOD(fault_pair_fixture, "simulator::misuse reports a second release as a double free",
                 "[simulator][lifetime]") {
    const auto release_object = [&](auto call, auto object) {
        require_call(call, object);
        if (inject_fault) CHECK(cuda(call, object) != CUDA_SUCCESS);
    };
    SECTION("device memory") { release_object(call::mem_free, device_data); }
    SECTION("pinned memory") { release_object(call::mem_free_host, allocate_pinned_words().data()); }
    SECTION("stream handle") { release_object(call::stream_destroy, second_stream); }
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::double_free));
}

TEST_CASE_METHOD(fault_pair_fixture, "cuStreamSynchronize reports a destroyed stream as a stale handle",
                 "[simulator][lifetime]") {
    if (inject_fault) require_call(call::stream_destroy, second_stream);
    CHECK(cuda(call::stream_synchronize, second_stream) ==
          (inject_fault ? CUDA_ERROR_INVALID_HANDLE : CUDA_SUCCESS));
    REQUIRE(get_finding_kinds() == get_expected_kinds(finding_kind::stale_handle));
    if (inject_fault)
        CHECK(get_first_finding_text() == contains_substring{"stream 2, which was destroyed by cuStreamDestroy"});
}

TEST_CASE_METHOD(fault_pair_fixture, "cuMemsetD8Async reports freed memory as a use after free",
                 "[simulator][lifetime]") {
    if (inject_fault) require_call(call::mem_free, device_data);
    CHECK((cuda(call::memset_d8_async, device_data, 0, 4, first_stream) == CUDA_SUCCESS) != inject_fault);
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::use_after_free));
}

TEST_CASE_METHOD(fault_pair_fixture,
                 "simulator::misuse reports the release of an object that queued work uses",
                 "[simulator][lifetime]") {
    const auto release_object = [&](auto call, auto... arguments) {
        if (!inject_fault) require_call(call::stream_synchronize, first_stream);
        require_call(call, arguments...);
    };
    SECTION("pool memory, freed on another stream") {
        fill_bytes(device_data, 4, first_stream);
        release_object(call::mem_free_async, device_data, second_stream);
    }
    SECTION("pool memory, for which cuMemFree does not synchronize") {
        fill_bytes(device_data, 4, first_stream);
        release_object(call::mem_free, device_data);
    }
    SECTION("pinned memory, used by a copy") {
        unsigned* const words = allocate_pinned_words().data();
        require_call(call::memcpy_htod_async, device_data, words, 16U, first_stream);
        release_object(call::mem_free_host, words);
    }
    SECTION("registered memory, used by a copy") {
        std::array<unsigned, 4> words{};
        require_call(call::mem_host_register, words.data(), sizeof words, 0U);
        require_call(call::memcpy_dtoh_async, words.data(), device_data, sizeof words, first_stream);
        release_object(call::mem_host_unregister, words.data());
    }
    SECTION("module, used by a launch") {
        REQUIRE(launch_kernel(compile_kernel(store_42_ptx), device_data, first_stream) == CUDA_SUCCESS);
        release_object(call::module_unload, last_module);
    }
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::use_after_free));
}

TEST_CASE_METHOD(fault_pair_fixture, "cuEventRecord reports an event and a stream from different contexts",
                 "[simulator][event]") {
    if (inject_fault) create_object(call::ctx_create, 0, 0);
    static_cast<void>(cuda(call::event_record, create_object(call::event_create, 0), first_stream));
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::wrong_context));
}

TEST_CASE_METHOD(fault_pair_fixture, "cuArray3DCreate reports a sparse array as not modeled",
                 "[simulator][texture]") {
    const CUDA_ARRAY3D_DESCRIPTOR shape{
        4, 4, 0, CU_AD_FORMAT_FLOAT, 1, inject_fault ? CUDA_ARRAY3D_SPARSE : 0U};
    CUarray array = nullptr;
    CHECK(cuda(call::array_create, &array, &shape) ==
          (inject_fault ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS));
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::not_modelled));
}

TEST_CASE_METHOD(driver_api_fixture, "simulator::misuse limits each kind to 1000 findings independently",
                 "[simulator]") {
    const CUdeviceptr uninitialized = allocate_device_memory(4);
    for (int index = 0; index < 1001; ++index) read_word(uninitialized, first_stream);
    require_call(call::memcpy_dtod_async, device_data, device_data + 1, 8U, first_stream);
    findings reported = gpu.misuse();
    CHECK(std::erase(reported, finding_kind::uninitialized_read) == 1000);
    REQUIRE(reported.size() == 1);
    CHECK(reported[0] == finding_kind::invalid_call);
}

TEST_CASE("mock::finding prints its kind, its objects, their calls and the seed", "[simulator]") {
    const driver_api_fixture fixture{{.schedule = mock::schedule::random, .seed = 99}};
    fixture.require_call(call::mem_free, fixture.device_data);
    CHECK(fixture.cuda(call::mem_free, fixture.device_data) == CUDA_ERROR_INVALID_VALUE);
    CHECK(Catch::Detail::stringify(fixture.gpu.misuse()) ==
          "{ double free: cuMemFree (call 10) frees allocation 1, which was created by cuMemAllocFromPoolAsync "
          "(call 5) and freed by cuMemFree (call 9)\n  with schedule::random and seed 99 }");
}

}  // namespace custody::testing::raw
