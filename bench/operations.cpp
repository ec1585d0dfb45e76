// Compares the operations that have no performance goal with the equivalent driver calls.
#include "benchmark_fixture.hpp"

namespace custody::bench {
namespace {

void compare_fills(const benchmark_fixture& fixture, std::size_t side_length, int operation_count) {
    const device_view<int, 2> image = fixture.stream.allocate<int, 2>({side_length + 1, side_length}).value();
    const device_view<int> linear = fixture.stream.allocate<int>(side_length * side_length).value();
    CUstream raw_stream = fixture.stream.unsafe_handle();
    const auto make_verifier = [&fixture](auto filled) {
        return [&fixture, filled] {
            verify_result(fixture.stream.download(filled).value() == std::vector(filled.size(), 0x01020304),
                          "the fill sets every element");
            fixture.stream.fill(filled, 0).value();
            fixture.stream.synchronize().value();
        };
    };
    const std::string name_suffix = '/' + format_size(linear.size_bytes());
    fixture.compare_with_raw(
        "fill" + name_suffix, 41, operation_count,
        [=, address = linear.unsafe_handle()] {
            require_success(cuMemsetD32Async(address, 0x01020304, side_length * side_length, raw_stream));
        },
        [=, &fixture] { fixture.stream.fill(linear, 0x01020304).value(); }, make_verifier(linear));
    fixture.compare_with_raw(
        "pitched_fill" + name_suffix, 41, operation_count,
        [=, address = image.unsafe_handle(), pitch = image.row_pitch()] {
            require_success(
                cuMemsetD2D32Async(address, pitch, 0x01020304, side_length + 1, side_length, raw_stream));
        },
        [=, &fixture] { fixture.stream.fill(image, 0x01020304).value(); }, make_verifier(image));
}

void compare_stream_work(const benchmark_fixture& fixture) {
    CUstream raw_stream = fixture.stream.unsafe_handle();
    const auto recorded_event =
        std::make_shared<event>(fixture.primary.make_event({.timing = false}).value());
    fixture.compare_with_raw(
        "record", 101, batch_size,
        [=] { require_success(cuEventRecord(recorded_event->unsafe_handle(), raw_stream)); },
        [=, &fixture] { fixture.stream.record(*recorded_event).value(); });
    fixture.compare_with_raw(
        "synchronize_idle", 101, batch_size, [=] { require_success(cuStreamSynchronize(raw_stream)); },
        [&fixture] { fixture.stream.synchronize().value(); });

    const auto call_count = std::make_shared<int>(0);
    fixture.compare_with_raw(
        "callback", 21, 20,
        [=] {
            require_success(cuLaunchHostFunc(
                raw_stream, [](void* counter) { ++*static_cast<int*>(counter); }, call_count.get()));
        },
        [=, &fixture] { fixture.stream.call([counter = call_count.get()] { ++*counter; }).value(); },
        [=] { verify_result(std::exchange(*call_count, 0) == 20, "every callback runs"); });

    const device_view<unsigned, 0> word = fixture.stream.allocate_words<unsigned, 0>({}).value();
    const auto write_raw = [address = word.unsafe_handle()](CUstream raw) {
        require_success(cuStreamWriteValue32(raw, address, 7, 0));
    };
    const auto check_word = [=, &fixture] {
        verify_result(fixture.stream.download(word).value() == 7, "the word has the written value");
        fixture.stream.fill(word, 0).value();
    };
    fixture.compare_with_raw(
        "write_value", 101, batch_size, [=] { write_raw(raw_stream); },
        [=, &fixture] { fixture.stream.apply(value_operation::write(word, 7)).value(); }, check_word);
    fixture.compare_with_raw(
        "unsafe_scope", 101, batch_size, [=] { write_raw(raw_stream); },
        [=, &fixture] {
            fixture.stream.unsafe_scope(uses{word}, [&](CUstream raw, unsigned*) { write_raw(raw); }).value();
        },
        check_word);

    const managed_view<int> managed = fixture.stream.allocate_managed<int>(mebibyte).value();
    const location gpu = fixture.primary.device().value();
    const auto prefetch = [=, table = &fixture.cuda.unsafe_table()] {
        require_success((*table)(call::mem_prefetch_async, managed.unsafe_handle(), managed.size_bytes(),
                                 gpu.unsafe_handle(), 0, raw_stream));
    };
    fixture.compare_with_raw("prefetch", 21, 20, prefetch,
                             [=, &fixture] { fixture.stream.prefetch(managed, gpu).value(); });
}

void compare_lifetimes(const benchmark_fixture& fixture) {
    const auto compare_lifetime = [&](const char* name, auto raw, auto with_custody) {
        fixture.compare_with_raw(std::string{"create_and_destroy/"} + name, 21, 10, raw, with_custody);
    };
    compare_lifetime(
        "stream",
        [] {
            CUstream raw{};
            require_success(cuStreamCreate(&raw, CU_STREAM_NON_BLOCKING));
            require_success(cuStreamDestroy(raw));
        },
        [&fixture] { fixture.primary.make_stream().value(); });
    compare_lifetime(
        "event",
        [] {
            CUevent raw{};
            require_success(cuEventCreate(&raw, 0));
            require_success(cuEventDestroy(raw));
        },
        [&fixture] { fixture.primary.make_event().value(); });
    compare_lifetime(
        "module",
        [&fixture, symbol = std::string{fixture.increment.symbol()}] {
            CUmodule raw{};
            CUfunction function{};
            require_success(cuModuleLoadData(&raw, fixture.kernel_image.bytes().data()));
            require_success(cuModuleGetFunction(&function, raw, symbol.c_str()));
            require_success(cuModuleUnload(raw));
        },
        [&fixture] {
            fixture.primary.load(fixture.kernel_image).value().kernel<void(int*)>("increment").value();
        });

    const array_view<float, 2> array = fixture.stream.allocate_array<float, 2>({256, 256}).value();
    compare_lifetime(
        "texture",
        [array] {
            CUDA_RESOURCE_DESC storage{};
            storage.res.array.hArray = array.unsafe_handle();
            const CUDA_TEXTURE_DESC sampling{};
            CUtexObject raw{};
            require_success(cuTexObjectCreate(&raw, &storage, &sampling, nullptr));
            require_success(cuTexObjectDestroy(raw));
        },
        [array] { texture::over(array).value(); });
}

}  // namespace

void compare_other_operations(const benchmark_fixture& fixture) {
    compare_fills(fixture, 32, batch_size);
    compare_fills(fixture, 2048, 20);
    compare_stream_work(fixture);
    compare_lifetimes(fixture);
}

}  // namespace custody::bench
