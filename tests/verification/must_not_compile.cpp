// Compile-failure tests. CMake compiles this file once for each value of CASE. The comment on each case has
// the form "title: regex", and the test passes if a compiler error matches the regular expression. With CASE
// undefined, the file must compile: it then contains the valid counterparts of the cases.
#include <custody/custody.hpp>

#include <memory_resource>

using namespace custody;  // NOLINT(google-build-using-namespace)

struct not_opted_in {
    int value;
};
struct two_spans {
    span<const float> input;
    span<float> output;
};
template <>
inline constexpr bool custody::holds_views<two_spans> = true;

struct test_objects {
    context device_context;
    stream work_stream;
    recording graph_recording;
    buffer<float> data;
    const buffer<float> const_data;
    buffer<int> integers;
    buffer<float, 2> data_2d;
    buffer<two_spans, 0> stored_bundle;
    host_buffer<float> pinned_data;
    managed_buffer<int, 0> managed_word;
    array_buffer<float> array;
    std::vector<float> host_vector;
    kernel<void(float*, float)> scale_kernel;
    kernel<void(span<float>)> span_kernel;
    kernel<void(two_spans)> struct_kernel;
};

result<void> compile_case(test_objects& objects, [[maybe_unused]] double double_value,
                          [[maybe_unused]] float* raw_pointer) {
#if CASE == 1  // copying an owner: deleted|implicitly-deleted
    const buffer<float> copy = objects.data;
#elif CASE == 2   // ignoring a result: unused-result
    objects.work_stream.synchronize();
#elif CASE == 3   // too few kernel arguments: must equal the number of kernel parameters
    return objects.work_stream.launch(objects.scale_kernel, {1, 1}, objects.data);
#elif CASE == 4   // a kernel argument of another element type: incompatible with its parameter
    return objects.work_stream.launch(objects.scale_kernel, {1, 1}, objects.integers, 1.0F);
#elif CASE == 5   // a narrowing kernel argument: incompatible with its parameter
    return objects.work_stream.launch(objects.scale_kernel, {1, 1}, objects.data, double_value);
#elif CASE == 6   // a const buffer for a mutable kernel parameter: incompatible with its parameter
    return objects.work_stream.launch(objects.scale_kernel, {1, 1}, objects.const_data, 1.0F);
#elif CASE == 7   // a raw pointer as a kernel argument: incompatible with its parameter
    return objects.work_stream.launch(objects.scale_kernel, {1, 1}, raw_pointer, 1.0F);
#elif CASE == 8   // an untracked span as a kernel argument: incompatible with its parameter
    return objects.work_stream.launch(objects.span_kernel, {1, 1}, span<float>::unsafe_from(raw_pointer, 1));
#elif CASE == 9   // a 2D buffer for a span parameter: incompatible with its parameter
    return objects.work_stream.launch(objects.span_kernel, {1, 1}, objects.data_2d);
#elif CASE == 10  // a struct of spans outside a bundle: incompatible with its parameter
    return objects.work_stream.launch(objects.struct_kernel, {1, 1}, two_spans{});
#elif CASE == 11  // a bundle with a missing member: one compatible argument for each member
    CUSTODY_TRY(bundle<two_spans>::of(objects.data));
#elif CASE == 12  // overwriting a stored bundle: stores a bundle cannot be copied
    return objects.work_stream.copy(objects.stored_bundle, objects.stored_bundle);
#elif CASE == 13  // a fill through a const view: destination of a fill must not be const
    return objects.work_stream.fill(reads(objects.data), 1.0F);
#elif CASE == 14  // a copy into a const buffer: destination of a copy must not be const
    return objects.work_stream.copy(objects.data, objects.const_data);
#elif CASE == 15  // writing through a read guard: read-only|cannot assign
    objects.pinned_data.read().value()[0] = 1;
#elif CASE == 16  // elements that own heap memory: device_copyable
    CUSTODY_TRY(objects.work_stream.allocate<std::string>(1));
#elif CASE == 17  // elements without enable_device_copy: not device-copyable
    const buffer<not_opted_in> elements;
#elif CASE == 18  // elements with invalid bit patterns: device_copyable
    CUSTODY_TRY(objects.work_stream.allocate<bool>(1));
#elif CASE == 19  // a buffer of rank 4: Rank must be between 0 and 3
    const buffer<float, 4> data_4d;
#elif CASE == 20  // a copy between different ranks: same rank
    return objects.work_stream.copy(objects.data, objects.data_2d);
#elif CASE == 21  // a copy between different element types: same element type
    return objects.work_stream.copy(objects.data, objects.integers);
#elif CASE == 22  // a copy into a temporary container: must not be a temporary container
    return objects.work_stream.copy(objects.data, std::vector<float>(1));
#elif CASE == 23  // converting a view to an owner: no viable conversion|non-scalar type
    const buffer<float> converted = objects.data.view();
#elif CASE == 24  // a host guard for device memory: constraints not satisfied
    CUSTODY_TRY(objects.data.read());
#elif CASE == 25  // recording a copy of untracked memory: only a stream can copy untracked
    return objects.graph_recording.copy(objects.host_vector, objects.data);
#elif CASE == 26  // synchronizing a recording: no member named
    return objects.graph_recording.synchronize();
#elif CASE == 27  // recording a fill of an array: only a stream can fill a CUDA array
    return objects.graph_recording.fill(objects.array, 1.0F);
#elif CASE == 28  // a callback operand in device memory: must be pinned or managed memory
    return objects.work_stream.call(uses{writes(objects.data)}, [](auto) {});
#elif CASE == 29  // pinning an lvalue container: requires an rvalue container
    CUSTODY_TRY(objects.device_context.pin(objects.host_vector));
#elif CASE == 30  // a span of a temporary guard: deleted
    const auto dangling = objects.pinned_data.write().value().span();
#elif CASE == 31  // a value operation on managed memory: stream_word
    return objects.work_stream.apply(value_operation::wait(objects.managed_word, condition::equal, 1));
#elif CASE == 32  // an array with three channels: must have a texel format
    CUSTODY_TRY(objects.work_stream.allocate_array<std::array<float, 3>>(1));
#elif CASE == 33  // a pointer into a temporary guard: deleted
    const auto* const dangling = objects.pinned_data.write().value().data();
#elif CASE == 34  // a stray flags argument: no matching|cannot convert|no viable conversion
    return objects.work_stream.copy(objects.const_data, objects.host_vector, 0);
#elif CASE == 35  // pinning a span: requires an rvalue container
    CUSTODY_TRY(objects.device_context.pin(span<float>{}));
#elif CASE == 36  // a narrowing fill value: constant expression
    return objects.work_stream.fill(objects.data, double_value);
#elif CASE == 37  // an unrepresentable fill constant: is_not_representable|constant expression
    return objects.work_stream.fill(objects.integers, 0.5);
#elif CASE == 38  // an error with a non-static reason: constant expression|constexpr
    return error{errc::library_failure, std::to_string(double_value).c_str()};
#elif CASE == 39  // discarding the progress of a timed wait: would discard progress::pending
    CUSTODY_TRY(objects.work_stream.synchronize(std::chrono::seconds{1}));
#elif CASE == 40  // a fill constant that overflows float: is_not_representable|constant expression
    return objects.work_stream.fill(objects.data, -1e300);
#elif CASE == 41  // pinning a container with a stateful allocator: requires a stateless allocator
    CUSTODY_TRY(objects.device_context.pin(std::pmr::vector<float>(1)));
#else
    CUSTODY_TRY_ASSIGN([[maybe_unused]] const progress state,
                       objects.work_stream.synchronize(std::chrono::seconds{1}));
    CUSTODY_TRY(objects.work_stream.fill(objects.data, 0));
    CUSTODY_TRY(objects.work_stream.fill(objects.data, 0.1));
    CUSTODY_TRY(objects.work_stream.launch(objects.scale_kernel, {1, 1}, objects.data,
                                           static_cast<float>(double_value)));
    CUSTODY_TRY(objects.work_stream.launch(objects.span_kernel, {1, 1}, objects.data_2d.at(0)));
    CUSTODY_TRY(objects.work_stream.launch(objects.struct_kernel, {1, 1},
                                           bundle<two_spans>::of(objects.const_data, objects.data).value()));
    CUSTODY_TRY(objects.work_stream.copy(objects.const_data, objects.host_vector));
    CUSTODY_TRY(objects.work_stream.fill(objects.array, 1.0F));
    CUSTODY_TRY(objects.graph_recording.copy(objects.pinned_data, objects.data));
    CUSTODY_TRY(objects.work_stream.call(uses{writes(objects.pinned_data)}, [](auto) {}));
    CUSTODY_TRY(objects.device_context.pin(std::move(objects.host_vector)));
    objects.pinned_data.write().value()[0] = 1;
#endif
    return success();
}
