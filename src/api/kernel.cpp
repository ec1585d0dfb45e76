#include "api/api_call.hpp"
#include "module/kernel_state.hpp"

namespace custody {
namespace {

using detail::get_state_as;
using detail::kernel_state;
using detail::with_state;

detail::driver_state& get_kernel_driver(const kernel_state& kernel) noexcept {
    return kernel.context->device.cuda;
}

template <class Value>
result<void> read_attribute(const kernel_state& kernel, CUfunction_attribute key, Value& output) noexcept {
    CUSTODY_TRY_ASSIGN(const int value,
                       get_kernel_driver(kernel).get(call::func_get_attribute, key, kernel.handle));
    output = static_cast<Value>(value);
    return success();
}

}  // namespace

std::string_view any_kernel::symbol() const noexcept {
    return state_ ? get_state_as<kernel_state>(*this)->name.symbol : std::string_view{};
}

std::string_view any_kernel::name() const noexcept {
    return state_ ? get_state_as<kernel_state>(*this)->name.qualified_name : std::string_view{};
}

std::span<const parameter_layout> any_kernel::parameters() const noexcept {
    return state_ ? get_state_as<kernel_state>(*this)->parameters : std::span<const parameter_layout>{};
}

CUfunction any_kernel::unsafe_handle() const noexcept {
    return state_ ? get_state_as<kernel_state>(*this)->handle : nullptr;
}

result<kernel_attributes> any_kernel::attributes(call_site site) const noexcept {
    return with_state<kernel_state>(*this, site, [](auto& kernel) -> result<kernel_attributes> {
        kernel_attributes values{.max_threads_per_block = kernel.max_threads_per_block,
                                 .max_dynamic_shared_bytes = kernel.max_dynamic_shared_bytes};
        CUSTODY_TRY(read_attribute(kernel, CU_FUNC_ATTRIBUTE_NUM_REGS, values.registers));
        CUSTODY_TRY(read_attribute(kernel, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, values.static_shared_bytes));
        CUSTODY_TRY(read_attribute(kernel, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, values.constant_bytes));
        CUSTODY_TRY(read_attribute(kernel, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, values.local_bytes));
        CUSTODY_TRY(read_attribute(kernel, CU_FUNC_ATTRIBUTE_PTX_VERSION, values.ptx_architecture));
        CUSTODY_TRY(read_attribute(kernel, CU_FUNC_ATTRIBUTE_BINARY_VERSION, values.binary_architecture));
        return values;
    });
}

result<void> any_kernel::prefer(cache_preference preference, call_site site) const noexcept {
    return with_state<kernel_state>(*this, site, [&](auto& kernel) {
        return get_kernel_driver(kernel).call(call::func_set_cache_config, kernel.handle,
                                              static_cast<CUfunc_cache>(preference));
    });
}

result<void> any_kernel::prefer_shared_percent(unsigned percent, call_site site) const noexcept {
    return with_state<kernel_state>(*this, site, [&](auto& kernel) -> result<void> {
        if (percent > 100) return error{errc::out_of_range, "percent {} exceeds the maximum of 100", percent};
        return get_kernel_driver(kernel).call(call::func_set_attribute, kernel.handle,
                                              CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                              static_cast<int>(percent));
    });
}

result<void> any_kernel::allow_large_clusters(call_site site) const noexcept {
    return with_state<kernel_state>(*this, site, [&](auto& kernel) -> result<void> {
        CUSTODY_TRY(get_kernel_driver(kernel).call(call::func_set_attribute, kernel.handle,
                                                   CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
        // This is only an upper bound. The driver enforces the device's actual limit.
        kernel.max_cluster_blocks = 1024;
        return success();
    });
}

result<void> any_kernel::allow_shared_memory(std::size_t bytes, call_site site) const noexcept {
    return with_state<kernel_state>(*this, site, [&](auto& kernel) -> result<void> {
        std::size_t static_bytes = 0;
        CUSTODY_TRY(read_attribute(kernel, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, static_bytes));
        CUSTODY_TRY_ASSIGN(const std::size_t max_bytes,
                           kernel.context->device.gpu.get(attribute::shared_memory_per_block_opt_in));
        if (bytes > max_bytes - static_bytes) {
            return error{errc::out_of_range,
                         "{} bytes of dynamic shared memory plus {} bytes of static shared memory exceed the "
                         "device's limit of {} bytes per block",
                         bytes, static_bytes, max_bytes};
        }
        CUSTODY_TRY(get_kernel_driver(kernel).call(call::func_set_attribute, kernel.handle,
                                                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                   static_cast<int>(bytes)));
        kernel.max_dynamic_shared_bytes = bytes;
        return success();
    });
}

result<unsigned> any_kernel::occupancy(dimensions block, std::size_t shared_bytes,
                                       call_site site) const noexcept {
    return with_state<kernel_state>(*this, site, [&](auto& kernel) -> result<unsigned> {
        if (const auto limit_error = kernel.find_limit_violation({1, block, shared_bytes}))
            return *limit_error;
        return kernel.query_occupancy({1, block, shared_bytes});
    });
}

result<occupancy_block_size> any_kernel::get_max_occupancy_block_size(std::size_t shared_bytes,
                                                                      call_site site) const noexcept {
    return with_state<kernel_state>(*this, site, [&](auto& kernel) -> result<occupancy_block_size> {
        if (const auto limit_error = kernel.find_limit_violation({1, 1, shared_bytes})) return *limit_error;
        int min_grid_size = 0;
        int block_size = 0;
        CUSTODY_TRY(get_kernel_driver(kernel).call(call::occupancy_max_potential_block_size, &min_grid_size,
                                                   &block_size, kernel.handle, nullptr, shared_bytes, 0));
        return occupancy_block_size{static_cast<unsigned>(block_size), static_cast<unsigned>(min_grid_size)};
    });
}

}  // namespace custody
