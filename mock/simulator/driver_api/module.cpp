#include "simulator/driver_api/module.hpp"

#include "common/string_format.hpp"
#include "simulator/driver_api/capture.hpp"
#include "simulator/driver_api/context.hpp"
#include "simulator/driver_api/entry_points.hpp"
#include "simulator/model/register_allocation.hpp"

#include <sys/stat.h>

#include <fstream>

namespace custody::mock {
namespace {

/// Returns the address of the symbol `name`, or 0 if it has no address in global memory.
std::uint64_t get_symbol_address(const simulated_module& module_object, const ptx::translation_unit& unit,
                                 std::string_view name) {
    const ptx::program::symbol definition = module_object.code.resolve_symbol(unit, name);
    if (const auto* function = std::get_if<ptx::program::definition<ptx::function>>(&definition))
        return module_object.code.get_function_address(*function->node);
    const auto* const variable = std::get_if<ptx::program::definition<ptx::variable>>(&definition);
    return variable != nullptr && module_object.variables.contains(variable->node)
               ? module_object.variables.at(variable->node)->base
               : 0;
}

void allocate_variables(address_space& memory, simulated_module& module_object) {
    const auto variables = module_object.code.get_variables();
    for (const auto& [unit, variable] : variables) {
        const auto kind =
            variable->space == ptx::state_space::constant ? memory_kind::constant : memory_kind::variable;
        const auto block =
            memory.allocate(kind, variable->size, module_object.context->device, module_object.context);
        block->symbol = variable->name;
        block->write_zeros(0, variable->size);
        block->mark_written(0, variable->size);
        std::memcpy(block->data(), variable->initial_bytes.data(), variable->initial_bytes.size());
        module_object.variables[variable] = block;
    }
    for (const auto& [unit, variable] : variables) {
        for (const ptx::relocation& relocation : variable->relocations) {
            const std::uint64_t address =
                (get_symbol_address(module_object, *unit, relocation.symbol) + relocation.addend) >>
                relocation.shift;
            std::memcpy(module_object.variables[variable]->data() + relocation.offset, &address,
                        relocation.size);
        }
    }
}

void add_kernels(const device_model& devices, object_registry& objects,
                 const std::shared_ptr<simulated_module>& module_object, const loaded_code& image) {
    const auto& [units, omitted_kernels] = image;
    for (const auto& definition : module_object->code.get_kernels()) {
        if (omitted_kernels.contains(definition.node->name)) continue;
        const auto kernel = std::make_shared<simulated_kernel>();
        kernel->parent_module = module_object;
        kernel->code = definition;
        kernel->symbol = definition.node->name;
        kernel->demangled_name = demangle_symbol(kernel->symbol);
        for (const compiled_unit& unit : units) {
            if (unit.code.get() == definition.unit)
                allocate_registers(*kernel, unit.limits,
                                   devices.get_limit(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK));
        }
        for (const ptx::variable* array :
             module_object->code.find_shared_arrays(module_object->code.find_reachable_functions(definition)))
            kernel->static_shared_bytes += array->size;
        const auto default_shared_limit =
            static_cast<std::size_t>(devices.get_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK));
        kernel->max_dynamic_shared_bytes =
            default_shared_limit - std::min(default_shared_limit, kernel->static_shared_bytes);
        if (!module_object->kernels_by_symbol.contains(kernel->symbol))
            module_object->kernels_by_symbol[kernel->symbol] =
                module_object->kernels.emplace_back(objects.kernels.add(kernel, module_object->context));
    }
}

void load_module(driver_model& model, CUmodule* module_handle, std::string_view image, unsigned option_count,
                 CUjit_option* keys, void** values) {
    require(module_handle != nullptr);
    jit_request options = read_jit_options(model.get_diagnostics(), jit_request::option_target::module_load,
                                           option_count, keys, values);
    toolchain compiler{options, model.get_devices().get_options().driver_version,
                       model.get_devices().get_architecture()};
    const loaded_code contents = compiler.load_image(image);

    const auto module_object = std::make_shared<simulated_module>();
    try {
        for (const compiled_unit& unit : contents.units) module_object->code.add_unit(unit.code);
    } catch (const ptx::link_error&) {
        compiler.fail_call(CUDA_ERROR_INVALID_IMAGE, "");
    }
    for (const std::string_view name : module_object->code.find_undefined_symbols(false))
        compiler.fail_call(CUDA_ERROR_INVALID_PTX,
                           concatenate("ptxas fatal   : Unresolved extern function '", name, "'"));

    for (const std::string_view name : module_object->code.find_undefined_symbols(true))
        require(std::ranges::find(options.global_symbol_names, name) == options.global_symbol_names.end());
    std::uint64_t constant_bytes = 0;
    for (const auto& [unit, variable] : module_object->code.get_variables())
        constant_bytes += variable->space == ptx::state_space::constant ? variable->size : 0;
    if (constant_bytes > model.get_devices().get_limit(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY))
        compiler.fail_call(CUDA_ERROR_INVALID_PTX, "ptxas error   : File uses too much global constant data");

    wait_for_context(model.get_scheduler(), model.get_threads().get_current_context(),
                     sync_guarantee::undocumented);
    module_object->handle =
        model.get_objects().modules.add(module_object, model.get_threads().get_current_context());
    try {
        allocate_variables(model.get_memory(), *module_object);
        add_kernels(model.get_devices(), model.get_objects(), module_object, contents);
    } catch (...) {
        destroy_module(model, module_object->handle);
        throw;
    }
    options.write_outputs();
    *module_handle = module_object->handle;
}

}  // namespace

