#include "support/fixtures.hpp"

#include <custody/dlpack.hpp>

#include <bit>
#include <complex>
#include <numeric>

namespace custody::testing {
namespace {

static_assert(dlpack_type_of<std::int8_t>.code == kDLInt && dlpack_type_of<std::int8_t>.bits == 8);
static_assert(dlpack_type_of<std::uint64_t>.code == kDLUInt && dlpack_type_of<std::uint64_t>.bits == 64);
static_assert(dlpack_type_of<double>.code == kDLFloat && dlpack_type_of<__half>.bits == 16);
static_assert(dlpack_type_of<std::complex<double>>.code == kDLComplex);
static_assert(dlpack_type_of<std::complex<double>>.bits == 128);

using axis_values = std::vector<std::int64_t>;

axis_values copy_axis_values(const std::int64_t* first, int count) { return {first, first + count}; }

/// Returns the integers from 0 to `count` - 1.
std::vector<int> make_sequence(std::size_t count) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 0);
    return values;
}

/// Acts as a framework to which custody exports tensors.
struct consumer_fixture : context_fixture {
    /// Fills the 1D `tensor` with `value` on `consumer_stream`, without declaring the access to custody.
    result<void> fill_tensor(const DLTensor& tensor, unsigned value) const {
        const auto count = static_cast<std::size_t>(tensor.shape[0]);
        return consumer_stream.unsafe_scope(uses<>{}, [&](CUstream raw_stream) {
            return check(cuda.unsafe_table()(call::memset_d32_async, std::bit_cast<CUdeviceptr>(tensor.data),
                                             value, count, raw_stream));
        });
    }

    custody::stream consumer_stream = make_stream();
};

/// Acts as a framework that exports a tensor of 2 rows of 3 elements, from the middle of 4 rows of 6.
struct producer_fixture : context_fixture {
    producer_fixture() { require_value(stream.synchronize()); }

    template <class View = device_view<int, 2>>
    result<View> import_tensor() {
        return unsafe_from_dlpack<View>(stream, &tensor);
    }

