#include "simulator/driver_api/launch.hpp"

#include "simulator/driver_api/capture.hpp"
#include "simulator/driver_api/entry_points.hpp"
#include "simulator/driver_api/kernel.hpp"
#include "simulator/driver_api/stream.hpp"

namespace custody::mock {
namespace {

std::size_t parameter_bytes(const ptx::function& code) {
    if (code.parameters.empty()) return 0;
    const ptx::variable& last = code.variables[code.parameters.size() - 1];
    return last.offset + last.size;
}

std::vector<std::byte> pack_arguments(const ptx::function& code, void** arguments) {
    std::vector<std::byte> packed(parameter_bytes(code));
    for (std::size_t i = 0; i < code.parameters.size(); ++i) {
        require(arguments != nullptr && arguments[i] != nullptr);
        const ptx::variable& parameter = code.variables[i];
        std::copy_n(static_cast<const std::byte*>(arguments[i]), parameter.size,
                    packed.data() + parameter.offset);
    }
    return packed;
}

std::vector<std::byte> take_packed_arguments(finding_log& findings, const ptx::function& code, void** extra) {
    const std::byte* buffer = nullptr;
    std::size_t given = 0;
    for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        require(extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER || extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE);
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<const std::byte*>(extra[1]);
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            given = require_pointee(static_cast<const std::size_t*>(extra[1]));
    }
    std::vector<std::byte> packed(parameter_bytes(code));
    require(packed.empty() || (buffer != nullptr && given != 0));
    require(given <= packed.size(), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    if (given < packed.size())
        findings.report_current_call(finding_kind::invalid_call,
                                     concatenate("gives ", given, " bytes of arguments to ", demangle_symbol(code.name),
                                          ", which takes ", packed.size()));
    std::copy_n(buffer, given, packed.begin());
    return packed;
}

std::uint64_t product_of(const dimensions& size) noexcept { return size.x * size.y * size.z; }

void check_cluster(const device_model& devices, const simulated_kernel& kernel, launch_config& shape) {
    constexpr std::uint64_t portable_blocks = 8;
    if (const auto [x, y, z] = kernel.required_cluster; x != 0 || y != 0 || z != 0) {
        require(!shape.cluster || shape.cluster == dimensions{x, y, z}, CUDA_ERROR_INVALID_CLUSTER_SIZE);
        shape.cluster = {x, y, z};
    }
    if (!shape.cluster) return;
    require(devices.get_attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0, CUDA_ERROR_NOT_SUPPORTED);
    const auto divides = [](std::uint64_t part, std::uint64_t whole) {
        return part != 0 && whole % part == 0;
    };
    const dimensions& cluster = *shape.cluster;
    require(divides(cluster.x, shape.grid.x) && divides(cluster.y, shape.grid.y) &&
                divides(cluster.z, shape.grid.z) &&
                product_of(cluster) <= (kernel.allows_large_clusters ? 2 : 1) * portable_blocks,
            CUDA_ERROR_INVALID_CLUSTER_SIZE);
}

void check_shape(const device_model& devices, const simulated_kernel& kernel, launch_config& shape) {
    const auto within = [&](const dimensions& size, CUdevice_attribute x_limit) {
        const auto fits = [&](std::uint64_t length, int axis) {
            return length >= 1 &&
                   length <= devices.get_limit(static_cast<CUdevice_attribute>(x_limit + axis));
        };
        return fits(size.x, 0) && fits(size.y, 1) && fits(size.z, 2);
    };
    require(within(shape.grid, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X) &&
            within(shape.block, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X));
    if (const auto& exact = kernel.code.node->required_threads) {
        // A block of one thread asks for the size that the kernel requires.
        const dimensions required{(*exact)[0], (*exact)[1], (*exact)[2]};
        require(shape.block == required || shape.block == dimensions{1});
        shape.block = required;
    }
    const std::uint64_t threads = product_of(shape.block);
    require(threads <= kernel.declared_max_threads &&
            threads <= devices.get_limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
    require(shape.shared_bytes <= kernel.max_dynamic_shared_bytes &&
            kernel.static_shared_bytes <= devices.get_limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK));

    require(threads <= kernel.max_threads, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    check_cluster(devices, kernel, shape);
    if (!shape.cooperative) return;
    require(devices.get_attribute(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) != 0, CUDA_ERROR_NOT_SUPPORTED);
    require(product_of(shape.grid) <= count_resident_blocks(devices, kernel, threads, shape.shared_bytes) *
                                          devices.get_limit(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
            CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
}

void launch_on(driver_model& model, CUstream stream, CUfunction function, const launch_config& shape,
               void** arguments, void** extra) {
    const stream_ptr on = resolve_stream_for_work(model, stream);
    require_same_context(model.get_findings(), model.get_objects().kernels[function], *on);
    try {
        submit_node(model, *on,
                    make_kernel_node(model.get_devices(), model.get_kernel_runner(),
                                     make_kernel_call(model.get_objects(), model.get_findings(), function,
                                                      shape, arguments, extra)));
    } catch (const driver_error& refused) {
        if (on->capture_state.capture) invalidate_capture(*on->capture_state.capture, refused.status);
        throw;
    }
}

}  // namespace

kernel_call make_kernel_call(const object_registry& objects, finding_log& findings, CUfunction function,
                             const launch_config& shape, void** arguments, void** extra) {
    auto kernel = objects.kernels.get_shared(function);
    require(arguments == nullptr || extra == nullptr);
    const ptx::function& code = *kernel->code.node;
    return {
        std::move(kernel), shape,
        extra != nullptr ? take_packed_arguments(findings, code, extra) : pack_arguments(code, arguments)};
}

void apply_launch_attribute(finding_log& findings, launch_config& shape, unsigned id,
                            const CUlaunchAttributeValue& value) {
    switch (id) {
        case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: shape.cooperative = value.cooperative != 0; break;
        case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION: {
            const auto [x, y, z] = value.clusterDim;
            shape.cluster = x == 0 && y == 0 && z == 0 ? std::nullopt : std::optional{dimensions{x, y, z}};
            break;
        }
        // It permits an overlap, and the kernel must itself wait before it relies on order. None happens
        // here.
        case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
        // These tune speed.
        case CU_LAUNCH_ATTRIBUTE_IGNORE:
        case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
        case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
        case CU_LAUNCH_ATTRIBUTE_PRIORITY:
        case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
        case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN: break;
        default:
            constexpr unsigned newest_attribute = 16;
            require(id != CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY && id <= newest_attribute);
            findings.fail_unmodeled_call(concatenate("sets launch attribute ", id));
    }
}

graph_node make_kernel_node(const device_model& devices, kernel_runner& runner, kernel_call launch) {
    check_shape(devices, *launch.kernel, launch.config);
    launch.kernel->is_loaded = true;
    graph_node node{.type = CU_GRAPH_NODE_TYPE_KERNEL, .immutable_parameters = {launch.kernel->context->id}};
    node.tasks.push_back(runner.create_task(launch));
    node.launch = std::move(launch);
    return node;
}

void entry_points::launch_kernel(driver_model& model, CUfunction function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                                 unsigned shared_bytes, CUstream stream, void** arguments, void** extra) {
    launch_on(model, stream, function, {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes},
              arguments, extra);
}

void entry_points::launch_cooperative_kernel(driver_model& model, CUfunction function, unsigned grid_x,
                                             unsigned grid_y, unsigned grid_z, unsigned block_x,
                                             unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                             CUstream stream, void** arguments) {
    launch_on(model, stream, function,
              {.grid = {grid_x, grid_y, grid_z},
               .block = {block_x, block_y, block_z},
               .shared_bytes = shared_bytes,
               .cooperative = true},
              arguments, nullptr);
}

void entry_points::launch_kernel_ex(driver_model& model, const CUlaunchConfig* config, CUfunction function,
                                    void** arguments, void** extra) {
    require(config != nullptr && (config->attrs != nullptr || config->numAttrs == 0));
    launch_config shape{{config->gridDimX, config->gridDimY, config->gridDimZ},
                        {config->blockDimX, config->blockDimY, config->blockDimZ},
                        config->sharedMemBytes};
    for (const CUlaunchAttribute& attribute : std::span{config->attrs, config->numAttrs})
        apply_launch_attribute(model.get_findings(), shape, read_enum_value(attribute.id), attribute.value);
    launch_on(model, config->hStream, function, shape, arguments, extra);
}

}  // namespace custody::mock
