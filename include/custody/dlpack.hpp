#pragma once

/// @file
/// Zero-copy exchange of tensors with other frameworks. This header requires DLPack 0.6 or later, so
/// custody.hpp does not include it.
///
/// The template parameter `Managed` is `DLManagedTensor` or, from DLPack 1.0, `DLManagedTensorVersioned`.
/// Unlike an `extent`, a tensor's shape lists the slowest-varying axis first: `{height, width}`.

#include <custody/detail/strides.hpp>
#include <custody/unsafe.hpp>

#include <dlpack/dlpack.h>

#include <bit>
#include <limits>

namespace custody {

/// The DLPack data type of the element type `T`. It is predefined for integers and for real and complex
/// floating-point types. Specialize it for any other element type.
template <class T>
inline constexpr DLDataType dlpack_type_of = [] {
    static_assert(std::is_arithmetic_v<T>,
                  "the element type has no DLPack data type; specialize custody::dlpack_type_of");
    constexpr auto code = std::is_floating_point_v<T> ? kDLFloat : std::is_signed_v<T> ? kDLInt : kDLUInt;
    return DLDataType{code, 8 * sizeof(T), 1};
}();

/// The DLPack data type of `__half`: a 16-bit float.
template <>
inline constexpr DLDataType dlpack_type_of<__half>{kDLFloat, 16, 1};

/// The DLPack data type of `__nv_bfloat16`: a 16-bit bfloat.
template <>
inline constexpr DLDataType dlpack_type_of<__nv_bfloat16>{kDLBfloat, 16, 1};

/// The DLPack data type of a complex number with floating-point components.
template <detail::complex_number T>
requires std::is_floating_point_v<typename T::value_type>
inline constexpr DLDataType dlpack_type_of<T>{kDLComplex, 8 * sizeof(T), 1};

/// The deleter of `dlpack_ptr`.
struct dlpack_deleter {
    /// Calls the tensor's own deleter, if it has one.
    template <class Managed>
    void operator()(Managed* tensor) const noexcept {
        if (tensor->deleter != nullptr) tensor->deleter(tensor);
    }
};

/// Owns a DLPack tensor until it is passed to a consumer, as in `consume(tensor.release())`.
template <class Managed = DLManagedTensor>
using dlpack_ptr = std::unique_ptr<Managed, dlpack_deleter>;

namespace detail {

/// Returns the DLPack device for memory in `Space`. The device id is 0 for pinned and managed memory.
template <memory_space Space>
DLDevice get_dlpack_device(const device& gpu) noexcept {
    if constexpr (Space == memory_space::device) return {kDLCUDA, gpu.ordinal()};
    return {Space == memory_space::host ? kDLCUDAHost : kDLCUDAManaged, 0};
}

/// Does nothing, because an unversioned tensor has no version or flags.
template <class T>
void write_dlpack_header(DLManagedTensor& /*tensor*/) noexcept {}

/// Always succeeds, because an unversioned tensor has no version or flags.
template <class T>
result<void> validate_dlpack_header(const DLManagedTensor& /*tensor*/) noexcept {
    return success();
}

#ifdef DLPACK_MAJOR_VERSION
/// Sets the tensor's version, and sets its read-only flag if `T` is const.
template <class T>
void write_dlpack_header(DLManagedTensorVersioned& tensor) noexcept {
    tensor.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    tensor.flags = std::is_const_v<T> ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
}

/// Validates the tensor's major version, and that `T` is const if the tensor is read-only.
template <class T>
result<void> validate_dlpack_header(const DLManagedTensorVersioned& tensor) noexcept {
    if (tensor.version.major != DLPACK_MAJOR_VERSION)
        return error{errc::unsupported, "tensor has DLPack major version {}, expected {}",
                     tensor.version.major, DLPACK_MAJOR_VERSION};
    if (!std::is_const_v<T> && (tensor.flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0)
        return error{errc::invalid_argument, "tensor is read-only, so the view's element type must be const"};
    return success();
}
#endif

/// An exported tensor, together with everything that must stay alive until the consumer calls its deleter.
template <class Managed, class View>
struct dlpack_export {
    using element = typename View::element_type;

    /// Submits an empty operation that accesses `view` to the consumer's stream. The stream then waits for
    /// the memory's earlier accesses, and later accesses wait for the work queued on the stream so far.
    result<void> order_with_consumer(call_site site = {}) const noexcept {
        return consumer.unsafe_scope(
            uses{view}, [](CUstream, element*) {}, site);
    }

    /// Blocks until the consumer's stream is idle. Unlike `stream::synchronize`, this does not invalidate a
    /// stream capture, and does not consume the error of a failed callback.
    result<void> wait_for_consumer() const noexcept {
        return consumer.unsafe_scope(uses<>{}, [&](CUstream stream_handle) {
            return check(gpu.driver().unsafe_table()(call::stream_synchronize, stream_handle));
        });
    }

    /// The tensor's deleter. It orders later accesses after the consumer's work or, if that fails, blocks
    /// until that work has completed.
    static void destroy(Managed* tensor) noexcept {
        const std::unique_ptr<dlpack_export> self{static_cast<dlpack_export*>(tensor->manager_ctx)};
        if (self->order_with_consumer()) return;
        const auto wait_result = self->wait_for_consumer();
        if (!wait_result && wait_result.error().context_survives() &&
            wait_result.error() != errc::unsupported)
            self->gpu.driver().report_cleanup_failure(wait_result.error());
    }

    /// Fills in `tensor` and returns it. Its deleter then owns this object.
    Managed* initialize_tensor() noexcept {
        write_dlpack_header<element>(tensor);
        tensor.dl_tensor = {.data = const_cast<value_t<View>*>(strided.data),
                            .device = get_dlpack_device<View::space>(gpu),
                            .ndim = View::rank,
                            .dtype = dlpack_type_of<value_t<View>>,
                            .shape = strided.sizes.data(),
                            .strides = strided.strides.data(),
                            .byte_offset = 0};
        tensor.manager_ctx = this;
        tensor.deleter = destroy;
        return &tensor;
    }

    View view;
    stream consumer;
    device gpu;
    strided_layout<element, std::int64_t, View::rank> strided;
    Managed tensor{};
};

/// Validates the tensor's data type, rank and device against the expected values.
inline result<void> validate_dlpack_type(const DLTensor& tensor, DLDataType expected_type,
                                         unsigned expected_rank, DLDevice expected_device) noexcept {
    const DLDataType actual_type = tensor.dtype;
    if (actual_type.code != expected_type.code || actual_type.bits != expected_type.bits)
        return error{
            errc::invalid_argument, "tensor dtype has code {} and {} bits, expected code {} and {} bits",
            actual_type.code,       actual_type.bits,
            expected_type.code,     expected_type.bits};
    if (actual_type.lanes != expected_type.lanes)
        return error{errc::invalid_argument, "tensor dtype has {} lanes, expected {}", actual_type.lanes,
                     expected_type.lanes};
    if (std::cmp_not_equal(tensor.ndim, expected_rank))
        return error{errc::invalid_argument, "tensor ndim is {}, expected the view's rank of {}", tensor.ndim,
                     expected_rank};
    if (tensor.device.device_type != expected_device.device_type)
        return error{errc::invalid_argument,
                     "tensor device_type is {}, expected {} for the view's memory space",
                     int{tensor.device.device_type}, int{expected_device.device_type}};
    if (expected_device.device_type == kDLCUDA && tensor.device.device_id != expected_device.device_id)
        return error{errc::context_mismatch, "tensor is on device {}, but the stream is on device {}",
                     tensor.device.device_id, expected_device.device_id};
    return success();
}

/// Returns the tensor's shape with the fastest-varying axis first, padded to three axes with 1.
inline result<size3> get_dlpack_sizes(const DLTensor& tensor) noexcept {
    if (tensor.ndim != 0 && tensor.shape == nullptr)
        return error{errc::invalid_argument, "tensor shape is null, but ndim is {}", tensor.ndim};
    size3 sizes{1, 1, 1};
    for (int axis = 0; axis != tensor.ndim; ++axis) {
        const std::int64_t size = tensor.shape[tensor.ndim - 1 - axis];
        if (size < 0) return error{errc::invalid_argument, "tensor shape has the negative size {}", size};
        sizes[static_cast<std::size_t>(axis)] = static_cast<std::size_t>(size);
    }
    return sizes;
}

/// Converts the tensor's strides to pitches. Frameworks store arbitrary strides for an axis of size 1 and for
/// an empty tensor, so those pitches are left unset.
inline result<pitches> get_dlpack_pitches(const DLTensor& tensor, const size3& sizes,
                                          std::size_t element_bytes) noexcept {
    if (tensor.strides == nullptr || std::ranges::count(sizes, 0U) != 0) return pitches{};
    std::array<std::optional<std::size_t>, 3> pitch_bytes{};
    for (std::size_t axis = 0; axis != sizes.size(); ++axis) {
        if (sizes[axis] == 1) continue;
        const std::int64_t stride = tensor.strides[static_cast<std::size_t>(tensor.ndim) - 1 - axis];
        if (axis == 0 ? stride != 1 : stride <= 0)
            return error{
                errc::invalid_argument,
                "tensor stride {} is invalid: the last stride must be 1, and the others must be positive",
                stride};
        if (static_cast<std::size_t>(stride) > std::numeric_limits<std::size_t>::max() / element_bytes)
            return error{errc::size_overflow,
                         "tensor stride of {} elements of {} bytes each exceeds SIZE_MAX bytes", stride,
                         element_bytes};
        pitch_bytes[axis] = static_cast<std::size_t>(stride) * element_bytes;
    }
    return pitches{pitch_bytes[1], pitch_bytes[2]};
}

/// Returns the address of the first element, or 0 for an empty tensor, whose data pointer is meaningless.
inline result<std::uintptr_t> get_dlpack_address(const DLTensor& tensor, const size3& sizes) noexcept {
    if (std::ranges::count(sizes, 0U) != 0) return std::uintptr_t{0};
    const auto base = std::bit_cast<std::uintptr_t>(tensor.data);
    if (tensor.byte_offset > std::numeric_limits<std::uintptr_t>::max() - base)
        return error{errc::size_overflow, "tensor byte_offset {} overflows when added to the data address",
                     tensor.byte_offset};
    return base + tensor.byte_offset;
}

}  // namespace detail

/// Exports the buffer or view `memory` as a DLPack tensor, for a consumer that queues its work on the stream
/// `consumer`. Work that is queued there after this call runs after the memory's pending accesses. Does not
/// block.
///
/// The tensor keeps the memory and the stream object alive, so a borrowed stream handle must outlive the
/// tensor. The tensor's deleter orders later accesses, and the freeing of the memory, after the work queued
/// on `consumer` by then; it cannot do so while that stream is being captured, or inside a stream callback.
/// Until the deleter runs, accesses on other streams are not ordered against the consumer's. The consumer
/// must not write const elements.
///
/// Fails with `errc::invalid_argument` if a pitch is not a multiple of the element size, or with any error of
/// `work_queue::unsafe_scope`, such as `errc::busy` or `errc::context_mismatch`.
template <class Managed = DLManagedTensor, detail::tracked_memory Memory>
result<dlpack_ptr<Managed>> unsafe_to_dlpack(const stream& consumer, Memory&& memory,
                                             call_site site = {}) noexcept {
    using detail::private_access;
    using export_type = detail::dlpack_export<Managed, detail::view_t<Memory>>;
    return detail::run_api_call(site, [&]() -> result<dlpack_ptr<Managed>> {
        CUSTODY_TRY_ASSIGN(const auto strided, detail::get_strided_layout<std::int64_t>(memory.view(), site));
        CUSTODY_TRY_ASSIGN(const device gpu, memory.device());
        auto exported = std::make_unique<export_type>(export_type{
            memory.view(), private_access::make<stream>(private_access::get_state(consumer)), gpu, strided});
        CUSTODY_TRY(exported->order_with_consumer(site));
        return dlpack_ptr<Managed>{exported.release()->initialize_tensor()};
    });
}

/// Imports a producer's DLPack tensor as a view: for example,
/// `unsafe_from_dlpack<device_view<float, 2>>(stream, tensor)`. The producer must already have ordered its
/// work before the next operation on `ordering_stream`. Does not block.
///
/// On success, custody owns `tensor`, and calls its deleter on an unspecified thread once the last view is
/// destroyed and its work has completed. On failure, the caller still owns `tensor`.
///
/// Fails with `errc::invalid_argument` if `tensor` is null, or if its data type, rank, memory space, strides
/// or read-only flag is incompatible with `View`; with `errc::context_mismatch` if it is on another device;
/// with `errc::unsupported` for another DLPack major version; with `errc::size_overflow`; or with any error
/// of `unsafe_borrow`, such as `errc::out_of_range` if it exceeds its allocation.
template <class View, class Managed>
result<View> unsafe_from_dlpack(const stream& ordering_stream, Managed* tensor,
                                call_site site = {}) noexcept {
    static_assert(View::space != memory_space::array,
                  "View must not be an array_view, because a tensor is linear memory");
    using element = typename View::element_type;
    return detail::run_api_call(site, [&]() -> result<View> {
        if (tensor == nullptr) return error{errc::invalid_argument, "tensor is null"};
        CUSTODY_TRY(detail::validate_dlpack_header<element>(*tensor));
        const DLTensor& description = tensor->dl_tensor;
        CUSTODY_TRY_ASSIGN(const device gpu, ordering_stream.device());
        CUSTODY_TRY(detail::validate_dlpack_type(description, dlpack_type_of<detail::value_t<View>>,
                                                 View::rank, detail::get_dlpack_device<View::space>(gpu)));
        CUSTODY_TRY_ASSIGN(const detail::size3 sizes, detail::get_dlpack_sizes(description));
        CUSTODY_TRY_ASSIGN(const pitches requested_pitches,
                           detail::get_dlpack_pitches(description, sizes, sizeof(element)));
        CUSTODY_TRY_ASSIGN(const std::uintptr_t address, detail::get_dlpack_address(description, sizes));
        const auto size = detail::get_layout_extent<std::byte, View::rank>({sizes[0], sizes[1], sizes[2]});

        // `keep_alive` takes ownership of `tensor` only after the last step that can fail.
        const auto keep_alive = std::make_shared<dlpack_ptr<Managed>>();
        CUSTODY_TRY_ASSIGN(View view, unsafe_borrow<View>(ordering_stream, std::bit_cast<element*>(address),
                                                          size, requested_pitches, keep_alive));
        keep_alive->reset(tensor);
        return view;
    });
}

}  // namespace custody
