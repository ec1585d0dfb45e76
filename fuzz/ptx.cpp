// Fuzzes the PTX parser, decoder and interpreter. Every input must be rejected, run to completion, or produce
// a finding.
#include "fuzzing.hpp"

#include <custody/custody.hpp>

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    namespace call = custody::call;
    const custody::mock::simulator gpu{{.memory_bytes = 1 << 24, .step_budget = 2000}};
    gpu.driver().on_cleanup_failure([](const custody::error&) {});
    const auto context = custody::context::primary(gpu.driver()).value();
    const auto stream = context.make_stream().value();
    const auto memory = stream.allocate<std::uint64_t>(512).value();

    // Use the raw driver table, so that the parser also receives text that custody's validation would reject.
    const custody::driver_table& table = gpu.driver().unsafe_table();
    const std::string text = ' ' + std::string{data, data + size};
    CUmodule module_handle = nullptr;
    table(call::ctx_push_current, context.unsafe_handle());
    if (table(call::module_load_data, &module_handle, text.c_str(), 0, nullptr, nullptr) == CUDA_SUCCESS) {
        // Fill every parameter with repeated copies of the buffer's address.
        constexpr std::size_t max_parameter_bytes = 32768;
        static std::vector<std::uint64_t> parameter_data(max_parameter_bytes / sizeof(std::uint64_t));
        static std::vector<void*> arguments(max_parameter_bytes, parameter_data.data());
        if (parameter_data[0] != memory.unsafe_handle())
            std::ranges::fill(parameter_data, memory.unsafe_handle());
        std::array<CUfunction, 4> kernels{};
        table(call::module_enumerate_functions, kernels.data(), kernels.size(), module_handle);
        for (CUfunction kernel : kernels)
            table(call::launch_kernel, kernel, 1, 1, 1, 34, 1, 1, 256, stream.unsafe_handle(),
                  arguments.data(), nullptr);
        table(call::stream_synchronize, stream.unsafe_handle());
        table(call::module_unload, module_handle);
    }
    table(call::ctx_pop_current, nullptr);
    return 0;
}