    buffer<int> storage = require_value(stream.upload(make_sequence(24)));
    std::array<std::int64_t, 3> shape{2, 3};
    std::array<std::int64_t, 3> strides{6, 1};
    int delete_count = 0;
    DLManagedTensor tensor{.dl_tensor = {.data = std::bit_cast<void*>(storage.unsafe_handle()),
                                         .device = {kDLCUDA, 0},
                                         .ndim = 2,
                                         .dtype = {kDLInt, 32, 1},
                                         .shape = shape.data(),
                                         .strides = strides.data(),
                                         .byte_offset = 7 * sizeof(int)},
                           .manager_ctx = &delete_count,
                           .deleter = [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
    DLTensor& descriptor = tensor.dl_tensor;
};

}  // namespace

TEST_CASE_METHOD(consumer_fixture,
                 "unsafe_to_dlpack describes the address, type, shape and strides of a view", "[interop]") {
    auto volume = require_value(stream.allocate<float, 3>({5, 4, 3}));
    const auto subvolume = require_value(volume.slice({1, 1, 1}, {4, 3, 2}));
    const auto tensor = require_value(unsafe_to_dlpack(consumer_stream, subvolume));
    const DLTensor& descriptor = tensor->dl_tensor;
    CHECK(std::bit_cast<CUdeviceptr>(descriptor.data) + descriptor.byte_offset == subvolume.unsafe_handle());
    CHECK(descriptor.device.device_type == kDLCUDA);
    CHECK((descriptor.dtype.code == kDLFloat && descriptor.dtype.bits == 32 && descriptor.dtype.lanes == 1));
    CHECK(copy_axis_values(descriptor.shape, descriptor.ndim) == axis_values{2, 3, 4});
    const auto row_stride = static_cast<std::int64_t>(volume.row_pitch() / sizeof(float));
    CHECK(copy_axis_values(descriptor.strides, descriptor.ndim) ==
          axis_values{4 * row_stride, row_stride, 1});
}

TEST_CASE_METHOD(consumer_fixture, "unsafe_to_dlpack reports the device type of pinned and managed memory",
                 "[interop]") {
    const auto get_device_type = [&](auto memory) {
        return require_value(unsafe_to_dlpack(consumer_stream, memory))->dl_tensor.device.device_type;
    };
    CHECK(get_device_type(require_value(context.allocate_host<int, 0>({}))) == kDLCUDAHost);
    CHECK(get_device_type(require_value(stream.allocate_managed<int>(0))) == kDLCUDAManaged);
}

TEST_CASE_METHOD(consumer_fixture, "unsafe_to_dlpack fails with errc::closed for a closed buffer or stream",
                 "[interop]") {
    auto volume = require_value(stream.allocate<float, 3>({5, 4, 3}));
    const auto subvolume = require_value(volume.slice({1, 1, 1}, {4, 3, 2}));
    CHECK(require_error(unsafe_to_dlpack(consumer_stream, buffer<int>{})) == errc::closed);
    require_value(consumer_stream.close());
    CHECK(require_error(unsafe_to_dlpack(consumer_stream, subvolume)) == errc::closed);
}

TEST_CASE_METHOD(consumer_fixture,
                 "unsafe_to_dlpack orders the consumer after pending work and before later work",
                 "[interop][sync]") {
    auto data = require_value(stream.allocate<int>(2));
    stall_stream(stream);
    require_value(stream.fill(data, 1));
    auto tensor = require_value(unsafe_to_dlpack(consumer_stream, require_value(data.slice(1, 1))));
    if (GENERATE(false, true)) stall_stream(consumer_stream, 40ms);
    require_value(fill_tensor(tensor->dl_tensor, 2));
    tensor.reset();
    CHECK(require_value(stream.download(data)) == std::vector{1, 2});
}

TEST_CASE_METHOD(consumer_fixture,
                 "an exported tensor keeps its memory until the deleter and the consumer's work finish",
                 "[interop][lifetime]") {
    const auto custom_pool = require_value(context.make_pool());
    auto tensor = require_value(
        unsafe_to_dlpack(consumer_stream, require_value(custom_pool.allocate<int>(stream, 1000))));
    require_value(context.synchronize());
    CHECK(require_value(custom_pool.usage()).used >= 4000);
    stall_stream(consumer_stream);
    require_value(fill_tensor(tensor->dl_tensor, 2));
    require_value(consumer_stream.close());
    tensor.reset();
    require_value(context.synchronize());
    CHECK(require_value(custom_pool.usage()).used == 0);
}

TEST_CASE_METHOD(consumer_fixture, "unsafe_to_dlpack fails with errc::busy while a guard holds the memory",
                 "[interop]") {
    auto data = require_value(context.allocate_host<int>(1));
    const auto guard = require_value(data.read());
    CHECK(require_error(unsafe_to_dlpack(consumer_stream, data)) == errc::busy);
}

TEST_CASE_METHOD(consumer_fixture,
                 "an exported tensor's deleter waits for the consumer if a guard prevents ordering",
                 "[interop][sync]") {
    auto data = require_value(context.allocate_host<int>(1));
    auto tensor = require_value(unsafe_to_dlpack(consumer_stream, data));
    const auto guard = require_value(data.read());
    stall_stream(consumer_stream);
    require_value(fill_tensor(tensor->dl_tensor, 2));
    tensor.reset();
    CHECK(guard[0] == 2);
}

TEST_CASE_METHOD(context_fixture,
                 "an exported tensor's deleter does not invalidate the consumer's stream capture",
                 "[interop][graph]") {
    const auto consumer_stream = make_stream();
    auto tensor =
        require_value(unsafe_to_dlpack(require_value(unsafe_borrow(context, consumer_stream.unsafe_handle())),
                                       require_value(stream.allocate<int>(1))));
    const driver_table& raw_driver = cuda.unsafe_table();
    require_value(consumer_stream.unsafe_scope(uses<>{}, [&](CUstream raw_stream) {
        require_value(
            check(raw_driver(call::stream_begin_capture, raw_stream, CU_STREAM_CAPTURE_MODE_GLOBAL)));
        tensor.reset();
        CUgraph captured_graph = nullptr;
        CHECK(raw_driver(call::stream_end_capture, raw_stream, &captured_graph) == CUDA_SUCCESS);
        return check(raw_driver(call::graph_destroy, captured_graph));
    }));
}

TEST_CASE_METHOD(producer_fixture,
                 "unsafe_from_dlpack calls the deleter once, after all views and their work finish",
                 "[interop][lifetime]") {
    auto view = require_value(import_tensor());
    CHECK(require_value(stream.download(view)) == std::vector{7, 8, 9, 13, 14, 15});
    auto row = require_value(view.at(1));
    view = {};
    stream_blocker blocker{stream};
    require_value(stream.fill(row, -1));
    row = {};
    CHECK(delete_count == 0);
    blocker.unblock();
    require_value(context.synchronize());
    CHECK(delete_count == 1);
    CHECK(require_value(stream.download(require_value(storage.slice(12, 5)))) ==
          std::vector{12, -1, -1, -1, 16});
}

TEST_CASE_METHOD(producer_fixture, "unsafe_from_dlpack accepts every valid description of a region",
                 "[interop]") {
    const auto download_contents = [&](const auto& view) {
        return require_value(stream.download(require_value(view)));
    };
    tensor.deleter = nullptr;
    SECTION("null strides") {
        descriptor.strides = nullptr;
        CHECK(download_contents(import_tensor()) == std::vector{7, 8, 9, 10, 11, 12});
    }
    SECTION("any stride along an axis of size 1") {
        shape = {2, 1, 1};
        strides = {6, 0, -5};
        descriptor.ndim = 3;
        CHECK(download_contents(import_tensor<device_view<const int, 3>>()) == std::vector{7, 13});
    }
    SECTION("ndim is 0") {
        descriptor.ndim = 0;
        descriptor.shape = descriptor.strides = nullptr;
        CHECK(download_contents(import_tensor<device_view<int, 0>>()) == 7);
    }
    SECTION("no elements") {
        shape = {0, 3};
        strides = {1, 7};
        descriptor.data = nullptr;
        CHECK(require_value(import_tensor()).extent() == extent{3, 0});
    }
}

TEST_CASE_METHOD(producer_fixture, "unsafe_from_dlpack rejects an invalid tensor without calling its deleter",
                 "[interop][error]") {
    const auto check_rejected = [&](auto& field, std::remove_reference_t<decltype(field)> value,
                                    errc expected_kind, const char* expected_message) {
        CAPTURE(expected_message);
        std::swap(field, value);
        const error failure = require_error(import_tensor());
        CHECK(failure == expected_kind);
        CHECK(failure.message() == contains_substring{expected_message});
        field = value;
    };
    using enum errc;
    check_rejected(descriptor.dtype.code, kDLUInt, invalid_argument, "code 1");
    check_rejected(descriptor.dtype.bits, 64, invalid_argument, "64 bits");
    check_rejected(descriptor.dtype.lanes, 2, invalid_argument, "2 lanes");
    check_rejected(descriptor.ndim, 3, invalid_argument, "ndim is 3");
    check_rejected(descriptor.ndim, -1, invalid_argument, "ndim is -1");
    check_rejected(descriptor.device.device_type, kDLCPU, invalid_argument, "device_type is 1");
    check_rejected(descriptor.device.device_id, 1, context_mismatch, "on device 1");
    check_rejected(descriptor.shape, nullptr, invalid_argument, "shape is null");
    check_rejected(shape[0], -2, invalid_argument, "negative size -2");
    check_rejected(shape[0], 4, out_of_range, "bytes");
    check_rejected(shape[0], INT64_MAX, size_overflow, "elements");
    check_rejected(strides, {1, 2}, invalid_argument, "stride 2 is invalid");
    check_rejected(strides[0], 0, invalid_argument, "stride 0 is invalid");
    check_rejected(strides[0], -6, invalid_argument, "stride -6 is invalid");
    check_rejected(strides[0], 2, invalid_argument, "row pitch 8");
    check_rejected(strides[0], (INT64_C(1) << 62) + 6, size_overflow, "stride");
    check_rejected(descriptor.byte_offset, 2, invalid_argument, "multiple of 4");
    check_rejected(descriptor.byte_offset, 16 * sizeof(int), out_of_range, "bytes");
    check_rejected(descriptor.byte_offset, UINT64_MAX - 3, size_overflow, "byte_offset");
    check_rejected(descriptor.data, shape.data(), invalid_argument, "not in any allocation");
    CHECK(require_error(unsafe_from_dlpack<device_view<int>, DLManagedTensor>(stream, nullptr)) ==
          invalid_argument);
    require_value(context.synchronize());
    CHECK(delete_count == 0);
}

TEST_CASE_METHOD(consumer_fixture,
                 "unsafe_from_dlpack imports every kind of memory that unsafe_to_dlpack exports",
                 "[interop]") {
    const auto check_round_trip = [&]<class Buffer>(Buffer memory) {
        require_value(stream.copy(make_sequence(24), memory));
        auto tensor = require_value(unsafe_to_dlpack(consumer_stream, memory));
        require_value(memory.close());
        const auto imported_view =
            require_value(unsafe_from_dlpack<typename Buffer::view_type>(consumer_stream, tensor.release()));
        CHECK(require_value(stream.download(imported_view)) == make_sequence(24));
    };
    check_round_trip(require_value(stream.allocate<int, 3>({4, 3, 2})));
    check_round_trip(require_value(context.allocate_host<int>(24)));
    check_round_trip(require_value(stream.allocate_managed<int, 2>({4, 6})));
}

TEST_CASE("unsafe_to_dlpack and unsafe_from_dlpack clean up when any driver call fails",
          "[interop][lifetime]") {
    const auto export_and_import = [](const driver& cuda) -> result<void> {
        CUSTODY_TRY_ASSIGN(const auto primary_context, context::primary(cuda));
        CUSTODY_TRY_ASSIGN(const auto producer_stream, primary_context.make_stream());
        CUSTODY_TRY_ASSIGN(const auto consumer_stream, primary_context.make_stream());
        CUSTODY_TRY_ASSIGN(auto data, producer_stream.allocate<int>(4));
        CUSTODY_TRY_ASSIGN(const auto exported_tensor, unsafe_to_dlpack(consumer_stream, data));

        auto* const forwarded_tensor = new DLManagedTensor{exported_tensor->dl_tensor, nullptr,
                                                           [](DLManagedTensor* self) { delete self; }};
        dlpack_ptr<> tensor_owner{forwarded_tensor};
        CUSTODY_TRY_ASSIGN(const auto imported_view,
                           unsafe_from_dlpack<device_view<int>>(consumer_stream, forwarded_tensor));
        static_cast<void>(tensor_owner.release());
        return consumer_stream.fill(imported_view, 1);
    };
    CHECK(mock::fail_each_call(export_and_import).empty());
}

#ifdef DLPACK_MAJOR_VERSION
TEST_CASE_METHOD(consumer_fixture,
                 "unsafe_to_dlpack sets the read-only flag of a versioned tensor only for a const view",
                 "[interop]") {
    auto data = require_value(stream.upload(make_sequence(3)));
    CHECK(require_value(unsafe_to_dlpack<DLManagedTensorVersioned>(consumer_stream, data))->flags == 0);
    auto tensor = require_value(unsafe_to_dlpack<DLManagedTensorVersioned>(consumer_stream, reads(data)));
    CHECK(tensor->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
}

TEST_CASE_METHOD(consumer_fixture,
                 "unsafe_from_dlpack imports a read-only versioned tensor only as a const view",
                 "[interop]") {
    auto data = require_value(stream.upload(make_sequence(3)));
    auto tensor = require_value(unsafe_to_dlpack<DLManagedTensorVersioned>(consumer_stream, reads(data)));
    CHECK(require_error(unsafe_from_dlpack<device_view<int>>(consumer_stream, tensor.get())).message() ==
          contains_substring{"read-only"});
    CHECK(require_value(stream.download(require_value(unsafe_from_dlpack<device_view<const int>>(
              consumer_stream, tensor.release())))) == make_sequence(3));
}

TEST_CASE_METHOD(consumer_fixture,
                 "unsafe_from_dlpack fails with errc::unsupported for another major version", "[interop]") {
    auto data = require_value(stream.upload(make_sequence(3)));
    auto tensor = require_value(unsafe_to_dlpack<DLManagedTensorVersioned>(consumer_stream, reads(data)));
    ++tensor->version.major;
    CHECK(require_error(unsafe_from_dlpack<device_view<const int>>(consumer_stream, tensor.get())) ==
          errc::unsupported);
    --tensor->version.major;
}

#endif

}  // namespace custody::testing
