#include "simulator/harness/fault_sweep.hpp"

#include "simulator/model/call_dispatcher.hpp"

namespace custody::mock {

bool run_fault_sweep(const fault_run_function& run_with_fault, std::size_t max_calls) {
    for (std::size_t skip_count = 0;; ++skip_count) {
        const std::optional<api_id> failed_call = run_with_fault({{}, skip_count});
        if (!failed_call) return true;
        if (skip_count == max_calls) return false;
        for (const fault_spec& spec : list_additional_faults(*failed_call, skip_count)) run_with_fault(spec);
    }
}

std::vector<finding> collect_findings_with_fault(const simulator& gpu, const fault_spec& spec) {
    std::vector<finding> findings = gpu.findings();
    if (!gpu.was_fault_injected()) return findings;
    std::erase(findings, finding_kind::not_modelled);
    for (finding& entry : findings) entry.text += concatenate("\n  after ", spec);
    return findings;
}

std::vector<finding> sweep_faults(const std::function<result<void>(const driver&)>& program,
                                  const sweep_options& options) {
    constexpr std::size_t unreachable_skip_count = SIZE_MAX;
    std::vector<finding> findings;
    const auto run_with_fault = [&](const fault_spec& spec) {
        simulator gpu{options.simulator_config};
        gpu.driver().on_cleanup_failure([](const error&) {});
        if (options.setup) options.setup(gpu);
        gpu.fail(spec);
        if (auto program_result = program(gpu.driver());
            !program_result && spec.skip_count == unreachable_skip_count)
            findings.push_back(
                {finding_kind::incomplete,
                 concatenate("the program fails without an injected fault: ", program_result.error())});
        for (finding& entry : collect_findings_with_fault(gpu, spec)) findings.push_back(std::move(entry));
        return get_call_dispatcher(gpu).get_first_failed_call();
    };

    // A finding that occurs without a fault would be repeated in every run, so it cancels the sweep.
    run_with_fault({{}, unreachable_skip_count});
    if (findings.empty() && !run_fault_sweep(run_with_fault, options.max_calls))
        findings.push_back(
            {finding_kind::incomplete, concatenate("the program makes more driver calls than the limit of ",
                                            options.max_calls, " in sweep_options::max_calls")});
    return findings;
}

}  // namespace custody::mock
