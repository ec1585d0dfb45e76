#include "module/kernel_state.hpp"

namespace custody::detail {
namespace {

result<dimensions> query_dimensions(const custody::device& gpu, attribute::count x, attribute::count y,
                                    attribute::count z) noexcept {
    CUSTODY_TRY_ASSIGN(const unsigned width, gpu.get(x));
    CUSTODY_TRY_ASSIGN(const unsigned height, gpu.get(y));
    CUSTODY_TRY_ASSIGN(const unsigned depth, gpu.get(z));
    return dimensions{width, height, depth};
}

/// Returns the name of `type` in the demangler's format, or `std::nullopt` if its mangled name is unknown.
std::optional<std::string> format_type_name(const parameter_type& type, bool is_const) {
    if (type.mangled_name == nullptr) return std::nullopt;
    return demangle(type.mangled_name) + (is_const ? " const" : "") + (type.is_pointer ? "*" : "");
}

/// Returns the parts of a template specialization, such as a span, that can be compared without resolving its
/// arguments: the template's name, and whether any argument is const.
auto get_template_name_and_constness(std::string_view type_name) noexcept {
    return std::pair{type_name.substr(0, type_name.find('<')), type_name.find(" const") != std::string::npos};
}

/// Returns true if `declared_type` matches the demangled `kernel_type`, as far as the available names allow a
/// comparison. `is_const` replaces the constness of `declared_type`. `is_dependent` is true if `kernel_type`
/// depends on a template argument, so that its name does not identify the type.
bool is_matching_type(const parameter_type& declared_type, bool is_const, std::string_view kernel_type,
                      bool is_dependent) {
    if (declared_type.is_handle && kernel_type == "unsigned long long") return true;
    const auto declared_name = format_type_name(declared_type, is_const);
    if (declared_name && !is_dependent) return *declared_name == kernel_type;
    if (declared_name && kernel_type.ends_with('>'))
        return get_template_name_and_constness(*declared_name) ==
               get_template_name_and_constness(kernel_type);
    if (is_dependent && !kernel_type.ends_with('*')) return true;
    return kernel_type.ends_with('*') == declared_type.is_pointer &&
           kernel_type.ends_with(" const*") == is_const;
}

}  // namespace

result<launch_limits> launch_limits::query(const custody::device& gpu) noexcept {
    using namespace attribute;  // NOLINT(google-build-using-namespace)
    CUSTODY_TRY_ASSIGN(const auto grid, query_dimensions(gpu, max_grid_x, max_grid_y, max_grid_z));
    CUSTODY_TRY_ASSIGN(const auto block, query_dimensions(gpu, max_block_x, max_block_y, max_block_z));
    return launch_limits{grid, block};
}

kernel_state::kernel_state(const module_state& owner, std::shared_ptr<context_core> parent,
                           symbol_name kernel_name, const launch_limits& device_limits) noexcept
    : object_state("kernel", std::move(parent)),
      parent_module(owner),
      name(std::move(kernel_name)),
      limits(device_limits) {}

result<void> kernel_state::initialize(CUmodule module_handle) {
    driver_state& cuda = context->device.cuda;
    CUSTODY_TRY_ASSIGN(handle, cuda.get(call::module_get_function, module_handle, name.symbol.c_str()));
    CUSTODY_TRY_ASSIGN(const int thread_limit,
                       cuda.get(call::func_get_attribute, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, handle));
    CUSTODY_TRY_ASSIGN(
        const int shared_bytes_limit,
        cuda.get(call::func_get_attribute, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, handle));
    max_threads_per_block = static_cast<unsigned>(thread_limit);
    max_dynamic_shared_bytes = static_cast<std::size_t>(shared_bytes_limit);

    // The driver does not report the parameter count. It rejects the first index that is out of range.
    constexpr std::size_t max_parameter_count = 32764;
    while (parameters.size() < max_parameter_count) {
        parameter_layout parameter;
        const auto query_result = cuda.call(call::func_get_param_info, handle, parameters.size(),
                                            &parameter.offset, &parameter.size);
        if (!query_result && query_result.error().status() == CUDA_ERROR_INVALID_VALUE) break;
        CUSTODY_TRY(query_result);
        parameters.push_back(parameter);
    }
    return success();
}

std::optional<error> kernel_state::find_limit_violation(const launch_config& config) const noexcept {
    const dimensions& grid = config.grid;
    const dimensions& block = config.block;
    const auto make_error = [](static_string reason, auto... numbers) {
        return error{errc::invalid_launch, reason, numbers...};
    };
    if (block.x == 0 || block.y == 0 || block.z == 0)
        return make_error("block size {} x {} x {} has no threads", block.x, block.y, block.z);
    if (block.x > limits.max_block.x)
        return make_error("block.x {} exceeds the device's limit of {}", block.x, limits.max_block.x);
    if (block.y > limits.max_block.y)
        return make_error("block.y {} exceeds the device's limit of {}", block.y, limits.max_block.y);
    if (block.z > limits.max_block.z)
        return make_error("block.z {} exceeds the device's limit of {}", block.z, limits.max_block.z);
    if (const auto thread_count = block.x * block.y * block.z; thread_count > max_threads_per_block)
        return make_error("block size {} exceeds the kernel's limit of {} threads", thread_count,
                          max_threads_per_block);
    if (grid.x > limits.max_grid.x)
        return make_error("grid.x {} exceeds the device's limit of {}", grid.x, limits.max_grid.x);
    if (grid.y > limits.max_grid.y)
        return make_error("grid.y {} exceeds the device's limit of {}", grid.y, limits.max_grid.y);
    if (grid.z > limits.max_grid.z)
        return make_error("grid.z {} exceeds the device's limit of {}", grid.z, limits.max_grid.z);
    if (const std::size_t shared_bytes_limit = max_dynamic_shared_bytes.load(std::memory_order_relaxed);
        config.shared_bytes > shared_bytes_limit)
        return make_error("shared_bytes {} exceeds the kernel's limit of {}; see allow_shared_memory",
                          config.shared_bytes, shared_bytes_limit);
    return std::nullopt;
}

result<unsigned> kernel_state::query_occupancy(const launch_config& config) const noexcept {
    const auto thread_count = static_cast<int>(config.block.x * config.block.y * config.block.z);
    return context->device.run([&]() -> result<unsigned> {
        CUSTODY_TRY_ASSIGN(const int block_count,
                           context->device.cuda.get(call::occupancy_max_active_blocks, handle, thread_count,
                                                    config.shared_bytes));
        return static_cast<unsigned>(block_count);
    });
}

result<void> kernel_state::validate_signature(std::span<const parameter_type> declared_types,
                                              const_matching matching) const {
    const auto make_error = [&](const std::string& detail_suffix, static_string reason, auto... numbers) {
        return error{errc::signature_mismatch, reason, numbers...}.with_detail(name.qualified_name +
                                                                               detail_suffix);
    };
    if (declared_types.size() != parameters.size())
        return make_error("", "parameter count {} differs from the kernel's count of {}",
                          declared_types.size(), parameters.size());

    std::size_t offset = 0;
    for (std::size_t i = 0; i < declared_types.size(); offset += declared_types[i++].size) {
        const parameter_type& type = declared_types[i];
        offset = (offset + type.alignment - 1) / type.alignment * type.alignment;
        if (name.parameter_types && name.parameter_types->size() == declared_types.size()) {
            const std::string& kernel_type = (*name.parameter_types)[i];
            const bool can_add_const = matching == const_matching::allow_added_const && type.is_pointer;
            const bool is_dependent = name.is_dependent_type(kernel_type);
            if (!is_matching_type(type, type.points_to_const, kernel_type, is_dependent) &&
                !(can_add_const && is_matching_type(type, true, kernel_type, is_dependent))) {
                return make_error(
                    " takes " + kernel_type + ", not " +
                        format_type_name(type, type.points_to_const).value_or("the declared type"),
                    "parameter {} has a different type", i);
            }
        }
        if (type.size != parameters[i].size)
            return make_error("", "parameter {} has size {} in the kernel, but declared size {}", i,
                              parameters[i].size, type.size);
        if (offset != parameters[i].offset)
            return make_error("", "parameter {} has offset {} in the kernel, but declared offset {}", i,
                              parameters[i].offset, offset);
    }
    return success();
}

}  // namespace custody::detail
