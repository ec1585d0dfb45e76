// Allocation, bounds, initialization and access rights.
#include "simulator/driver_api_fixture.hpp"

#include <unistd.h>

#include <fstream>

namespace custody::testing::raw {
namespace {

std::size_t get_resident_bytes() {
    std::size_t page_count = 0;
    std::ifstream{"/proc/self/statm"} >> page_count >> page_count;
    return page_count * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

}  // namespace

TEST_CASE_METHOD(driver_api_fixture,
                 "cuMemAllocFromPoolAsync commits no host memory for zeroed or copied zero pages",
                 "[simulator][memory]") {
    constexpr std::size_t half_size = std::size_t{50} << 30;
    const std::size_t initial_bytes = get_resident_bytes();
    const CUdeviceptr buffer = allocate_device_memory(2 * half_size);
    fill_bytes(buffer, half_size, first_stream);
    fill_bytes(buffer + half_size - 4, 4, first_stream, 7);
    require_call(call::memcpy_dtod_async, buffer + half_size, buffer, half_size, first_stream);
    CHECK(read_word(buffer + 2 * half_size - 4, first_stream) == 0x07070707);
    CHECK(read_word(buffer + 2 * half_size - 8, first_stream) == 0);
    CHECK(get_resident_bytes() < initial_bytes + (64 << 20));
    CHECK(get_finding_kinds().empty());
}

TEST_CASE_METHOD(driver_api_fixture, "simulator::cap_memory fails an allocation that exceeds the limit",
                 "[simulator][memory]") {
    gpu.cap_memory(100);
    CUdeviceptr address = 0;
    CHECK(cuda(call::mem_alloc_from_pool_async, &address, 85, pool, first_stream) ==
          CUDA_ERROR_OUT_OF_MEMORY);
    CHECK(cuda(call::mem_alloc_from_pool_async, &address, 84, pool, first_stream) == CUDA_SUCCESS);
}

TEST_CASE_METHOD(driver_api_fixture, "cuMemFree waits for the kernels that use managed memory",
                 "[simulator][memory]") {
    const CUdeviceptr managed = create_object(call::mem_alloc_managed, 4, CU_MEM_ATTACH_GLOBAL);
    REQUIRE(launch_kernel(compile_kernel(store_42_ptx), managed, first_stream) == CUDA_SUCCESS);
    require_call(call::mem_free, managed);
    CHECK(get_finding_kinds().empty());
}

TEST_CASE_METHOD(fault_pair_fixture, "simulator::misuse reports an access that is one byte out of bounds",
                 "[simulator][memory]") {
    SECTION("fill") {
        static_cast<void>(cuda(call::memset_d8_async, device_data, 0, inject_fault ? 17 : 16, first_stream));
    }
    SECTION("kernel") {
        launch_kernel(compile_kernel("st.u8 [%address], 1;"), device_data + (inject_fault ? 16 : 15),
                      first_stream);
    }
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::out_of_bounds));
}

TEST_CASE_METHOD(fault_pair_fixture,
                 "cuMemcpyDtoHAsync reports uninitialized bytes that were copied from another buffer",
                 "[simulator][copy]") {
    const CUdeviceptr source = allocate_device_memory(16);
    fill_bytes(source, inject_fault ? 3 : 4, first_stream);
    require_call(call::memcpy_dtod_async, device_data, source, 16U, first_stream);
    read_word(device_data, first_stream);
    REQUIRE(get_finding_kinds() == get_expected_kinds(finding_kind::uninitialized_read));
    if (inject_fault) CHECK(get_first_finding_text() == contains_substring{"bytes 3 to 4 of allocation 1"});
}

TEST_CASE_METHOD(fault_pair_fixture,
                 "cuMemPoolSetAccess is required before another device accesses pool memory",
                 "[simulator][pool][peer]") {
    create_object(call::ctx_create, 0, 1);
    CUstream remote_stream = create_stream();
    CHECK(read_word(device_data, remote_stream) == 0);  // A copy does not require access rights.
    const CUmemAccessDesc grant{{CU_MEM_LOCATION_TYPE_DEVICE, 1}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    if (!inject_fault) require_call(call::mem_pool_set_access, pool, &grant, 1U);
    SECTION("kernel") { launch_kernel(compile_kernel(store_42_ptx), device_data, remote_stream); }
    SECTION("fill") { static_cast<void>(cuda(call::memset_d8_async, device_data, 0, 4, remote_stream)); }
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::wrong_context));
}

}  // namespace custody::testing::raw
