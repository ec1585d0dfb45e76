#include "jit/jit_support.hpp"

namespace custody::detail {

result<jit_environment> query_jit_environment(const device_context& context, jit_operation operation,
                                              bool has_ptx) {
    CUSTODY_TRY_ASSIGN(const version driver_version, context.gpu.driver().version());
    CUSTODY_TRY_ASSIGN(const architecture device_architecture, context.gpu.compute_capability());
    return jit_environment{operation, has_ptx, driver_version, device_architecture};
}

error attach_error_log(const error& failure, const jit_options& options, std::size_t skipped_bytes) {
    link_log log = options.read_report().errors;
    log.text.erase(0, skipped_bytes);
    log.text.erase(0, log.text.find_first_not_of('\n'));
    if (log.truncated) log.text += "\n(log truncated: increase link_options::error_log_bytes)";
    if (failure.status() == CUDA_ERROR_NO_BINARY_FOR_GPU) {
        return failure
            .with_reason(
                "image has no code for this device, or is a linker input that was built without -rdc=true")
            .with_detail(std::move(log.text));
    }
    // The linker returns CUDA_ERROR_UNKNOWN if two inputs declare one variable differently.
    if (failure.status() == CUDA_ERROR_UNKNOWN && !log.text.empty())
        return failure.with_kind(errc::link_failed, "").with_detail(std::move(log.text));
    return failure.with_detail(std::move(log.text));
}

}  // namespace custody::detail
