// Fuzzes programs of operations on several streams and devices, under any schedule, with an injected driver
// failure. The simulator must report no race, leak or misuse.
#include "program.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace custody;  // NOLINT(google-build-using-namespace)
    fuzz::input_reader input{data, size};
    mock::simulator gpu{{.devices = 2,
                         .schedule = static_cast<mock::schedule>(input.read_index(3)),
                         .seed = input.read_integer<std::uint8_t>()}};
    if (input.read_bool()) gpu.driver().tune(fuzz::small_cache_tuning);
    fuzz::configure_fault_injection(gpu, input);
    const auto open_peer = [&] {
        return input.read_index(4) == 3 ? context::create(gpu.driver(), 1)
                                        : context::primary(gpu.driver(), 1);
    };
    fuzz::run_program(gpu.driver(), open_peer, input);
    fuzz::require_no_findings(gpu);
    return 0;
}