jit_request read_jit_options(diagnostics& records, jit_request::option_target target, unsigned option_count,
                             CUjit_option* keys, void** values) {
    jit_request request{records.findings, target, option_count, keys, values};
    records.received_jit_options[records.calls.get_current_call().api] = request.received_options;
    return request;
}

std::string read_image_file(const char* path) {
    require(path != nullptr && *path != '\0');
    struct stat file_status {};
    std::ifstream file{path, std::ios::binary};
    require(file && stat(path, &file_status) == 0, CUDA_ERROR_FILE_NOT_FOUND);
    // The real driver tries to allocate the length that it reads for a directory.
    require(!S_ISDIR(file_status.st_mode), CUDA_ERROR_OUT_OF_MEMORY);
    return {std::istreambuf_iterator<char>{file}, {}};
}

void destroy_module(driver_model& model, CUmodule module_handle) {
    const auto module_object = model.get_objects().modules.remove(module_handle);
    for (CUfunction kernel : module_object->kernels) model.get_objects().kernels.remove(kernel);
    // All the frees share one operation, so that each pending launch produces only one finding.
    const operation_ptr unload = model.get_scheduler().create_call_operation();
    const bool may_be_running = model.get_scheduler().get_sticky_error() == CUDA_SUCCESS;
    if (may_be_running)
        model.get_access_checker().record_object_access(*module_object, unload, access_kind::free);
    for (const auto& [variable, block] : module_object->variables) {
        if (may_be_running)
            model.get_access_checker().record_access(*block, unload, access_kind::free, 0, block->size);
        model.get_memory().release(block);
    }
}

void entry_points::module_load_data(driver_model& model, CUmodule* module_handle, const void* image,
                                    unsigned option_count, CUjit_option* keys, void** values) {
    model.get_threads().require_current_context();
    require(image != nullptr);
    load_module(model, module_handle, toolchain::get_image_bytes(image), option_count, keys, values);
}

void entry_points::module_load_data_default_options(driver_model& model, CUmodule* module_handle,
                                                    const void* image) {
    module_load_data(model, module_handle, image, 0, nullptr, nullptr);
}

void entry_points::module_load_fat_binary(driver_model& model, CUmodule* module_handle, const void* image) {
    module_load_data_default_options(model, module_handle, image);
}

void entry_points::module_load(driver_model& model, CUmodule* module_handle, const char* path) {
    model.get_threads().require_current_context();
    load_module(model, module_handle, read_image_file(path), 0, nullptr, nullptr);
}

void entry_points::module_unload(driver_model& model, CUmodule module_handle) {
    const context_ptr owner =
        get_owning_context(*model.get_objects().modules.get_shared(module_handle, finding_kind::double_free));
    reject_unsafe_call_during_capture(model.get_threads(), model.get_captures());
    wait_for_context(model.get_scheduler(), owner, sync_guarantee::undocumented);
    destroy_module(model, module_handle);
}

void entry_points::module_get_loading_mode(driver_model& /*model*/, CUmoduleLoadingMode* mode) {
    require_pointee(mode) = CU_MODULE_LAZY_LOADING;
}

void entry_points::module_get_function(driver_model& model, CUfunction* function, CUmodule module_handle,
                                       const char* name) {
    const auto& kernels = model.get_objects().modules[module_handle].kernels_by_symbol;
    require(function != nullptr && name != nullptr && *name != '\0');
    const auto entry = kernels.find(name);
    require(entry != kernels.end(), CUDA_ERROR_NOT_FOUND);
    func_load(model, entry->second);
    *function = entry->second;
}

void entry_points::module_get_function_count(driver_model& model, unsigned* count, CUmodule module_handle) {
    require_pointee(count) = static_cast<unsigned>(model.get_objects().modules[module_handle].kernels.size());
}

void entry_points::module_enumerate_functions(driver_model& model, CUfunction* functions, unsigned capacity,
                                              CUmodule module_handle) {
    const auto& kernels = model.get_objects().modules[module_handle].kernels;
    require(functions != nullptr);
    std::copy_n(kernels.begin(), std::min<std::size_t>(capacity, kernels.size()), functions);
}

void entry_points::module_get_global(driver_model& model, CUdeviceptr* address, std::size_t* byte_count,
                                     CUmodule module_handle, const char* name) {
    const simulated_module& module_object = model.get_objects().modules[module_handle];
    require(name != nullptr && *name != '\0' && !module_object.kernels_by_symbol.contains(name) &&
            (address != nullptr || byte_count != nullptr));
    for (const auto& [variable, block] : module_object.variables) {
        if (variable->name != name) continue;
        write_optional_output(address, block->base);
        write_optional_output(byte_count, block->size);
        return;
    }
    throw driver_error{CUDA_ERROR_NOT_FOUND};
}

}  // namespace custody::mock
