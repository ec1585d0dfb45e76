// Tests unsafe_release, unsafe_borrow and unsafe_adopt for objects other than memory.
#include "support/fixtures.hpp"

namespace custody::testing {
namespace {

struct raw_handle_fixture : context_fixture {
    /// Releases the handle of `owner`, then borrows and adopts it in `parent`. Calls `use_object` with the
    /// borrowed object and with the adopted one.
    void check_round_trip(auto owner, auto use_object, const auto& parent) const {
        const auto handle = require_value(unsafe_release(owner));
        CHECK(require_error(unsafe_release(owner)) == errc::closed);

        use_object(require_value(unsafe_borrow(parent, handle)));
        require_value(context.synchronize());
        owner = require_value(unsafe_adopt(parent, handle));
        CHECK(owner.unsafe_handle() == handle);
        use_object(owner);
    }

    const driver_table& raw_driver = cuda.unsafe_table();
    buffer<float> data = require_value(stream.upload(std::vector{1.0F}));
};

}  // namespace

TEST_CASE_METHOD(raw_handle_fixture, "a stream handle can be released, borrowed and adopted",
                 "[unsafe][stream]") {
    check_round_trip(
        make_stream(),
        [&](const auto& other_stream) {
            require_value(other_stream.launch(scale, {1, 1}, data, 2.0F, 1U));
        },
        context);
    CHECK(require_value(stream.download(data)) == std::vector{4.0F});
}

TEST_CASE_METHOD(raw_handle_fixture, "an event handle can be released, borrowed and adopted",
                 "[unsafe][event]") {
    check_round_trip(
        require_value(context.make_event()),
        [&](const auto& sync_event) {
            require_value(stream.record(sync_event));
            require_value(sync_event.since(sync_event));
        },
        context);
}

TEST_CASE_METHOD(raw_handle_fixture, "a module handle can be released, borrowed and adopted",
                 "[unsafe][module]") {
    check_round_trip(
        require_value(context.load(get_common_kernels())),
        [&](const custody::module& loaded_module) {
            require_value(
                stream.launch(require_value(loaded_module.kernel<void(float*, float, std::size_t)>("scale")),
                              {1, 1}, data, 2.0F, 1U));
        },
        context);
    CHECK(require_value(stream.download(data)) == std::vector{4.0F});
}

TEST_CASE_METHOD(raw_handle_fixture, "a pool handle can be released, borrowed and adopted",
                 "[unsafe][pool]") {
    check_round_trip(
        require_value(context.make_pool()),
        [&](const pool& custom_pool) { require_value(custom_pool.allocate<int>(stream, 1)); }, context);
}

TEST_CASE_METHOD(raw_handle_fixture, "a context handle can be released, borrowed and adopted",
                 "[unsafe][context]") {
    check_round_trip(
        require_value(context::create(cuda)),
        [&](const auto& created_context) { require_value(created_context.make_stream()); }, cuda);
}

TEST_CASE_METHOD(raw_handle_fixture, "a graph handle can be released, borrowed and adopted",
                 "[unsafe][graph]") {
    const auto recorder = require_value(context.make_recording());
    require_value(recorder.launch(scale, {1, 1}, data, 2.0F, 1U));
    auto recorded_graph = require_value(recorder.finish());
    CUgraphExec executable = require_value(unsafe_release(recorded_graph));
    stall_stream(stream);
    require_value(stream.replay(require_value(unsafe_borrow(context, executable, uses{writes(data)}))));
    recorded_graph = require_value(unsafe_adopt(context, executable, uses{writes(data)}));
    CHECK(recorded_graph.unsafe_handle() == executable);
    require_value(make_stream().replay(recorded_graph));
    CHECK(require_value(stream.download(data)) == std::vector{4.0F});
}

TEST_CASE_METHOD(raw_handle_fixture, "texture and surface handles can be released, borrowed and adopted",
                 "[unsafe][texture]") {
    auto array = require_value(stream.allocate_array<float>(4));
    const auto check_sampler_round_trip = [&]<class Sampler>(Sampler owner) {
        const auto handle = require_value(unsafe_release(owner));
        CHECK(require_value(unsafe_borrow<Sampler>(array, handle)).unsafe_handle() == handle);
        CHECK(require_value(unsafe_adopt<Sampler>(array, handle)).unsafe_handle() == handle);
        CHECK(require_error(unsafe_adopt<Sampler>(array, 0)) == errc::invalid_argument);
    };
    check_sampler_round_trip(require_value(texture::over(array)));
    check_sampler_round_trip(require_value(surface::over(array)));
}

TEST_CASE_METHOD(driver_fixture,
                 "unsafe_release and unsafe_adopt transfer one reference to the primary context",
                 "[unsafe][context]") {
    auto primary_context = require_value(context::primary(cuda));
    const auto gpu = require_value(primary_context.device());
    CUcontext handle = require_value(unsafe_release(primary_context));
    CHECK(require_value(gpu.get_primary_context_state()).active);
    require_value(require_value(unsafe_adopt(cuda, handle)).close());
    CHECK(!require_value(gpu.get_primary_context_state()).active);
}

TEST_CASE_METHOD(context_fixture,
                 "a borrowed stream fails with errc::unsupported while its owner captures it",
                 "[unsafe][stream]") {
    const driver_table& raw_driver = cuda.unsafe_table();
    auto original_stream = make_stream();
    CUstream handle = require_value(unsafe_release(original_stream));
    auto data = require_value(stream.allocate<int>(2));
    {
        const auto borrowed_stream = require_value(unsafe_borrow(context, handle));
        require_value(check(raw_driver(call::stream_begin_capture, handle, CU_STREAM_CAPTURE_MODE_RELAXED)));
        CHECK(require_error(borrowed_stream.fill(data, 1)) == errc::unsupported);
        CHECK(require_error(borrowed_stream.synchronize()) == errc::unsupported);
        CHECK(require_error(borrowed_stream.query()) == errc::unsupported);
        CUgraph captured_graph = nullptr;
        require_value(check(raw_driver(call::stream_end_capture, handle, &captured_graph)));
        require_value(check(raw_driver(call::graph_destroy, captured_graph)));
        // The stream is usable again after the capture.
        require_value(borrowed_stream.fill(data, 1));
    }
    require_value(check(raw_driver(call::stream_destroy, handle)));
}

TEST_CASE_METHOD(context_fixture, "a borrowed stream's work stays tracked after its handle is destroyed",
                 "[unsafe][stream][lifetime]") {
    const driver_table& raw_driver = cuda.unsafe_table();
    auto original_stream = make_stream();
    CUstream handle = require_value(unsafe_release(original_stream));
    auto data = require_value(stream.allocate<int>(2));
    auto scratch = require_value(stream.allocate<int>(2));
    {
        const auto borrowed_stream = require_value(unsafe_borrow(context, handle));
        stall_stream(borrowed_stream);
        require_value(borrowed_stream.fill(scratch, 3));
        require_value(borrowed_stream.copy(scratch, data));
    }
    require_value(check(raw_driver(call::stream_destroy, handle)));
    require_value(scratch.close());
    CHECK(require_value(stream.download(data)) == std::vector{3, 3});
}

TEST_CASE_METHOD(context_fixture, "unsafe_borrow rejects the default stream handles", "[unsafe][stream]") {
    CHECK(require_error(unsafe_borrow(context, CUstream{})) == errc::invalid_argument);
    CHECK(require_error(unsafe_borrow(context, CU_STREAM_PER_THREAD)) == errc::invalid_argument);
    CHECK(require_error(unsafe_borrow(context, CU_STREAM_LEGACY)) == errc::invalid_argument);
}

TEST_CASE_METHOD(context_fixture, "unsafe_adopt rejects a stream of another context",
                 "[unsafe][stream][context]") {
    CHECK(require_error(unsafe_adopt(require_value(context::create(cuda)), stream.unsafe_handle())) ==
          errc::context_mismatch);
}

TEST_CASE_METHOD(context_fixture, "unsafe_adopt rejects a context handle that is null or already owned",
                 "[unsafe][context]") {
    const auto created_context = require_value(context::create(cuda));
    CHECK(require_error(unsafe_adopt(cuda, created_context.unsafe_handle())) == errc::invalid_argument);
    CHECK(require_error(unsafe_adopt(cuda, CUcontext{})) == errc::invalid_argument);
}

TEST_CASE_METHOD(context_fixture,
                 "unsafe_release fails with errc::busy for a module or context that other objects use",
                 "[unsafe][module][context]") {
    CHECK(require_error(unsafe_release(common_module)) == errc::busy);
    CHECK(require_error(unsafe_release(context)) == errc::busy);
}

TEST_CASE_METHOD(context_fixture, "unsafe_release fails with errc::unsupported for a graph with a callback",
                 "[unsafe][graph]") {
    const auto recorder = require_value(context.make_recording());
    require_value(recorder.call([] {}));
    auto recorded_graph = require_value(recorder.finish());
    CHECK(require_error(unsafe_release(recorded_graph)) == errc::unsupported);
}

TEST_CASE_METHOD(context_fixture,
                 "unsafe_release of a pool requires closed buffers and waits until they are freed",
                 "[unsafe][pool]") {
    const driver_table& raw_driver = cuda.unsafe_table();
    auto custom_pool = require_value(context.make_pool());
    auto data = require_value(custom_pool.allocate<int>(stream, 2));
    CHECK(require_error(unsafe_release(custom_pool)) == errc::busy);
    stall_stream(stream);
    require_value(data.close());
    CUmemoryPool handle = require_value(unsafe_release(custom_pool));
    CHECK(require_value(stream.query()) == progress::done);
    require_value(check(raw_driver(call::mem_pool_destroy, handle)));
}

}  // namespace custody::testing
