#include "simulator/driver_api/kernel.hpp"

#include "common/saturating_math.hpp"
#include "simulator/driver_api/entry_points.hpp"

namespace custody::mock {
namespace {

constexpr unsigned warp_size = 32;

std::uint64_t bytes_in(const std::vector<ptx::variable>& variables, ptx::state_space in) {
    std::uint64_t total = 0;
    for (const ptx::variable& one : variables) total += one.space == in ? one.size : 0;
    return total;
}

}  // namespace

void entry_points::func_get_name(driver_model& model, const char** name, CUfunction function) {
    require(function != nullptr);
    require_pointee(name) = model.get_objects().kernels[function].symbol.c_str();
}

void entry_points::func_get_param_info(driver_model& model, CUfunction function, std::size_t index,
                                       std::size_t* offset, std::size_t* size) {
    require(function != nullptr);
    const ptx::function& code = *model.get_objects().kernels[function].code.node;
    require(index < code.parameters.size());
    require_pointee(offset) = code.variables[index].offset;
    if (size != nullptr) *size = code.variables[index].size;
}

void entry_points::func_get_attribute(driver_model& model, int* value, CUfunction_attribute attribute,
                                      CUfunction function) {
    const simulated_kernel& kernel = model.get_objects().kernels[function];
    require_pointee(value) = static_cast<int>([&]() -> std::uint64_t {
        switch (read_enum_value(attribute)) {
            case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return kernel.max_threads;
            case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return kernel.static_shared_bytes;
            case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES:
                return bytes_in(kernel.code.unit->variables, ptx::state_space::constant);
            case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
                return bytes_in(kernel.code.node->variables, ptx::state_space::local);
            case CU_FUNC_ATTRIBUTE_NUM_REGS: return kernel.register_count;
            case CU_FUNC_ATTRIBUTE_PTX_VERSION: return kernel.code.unit->architecture;
            case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return model.get_devices().get_architecture();
            case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return kernel.max_dynamic_shared_bytes;
            case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
                return static_cast<std::uint64_t>(kernel.preferred_carveout);
            case CU_FUNC_ATTRIBUTE_CACHE_MODE_CA:
            case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET: return 0;
            case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
            case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
            case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
                return kernel
                    .required_cluster[read_enum_value(attribute) - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH];
            case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
                return kernel.allows_large_clusters ? 1 : 0;
            case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE: return kernel.cluster_policy;
            default: throw driver_error{CUDA_ERROR_INVALID_VALUE};
        }
    }());
}

void entry_points::func_set_attribute(driver_model& model, CUfunction function,
                                      CUfunction_attribute attribute, int value) {
    simulated_kernel& kernel = model.get_objects().kernels[function];
    const auto amount = static_cast<unsigned>(value);
    switch (read_enum_value(attribute)) {
        case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
            require(value >= 0 &&
                    amount + kernel.static_shared_bytes <=
                        model.get_devices().get_limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
            kernel.max_dynamic_shared_bytes = amount;
            break;
        case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
            require(value >= CU_SHAREDMEM_CARVEOUT_DEFAULT && value <= CU_SHAREDMEM_CARVEOUT_MAX_SHARED);
            kernel.preferred_carveout = value;
            break;
        case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
        case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
        case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
            require(value >= 0);
            kernel.required_cluster[read_enum_value(attribute) - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] =
                amount;
            break;
        case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
            kernel.allows_large_clusters = value != 0;
            break;
        case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
            require(amount <= CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING);
            kernel.cluster_policy = amount;
            break;
        default: throw driver_error{CUDA_ERROR_INVALID_VALUE};
    }
}

void entry_points::func_get_module(driver_model& model, CUmodule* code, CUfunction function) {
    require_pointee(code) = model.get_objects().kernels[function].parent_module->handle;
}

void entry_points::func_is_loaded(driver_model& model, CUfunctionLoadingState* state, CUfunction function) {
    require_pointee(state) = model.get_objects().kernels[function].is_loaded
                                 ? CU_FUNCTION_LOADING_STATE_LOADED
                                 : CU_FUNCTION_LOADING_STATE_UNLOADED;
}

void entry_points::func_load(driver_model& model, CUfunction function) {
    model.get_objects().kernels[function].is_loaded = true;
}

// A preference, which the driver is free to ignore.
void entry_points::func_set_cache_config(driver_model& model, CUfunction function, CUfunc_cache preference) {
    model.get_objects().kernels.validate(function);
    require(read_enum_value(preference) <= CU_FUNC_CACHE_PREFER_EQUAL);
}

unsigned count_resident_blocks(const device_model& devices, const simulated_kernel& kernel,
                               std::uint64_t threads, std::size_t shared_bytes) {
    if (threads > devices.get_limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK) ||
        shared_bytes > kernel.max_dynamic_shared_bytes)
        return 0;
    const std::uint64_t lanes = round_up(threads, warp_size);
    const std::uint64_t shared = kernel.static_shared_bytes + shared_bytes +
                                 devices.get_limit(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
    return static_cast<unsigned>(std::min({
        devices.get_limit(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
        devices.get_limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / lanes,
        devices.get_limit(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR) /
            (lanes * kernel.register_count),
        devices.get_limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) /
            round_up(std::max<std::uint64_t>(shared, 1), 128),
    }));
}

void entry_points::occupancy_max_active_blocks(driver_model& model, int* blocks, CUfunction function,
                                               int threads, std::size_t shared_bytes) {
    require(threads > 0);
    require_pointee(blocks) =
        static_cast<int>(count_resident_blocks(model.get_devices(), model.get_objects().kernels[function],
                                               static_cast<unsigned>(threads), shared_bytes));
}

void entry_points::occupancy_max_potential_block_size(driver_model& model, int* blocks, int* threads,
                                                      CUfunction function,
                                                      CUoccupancyB2DSize shared_for_threads,
                                                      std::size_t shared_bytes, int thread_limit) {
    const simulated_kernel& kernel = model.get_objects().kernels[function];
    require(thread_limit >= 0);
    const unsigned most = thread_limit == 0
                              ? kernel.max_threads
                              : std::min(kernel.max_threads, static_cast<unsigned>(thread_limit));
    unsigned best_size = 0;
    unsigned best_blocks = 0;
    for (unsigned size = most; size > 0; size = (size - 1) / warp_size * warp_size) {
        const std::size_t shared =
            shared_for_threads != nullptr ? shared_for_threads(static_cast<int>(size)) : shared_bytes;
        if (const unsigned fit = count_resident_blocks(model.get_devices(), kernel, size, shared);
            fit * size > best_blocks * best_size) {
            best_size = size;
            best_blocks = fit;
        }
    }
    require_pointee(threads) = static_cast<int>(best_size);
    require_pointee(blocks) = static_cast<int>(best_blocks) *
                              model.get_devices().get_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
}

void entry_points::occupancy_max_active_blocks_with_flags(driver_model& model, int* blocks,
                                                          CUfunction function, int threads,
                                                          std::size_t shared_bytes, unsigned flags) {
    require(flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
    occupancy_max_active_blocks(model, blocks, function, threads, shared_bytes);
}

void entry_points::occupancy_max_potential_block_size_with_flags(driver_model& model, int* blocks,
                                                                 int* threads, CUfunction function,
                                                                 CUoccupancyB2DSize shared_for_threads,
                                                                 std::size_t shared_bytes, int thread_limit,
                                                                 unsigned flags) {
    require(flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
    occupancy_max_potential_block_size(model, blocks, threads, function, shared_for_threads, shared_bytes,
                                       thread_limit);
}

void entry_points::occupancy_available_dynamic_shared(driver_model& model, std::size_t* shared_bytes,
                                                      CUfunction function, int blocks, int threads) {
    const simulated_kernel& kernel = model.get_objects().kernels[function];
    require(blocks > 0 && threads > 0 &&
            count_resident_blocks(model.get_devices(), kernel, static_cast<unsigned>(threads), 0) >=
                static_cast<unsigned>(blocks));
    const std::uint64_t share =
        model.get_devices().get_limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) /
        static_cast<unsigned>(blocks) / 128 * 128;
    require_pointee(shared_bytes) =
        std::min(share - kernel.static_shared_bytes, kernel.max_dynamic_shared_bytes);
}

}  // namespace custody::mock
