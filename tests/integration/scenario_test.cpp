#include "support/fixtures.hpp"
#include "support/scenarios.hpp"

namespace custody::testing {

TEST_CASE_METHOD(driver_fixture, "every scenario succeeds", "[driver]") {
    const auto primary_context = require_value(context::primary(cuda));
    for (const scenario& current_scenario : get_scenarios()) {
        CAPTURE(current_scenario.name);
        require_value(current_scenario.run(cuda));
    }
}

TEST_CASE("every scenario cleans up and reports the error when any driver call fails",
          "[.sweep][driver][error]") {
    for (const scenario& current_scenario : get_scenarios()) {
        CAPTURE(current_scenario.name);
        int wrong_value_count = 0;
        const findings sweep_findings = mock::fail_each_call([&](const driver& cuda) {
            const auto run_result = current_scenario.run(cuda);
            wrong_value_count += !run_result && run_result.error() == wrong_value_error ? 1 : 0;
        });
        CAPTURE(findings(sweep_findings.begin(),
                         sweep_findings.begin() + std::min<std::ptrdiff_t>(std::ssize(sweep_findings), 4)));
        CHECK(sweep_findings.empty());
        CHECK(wrong_value_count == 0);
    }
}

}  // namespace custody::testing
