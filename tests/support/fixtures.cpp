#include "support/fixtures.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>

namespace custody::testing {

bool is_gpu_driver() {
    const char* const setting = std::getenv("CUSTODY_TEST_DRIVER");  // NOLINT(concurrency-mt-unsafe)
    const std::string_view driver_name = setting != nullptr ? setting : "simulator";
    if (driver_name != "gpu" && driver_name != "simulator")
        FAIL("CUSTODY_TEST_DRIVER must be gpu or simulator, not " << driver_name);
    return driver_name == "gpu";
}

std::size_t get_environment_number(const char* variable_name, std::size_t default_value) {
    const char* const setting = std::getenv(variable_name);  // NOLINT(concurrency-mt-unsafe)
    return setting != nullptr ? std::stoul(setting) : default_value;
}

stream_blocker::stream_blocker(const stream& blocked_stream) {
    require_value(blocked_stream.call([is_unblocked = is_unblocked_]() -> result<void> {
        if (wait_until([&] { return is_unblocked->load(); })) return success();
        return error{errc::timed_out, "stream_blocker::unblock was not called before the timeout"};
    }));
}

driver_fixture::driver_fixture()
    : simulator(is_gpu_driver() ? std::nullopt : std::optional{mock::simulator{}}),
      cuda(simulator ? simulator->driver() : require_value(driver::load())) {
    configure_driver();
}

driver_fixture::driver_fixture(const mock::simulator_options& options)
    : simulator(options), cuda(simulator->driver()) {
    configure_driver();
}

void driver_fixture::configure_driver() {
    if (const char* const setting = std::getenv("CUSTODY_TEST_TUNING")) {  // NOLINT(concurrency-mt-unsafe)
        const std::string_view mode = setting;
        if (mode != "on" && mode != "off") FAIL("CUSTODY_TEST_TUNING must be on or off, not " << mode);
        cuda.tune(mode == "on" ? tuning{.copy_threads = 8} : tuning::off());
    }
    cuda.on_cleanup_failure([this](const error& failure) { cleanup_failures.push_back(failure); });
}

driver_fixture::~driver_fixture() {
    cuda.on_cleanup_failure(nullptr);
    cuda.tune(initial_tuning);
    CAPTURE(cleanup_failures);
    CHECK((may_leak || cleanup_failures.empty()));
    if (!simulator) return;
    findings actual_findings = simulator->findings();
    if (may_leak) std::erase(actual_findings, mock::finding_kind::leak);
    CAPTURE(actual_findings, expected_findings);
    CHECK(std::equal(actual_findings.begin(), actual_findings.end(), expected_findings.begin(),
                     expected_findings.end()));
}

void driver_fixture::synchronize_raw_handle(const custody::stream& target_stream) const {
    require_value(check(cuda.unsafe_table()(call::stream_synchronize, target_stream.unsafe_handle())));
}

void context_fixture::stall_stream(const custody::stream& target_stream,
                                   std::chrono::milliseconds duration) const {
    // The simulator defers queued work anyway, so a short kernel is enough there.
    const std::chrono::nanoseconds spin_time = simulator ? 10us : duration;
    require_value(target_stream.launch(require_value(common_module.kernel<void(unsigned long long)>("spin")),
                                       {1, 1}, static_cast<unsigned long long>(spin_time.count())));
}

custody::module context_fixture::compile_and_load(std::string_view source,
                                                  const compile_options& options) const {
    return require_value(context.load(require_value(compile(source, options))));
}

}  // namespace custody::testing
