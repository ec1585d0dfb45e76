#include "commands/launch.hpp"

#include <memory_resource>

namespace custody::detail {

namespace {

result<void> validate_cluster(const dimensions& cluster, const dimensions& grid,
                              std::uint64_t max_blocks) noexcept {
    const bool is_too_large = std::max({cluster.x, cluster.y, cluster.z}) > max_blocks ||
                              cluster.x * cluster.y * cluster.z > max_blocks;
    if (is_empty(cluster) || is_too_large)
        return error{errc::invalid_launch,
                     "cluster size {} x {} x {} is outside the allowed range of 1 to {} blocks",
                     cluster.x,
                     cluster.y,
                     cluster.z,
                     max_blocks};
    if (grid.x % cluster.x != 0 || grid.y % cluster.y != 0 || grid.z % cluster.z != 0)
        return error{errc::invalid_launch, "cluster size {} x {} x {} does not divide the grid size",
                     cluster.x, cluster.y, cluster.z};
    return success();
}

/// Fails unless every block of the grid can be resident at the same time, as a cooperative launch requires.
result<void> validate_cooperative_grid(const kernel_state& kernel, const launch_config& config) noexcept {
    CUSTODY_TRY_ASSIGN(const std::uint64_t blocks_per_multiprocessor, kernel.query_occupancy(config));
    CUSTODY_TRY_ASSIGN(const unsigned multiprocessor_count,
                       kernel.context->device.gpu.get(attribute::multiprocessors));
    const std::uint64_t block_count = config.grid.x * config.grid.y * config.grid.z;
    if (block_count <= blocks_per_multiprocessor * multiprocessor_count) return success();
    return error{
        errc::invalid_launch,
        "cooperative grid size {} exceeds the limit of {} blocks that can be resident on the device at once",
        block_count, blocks_per_multiprocessor * multiprocessor_count};
}

}  // namespace

launch_attributes::launch_attributes(const launch_config& config) noexcept {
    if (const auto& cluster = config.cluster)
        append(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {
            to_unsigned(cluster->x), to_unsigned(cluster->y), to_unsigned(cluster->z)};
    if (config.cooperative) append(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
    if (config.unsafe_overlaps_previous)
        append(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION).programmaticStreamSerializationAllowed =
            1;
}

CUlaunchAttributeValue& launch_attributes::append(CUlaunchAttributeID id) noexcept {
    attributes_[count_].id = id;
    return attributes_[count_++].value;
}

[[gnu::noinline]] result<void> validate_launch_attributes(const kernel_state& kernel,
                                                          const launch_config& config) noexcept {
    const auto require_feature = [&](attribute::flag feature, static_string reason) -> result<void> {
        CUSTODY_TRY_ASSIGN(const bool is_supported, kernel.context->device.gpu.get(feature));
        if (is_supported) return success();
        return error{errc::unsupported, reason};
    };
    if (config.cluster) {
        CUSTODY_TRY(require_feature(
            attribute::cluster_launch,
            "launch_config::cluster is set, but the device does not support cluster launches"));
        CUSTODY_TRY(validate_cluster(*config.cluster, config.grid, kernel.max_cluster_blocks));
    }
    if (!config.cooperative) return success();
    CUSTODY_TRY(require_feature(
        attribute::cooperative_launch,
        "launch_config::cooperative is set, but the device does not support cooperative launches"));
    return validate_cooperative_grid(kernel, config);
}

[[gnu::noinline]] result<void> validate_argument_accesses(
    const object_state& target, std::span<const access> argument_accesses) noexcept {
    CUSTODY_TRY(validate_all_reachable(target, argument_accesses));
    for (const access& operand : argument_accesses) {
        if (operand.memory->is_constant && operand.usage.kind == access_kind::write)
            return error{errc::invalid_argument, "variable {} is __constant__, so a kernel cannot write it",
                         operand.memory->id.number};
    }
    return success();
}

[[gnu::noinline]] result<void> enqueue_launch_with_attributes(const launch_request& request,
                                                              CUstream stream_handle) noexcept {
    const launch_config& config = request.config;
    launch_attributes attributes{config};
    const CUlaunchConfig driver_config{
        to_unsigned(config.grid.x),       to_unsigned(config.grid.y),
        to_unsigned(config.grid.z),       to_unsigned(config.block.x),
        to_unsigned(config.block.y),      to_unsigned(config.block.z),
        to_unsigned(config.shared_bytes), stream_handle,
        attributes.as_span().data(),      to_unsigned(attributes.as_span().size())};
    driver_state& cuda = request.kernel.context->device.cuda;
    const CUresult status =
        cuda.table(call::launch_kernel_ex, &driver_config, request.kernel.handle, request.arguments, nullptr);
    if (status == CUDA_SUCCESS) return success();
    return make_launch_error(cuda, status, call::launch_kernel_ex);
}

[[gnu::noinline]] error make_launch_error(driver_state& cuda, CUresult status, call_id call) noexcept {
    error failure = cuda.make_error(status, call);
    if (status != CUDA_ERROR_INVALID_VALUE) return failure;
    return failure.with_kind(errc::invalid_launch,
                             "the driver rejected the launch configuration; the kernel may require a "
                             "specific block or cluster size, or more shared memory than is available");
}

[[gnu::noinline]] result<void> submit_launch_with_variables(const stream_state& stream,
                                                            const launch_request& request) {
    constexpr std::size_t max_stack_accesses = 48;  // A longer list is allocated on the heap.
    alignas(access) std::array<std::byte, max_stack_accesses * sizeof(access)> stack_buffer;
    std::pmr::monotonic_buffer_resource arena{stack_buffer.data(), stack_buffer.size()};
    std::pmr::vector<access> accesses{&arena};
    accesses.reserve(max_stack_accesses);
    accesses.assign(request.argument_accesses.begin(), request.argument_accesses.end());
    const variable_state* const variables = request.kernel.parent_module.get_tracked_variables();
    module_state::add_variable_accesses(accesses, variables, nullptr);
    return submit_launch(stream, request, accesses, variables);
}

}  // namespace custody::detail
