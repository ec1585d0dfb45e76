#pragma once

#include "module/module_state.hpp"
#include "stream/stream_state.hpp"

// Kernel launches. The fast path is inline in this header, and the slow paths are in launch.cpp.
namespace custody::detail {

/// The parameters of one validated launch, borrowed for the duration of the call.
struct launch_request {
    const kernel_state& kernel;
    const launch_config& config;
    /// The address of each argument's value, in the form that `cuLaunchKernel` takes.
    void** arguments;
    /// The memory that the kernel accesses through its arguments.
    std::span<access> argument_accesses;
};

/// Returns true if `config` has an option that `cuLaunchKernel` cannot express.
inline bool has_launch_attributes(const launch_config& config) noexcept {
    return config.cluster || config.cooperative || config.unsafe_overlaps_previous;
}

/// The options of a validated `launch_config` for which `cuLaunchKernel` has no parameter, in the form that
/// `cuLaunchKernelEx` takes.
class launch_attributes {
public:
    explicit launch_attributes(const launch_config& config) noexcept;

    /// Returns the attributes. The span is valid for the lifetime of this object.
    std::span<CUlaunchAttribute> as_span() noexcept { return {attributes_.data(), count_}; }

private:
    /// Appends the attribute `id`, and returns its value for the caller to set.
    CUlaunchAttributeValue& append(CUlaunchAttributeID id) noexcept;

    std::array<CUlaunchAttribute, 3> attributes_{};
    std::size_t count_ = 0;
};

/// Narrows `size`, which must already have been validated against a limit that fits in `unsigned`.
inline unsigned to_unsigned(std::uint64_t size) noexcept { return static_cast<unsigned>(size); }

/// Returns true if any axis of `size` is zero.
inline bool is_empty(const dimensions& size) noexcept { return size.x == 0 || size.y == 0 || size.z == 0; }

/// Validates the cluster and cooperative options of `config`. Fails with `errc::unsupported` if the device
/// lacks the feature, and with `errc::invalid_launch` if `config` exceeds a limit.
result<void> validate_launch_attributes(const kernel_state& kernel, const launch_config& config) noexcept;

/// Validates that a kernel launched on `target`, a stream or a recording, can access the memory in
/// `argument_accesses`, and that it writes no `__constant__` variable.
result<void> validate_argument_accesses(const object_state& target,
                                        std::span<const access> argument_accesses) noexcept;

/// Returns the error for a launch call that returned `status`. `CUDA_ERROR_INVALID_VALUE` becomes
/// `errc::invalid_launch`.
error make_launch_error(driver_state& cuda, CUresult status, call_id call) noexcept;

/// Queues the launch with `cuLaunchKernelEx`. Must be called from the enqueue function of a submission, which
/// holds the timeline's lock.
result<void> enqueue_launch_with_attributes(const launch_request& request, CUstream stream_handle) noexcept;

/// Submits a launch whose accesses are those of its arguments plus one for each tracked module variable.
result<void> submit_launch_with_variables(const stream_state& stream, const launch_request& request);

/// Validates a launch on `target`, a stream or a recording. `kernel` is null if the kernel is closed.
inline result<void> validate_launch(const object_state& target, const kernel_state* kernel,
                                    const launch_config& config,
                                    std::span<const access> argument_accesses) noexcept {
    if (!is_valid_operand(target, kernel)) [[unlikely]]
        return make_operand_error(target, kernel);
    if (const auto limit_error = kernel->find_limit_violation(config)) [[unlikely]]
        return *limit_error;
    if (has_launch_attributes(config)) [[unlikely]]
        CUSTODY_TRY(validate_launch_attributes(*kernel, config));
    for (const access& operand : argument_accesses) {
        if (!is_valid_operand(target, operand.memory) || operand.memory->is_constant) [[unlikely]]
            return validate_argument_accesses(target, argument_accesses);
    }
    return success();
}

/// Submits a validated launch to `stream`.
/// @param accesses The accesses of the arguments, and one for each variable in the list `variables`.
/// @param variables The head of the module's list of tracked variables at the time `accesses` was built.
inline result<void> submit_launch(const stream_state& stream, const launch_request& request,
                                  std::span<access> accesses, const variable_state* variables) {
    // When another thread looks a variable up for the first time, it finds the earlier launches by inspecting
    // each stream under the timeline's lock. A launch that comes after that inspection sees the new variable
    // here, under the same lock, and is resubmitted with an access to it.
    bool has_new_variable = false;
    auto launch_result = stream.submit(accesses, [&](CUstream stream_handle) -> result<void> {
        has_new_variable = request.kernel.parent_module.get_tracked_variables() != variables;
        if (has_new_variable) [[unlikely]]
            return error{};
        const launch_config& config = request.config;
        if (has_launch_attributes(config)) [[unlikely]]
            return enqueue_launch_with_attributes(request, stream_handle);

        driver_state& cuda = stream.context->device.cuda;
        const CUresult status =
            cuda.table(call::launch_kernel, request.kernel.handle, to_unsigned(config.grid.x),
                       to_unsigned(config.grid.y), to_unsigned(config.grid.z), to_unsigned(config.block.x),
                       to_unsigned(config.block.y), to_unsigned(config.block.z),
                       to_unsigned(config.shared_bytes), stream_handle, request.arguments, nullptr);
        if (status != CUDA_SUCCESS) [[unlikely]]
            return make_launch_error(cuda, status, call::launch_kernel);
        return success();
    });
    if (has_new_variable) [[unlikely]]
        launch_result = submit_launch_with_variables(stream, request);
    return launch_result;
}

/// Validates a launch and submits it to `stream`. An empty grid succeeds and queues nothing. `kernel` is null
/// if the kernel is closed. Does not block.
inline result<void> launch_on_stream(const stream_state& stream, const kernel_state* kernel,
                                     const launch_config& config, void** arguments,
                                     std::span<access> argument_accesses) {
    CUSTODY_TRY(validate_launch(stream, kernel, config, argument_accesses));
    if (is_empty(config.grid)) [[unlikely]]
        return success();
    const launch_request request{*kernel, config, arguments, argument_accesses};
    if (kernel->parent_module.get_tracked_variables() != nullptr) [[unlikely]]
        return submit_launch_with_variables(stream, request);
    return submit_launch(stream, request, argument_accesses, nullptr);
}

}  // namespace custody::detail
