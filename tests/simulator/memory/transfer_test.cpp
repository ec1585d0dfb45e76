// Copies and fills.
#include "simulator/driver_api_fixture.hpp"

#include <numeric>

namespace custody::testing::raw {
namespace {

struct pitched_fault_pair_fixture : fault_pair_fixture {
    /// Fills two rows of 4 bytes with a pitch of 8 bytes.
    void fill_two_rows(CUdeviceptr address, CUstream stream) const {
        require_call(call::memset_2d_d16_async, address, 8U, static_cast<unsigned short>(1), 2U, 2U, stream);
    }
};

CUDA_MEMCPY3D make_3d_copy(std::size_t width, std::size_t height, std::size_t depth) {
    CUDA_MEMCPY3D copy{};
    copy.WidthInBytes = width;
    copy.Height = height;
    copy.Depth = depth;
    return copy;
}

}  // namespace

TEST_CASE_METHOD(driver_api_fixture,
                 "cuMemcpyDtoDAsync overwrites the destination with uncommitted zero pages",
                 "[simulator][copy]") {
    constexpr std::size_t size = 2 << 20;
    const CUdeviceptr source = allocate_device_memory(size);
    const CUdeviceptr destination = allocate_device_memory(size);
    fill_bytes(source, size, first_stream);
    fill_bytes(source + 5000, 1, first_stream, 1);
    fill_bytes(destination, size, first_stream, 9);
    require_call(call::memcpy_dtod_async, destination + 1, source, size - 1, first_stream);
    std::vector<unsigned char> downloaded(size);
    require_call(call::memcpy_dtoh_async, downloaded.data(), destination, size, first_stream);
    CHECK(std::accumulate(downloaded.begin(), downloaded.end(), 0) == 9 + 1);
    CHECK(downloaded[5001] == 1);
}

TEST_CASE_METHOD(fault_pair_fixture, "cuMemcpyDtoDAsync reports overlapping ranges as an invalid call",
                 "[simulator][copy]") {
    require_call(call::memcpy_dtod_async, device_data, device_data + (inject_fault ? 7 : 8), 8U,
                 first_stream);
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::invalid_call));
}

TEST_CASE_METHOD(pitched_fault_pair_fixture, "cuMemsetD2D16Async does not race on the padding between rows",
                 "[simulator][fill]") {
    fill_two_rows(device_data, first_stream);
    fill_two_rows(device_data + (inject_fault ? 2 : 4), second_stream);
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::race));
}

TEST_CASE_METHOD(pitched_fault_pair_fixture,
                 "cuMemsetD2D16Async does not initialize the padding between rows", "[simulator][fill]") {
    const CUdeviceptr buffer = allocate_device_memory(16);
    fill_two_rows(buffer, first_stream);
    read_word(buffer + (inject_fault ? 4 : 8), first_stream);
    CHECK(get_finding_kinds() == get_expected_kinds(finding_kind::uninitialized_read));
}

TEST_CASE_METHOD(driver_api_fixture, "cuMemcpy3DAsync reads back a subregion of an uploaded array",
                 "[simulator][copy]") {
    const CUDA_ARRAY3D_DESCRIPTOR shape{4, 3, 2, CU_AD_FORMAT_UNSIGNED_INT8, 1, 0};
    CUarray array = create_object(call::array_create, &shape);
    std::array<std::uint8_t, 24> source{};
    std::iota(source.begin(), source.end(), std::uint8_t{0});
    CUDA_MEMCPY3D upload = make_3d_copy(4, 3, 2);
    upload.srcMemoryType = CU_MEMORYTYPE_HOST;
    upload.srcHost = source.data();
    upload.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    upload.dstArray = array;
    require_call(call::memcpy_3d_async, &upload, first_stream);
    source = {};  // The call has already staged the pageable source.

    std::vector<std::uint8_t> subregion(6);
    CUDA_MEMCPY3D download = make_3d_copy(2, 2, 1);
    download.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    download.srcArray = array;
    download.srcXInBytes = download.srcY = download.srcZ = 1;
    download.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
    download.dstDevice = to_device_address(subregion.data());
    download.dstPitch = 3;
    require_call(call::memcpy_3d_async, &download, first_stream);
    CHECK(subregion == std::vector<std::uint8_t>{17, 18, 0, 21, 22, 0});
    CHECK(get_finding_kinds().empty());
}

}  // namespace custody::testing::raw
