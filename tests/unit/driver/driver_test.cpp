#include "support/child_process.hpp"
#include "support/fixtures.hpp"
#include "unit/driver/fake_libcuda.hpp"

namespace custody::testing {
namespace {

/// Returns a driver that is derived from `base` and reports 123 bytes of device memory.
driver override_total_memory(const driver& base) {
    return base.with(call::device_total_mem, [](std::size_t* bytes, CUdevice) {
        *bytes = 123;
        return CUDA_SUCCESS;
    });
}

/// A driver handler that implements only cuDeviceGetCount.
struct device_count_handler {
    CUresult operator()(decltype(call::device_get_count) /*call*/, int* count) const {
        *count = 2;
        return CUDA_SUCCESS;
    }
};

/// Objects of a primary context that another library has reset, and the primary context retained after the
/// reset.
struct reset_context_fixture : context_fixture {
    custody::context reset_and_retain_context() {
        simulator->reset_primary_context();
        return require_value(context::primary(cuda));
    }

    buffer<int> data = require_value(stream.upload(std::vector{1}));
    host_buffer<int> pinned_data = require_value(context.allocate_host<int>(1));
    custody::pool custom_pool = require_value(context.make_pool());
    custody::context new_context = reset_and_retain_context();
};

/// A driver with its caches enabled, a buffer and a loaded driver library, for a forked child to inherit.
struct fork_fixture : context_fixture {
    fork_fixture() {
        cuda.tune({});
        data = require_value(stream.allocate<int>(1));
        require_value(load_fake_driver("12040"));
    }

    buffer<int> data;
};

}  // namespace

TEST_CASE("driver::with overrides a call only in the derived driver", "[driver]") {
    const mock::simulator gpu;
    const driver derived_driver = override_total_memory(gpu.driver());
    CHECK(require_value(require_value(device::at(derived_driver, 0)).total_memory()) == 123);
    CHECK(require_value(require_value(device::at(gpu.driver(), 0)).total_memory()) != 123);
}

TEST_CASE("driver::without makes a call fail with errc::unsupported", "[driver]") {
    const mock::simulator gpu;
    const driver derived_driver = override_total_memory(gpu.driver()).without(call::device_get_uuid);
    const error failure = require_error(require_value(device::at(derived_driver, 0)).uuid());
    CHECK(failure == errc::unsupported);
    CHECK(std::string{failure.call()} == "cuDeviceGetUuid");
}

TEST_CASE("driver::from_handler provides only the calls that the handler implements", "[driver]") {
    const driver custom_driver = driver::from_handler(std::make_shared<device_count_handler>());
    CHECK(require_value(device::count(custom_driver)) == 2);
    CHECK(require_error(custom_driver.version()) == errc::unsupported);
}

TEST_CASE("simulator::driver remains usable after the simulator is destroyed",
          "[driver][simulator][lifetime]") {
    const auto stream =
        require_value(require_value(context::primary(mock::simulator{}.driver())).make_stream());
    CHECK(require_value(stream.download(require_value(stream.upload(std::vector{4})))) == std::vector{4});
}

TEST_CASE_METHOD(reset_context_fixture, "context::primary returns a new context after an external reset",
                 "[driver][context]") {
    CHECK(new_context.unsafe_handle() == context.unsafe_handle());
    CHECK(new_context != context);
}

TEST_CASE_METHOD(reset_context_fixture, "objects of an externally reset context fail with errc::context_lost",
                 "[driver][context]") {
    CHECK(require_error(stream.download(data)) == errc::context_lost);
    CHECK(require_error(pinned_data.read()) == errc::context_lost);
    CHECK(require_error(require_value(new_context.make_stream()).download(data)) == errc::context_lost);
}

TEST_CASE_METHOD(fork_fixture,
                 "calls in a forked child fail with errc::not_permitted and do not reach the driver",
                 "[driver]") {
    const child_process_result child = run_in_child_process([&] {
        const std::size_t initial_call_count = simulator->calls_made();
        for (const error& failure :
             {stream.fill(data, 1).error(), stream.allocate<int>(1).error(), cuda.version().error(),
              context::current(cuda).error(), module_loading_mode(cuda).error(),
              unsafe_borrow(cuda, context.unsafe_handle()).error(), load_fake_driver("12040").error()}) {
            if (failure != errc::not_permitted) return false;
        }
        return simulator->calls_made() == initial_call_count;
    });
    CHECK(child.succeeded);
}

TEST_CASE_METHOD(fork_fixture, "close in a forked child succeeds without a driver call",
                 "[driver][lifetime]") {
    const child_process_result child = run_in_child_process([&] {
        const std::size_t initial_call_count = simulator->calls_made();
        scale = {};
        add = {};
        const bool is_closed = data.close() && stream.close() && common_module.close() && context.close();
        return is_closed && simulator->calls_made() == initial_call_count;
    });
    CHECK(child.succeeded);
}

TEST_CASE_METHOD(fork_fixture, "context::primary succeeds in a forked child with a new driver",
                 "[driver][context]") {
    CHECK(run_in_child_process([] {
              return context::primary(mock::simulator{}.driver()).has_value();
          }).succeeded);
}

}  // namespace custody::testing
