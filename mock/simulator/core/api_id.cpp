#include "simulator/core/api_id.hpp"

#include <algorithm>
#include <array>

namespace custody::mock {
namespace {

constexpr std::array default_errors{CUDA_ERROR_UNKNOWN};
constexpr std::array allocation_errors{CUDA_ERROR_OUT_OF_MEMORY};
constexpr std::array context_errors{CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_DEVICE_UNAVAILABLE};
constexpr std::array init_errors{CUDA_ERROR_NO_DEVICE, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH};
constexpr std::array registration_errors{CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_NOT_SUPPORTED};
constexpr std::array code_load_errors{CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_NO_BINARY_FOR_GPU,
                                      CUDA_ERROR_UNSUPPORTED_PTX_VERSION};
constexpr std::array launch_errors{CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, CUDA_ERROR_OUT_OF_MEMORY};

constexpr auto build_traits_table = [] {
    using enum api_id;
    std::array table{
#define CUSTODY_CALL(name, symbol, version, requirement, arity, parameters) call_traits{#symbol, #parameters},
#include <custody/driver_calls.def>
#define CUSTODY_SIMULATOR_CALL(name, symbol, version, parameters) call_traits{#symbol, #parameters},
#include "simulator/core/simulator_only_calls.def"
    };
    // A trait applies to every ABI version of a call.
    const auto set_trait = [&]<class Value>(Value call_traits::*field, std::type_identity_t<Value> value,
                                            std::initializer_list<api_id> calls) {
        for (const api_id call : calls) {
            const std::string_view symbol = table[static_cast<std::size_t>(call)].symbol;
            for (call_traits& traits : table) {
                if (traits.symbol == symbol) traits.*field = value;
            }
        }
    };
    const auto set_flag = [&](bool call_traits::*field, std::initializer_list<api_id> calls) {
        set_trait(field, true, calls);
    };
    const auto set_errors = [&](std::span<const CUresult> errors, std::initializer_list<api_id> calls) {
        set_trait(&call_traits::possible_errors, errors, calls);
    };
    for (call_traits& traits : table) {
        traits.possible_errors = default_errors;
        traits.works_after_fault = std::string_view{traits.symbol}.starts_with("cuDevice");
    }

    set_flag(&call_traits::releases_resource,
             {primary_ctx_release, ctx_destroy, stream_destroy, stream_end_capture, event_destroy,
              mem_pool_destroy, mem_free, mem_free_async, mem_free_host, mem_host_unregister, array_destroy,
              tex_object_destroy, surf_object_destroy, module_unload, graph_destroy, graph_exec_destroy,
              link_destroy});
    set_flag(&call_traits::works_before_init,
             {init, driver_get_version, get_error_name, get_error_string, get_export_table});
    set_flag(&call_traits::works_after_fault, {init,
                                               driver_get_version,
                                               get_error_name,
                                               get_error_string,
                                               thread_exchange_capture_mode,
                                               ctx_destroy,
                                               ctx_get_id,
                                               ctx_get_current,
                                               ctx_set_current,
                                               ctx_push_current,
                                               ctx_pop_current,
                                               ctx_get_device,
                                               ctx_get_flags,
                                               ctx_get_api_version,
                                               pointer_get_attribute,
                                               pointer_get_attributes,
                                               mem_get_address_range,
                                               module_get_loading_mode,
                                               link_add_data,
                                               link_add_file,
                                               link_complete,
                                               link_destroy,
                                               mem_pool_get_attribute,
                                               mem_pool_destroy,
                                               graph_create,
                                               graph_destroy});

    set_flag(&call_traits::is_tolerated_in_callback,
             {stream_query, stream_synchronize, stream_wait_event, stream_get_flags, stream_destroy,
              event_record, event_query, event_synchronize, event_elapsed_time, event_destroy,
              launch_host_func, link_destroy, memset_d8_async, memset_d16_async, memset_d32_async});
    set_flag(&call_traits::detects_callback, {ctx_get_current, ctx_get_id});

    const auto creating_calls = {stream_create,
                                 stream_create_default_priority,
                                 event_create,
                                 mem_alloc,
                                 mem_alloc_pitch,
                                 mem_alloc_host,
                                 mem_host_alloc,
                                 mem_alloc_managed,
                                 mem_host_register,
                                 array_create,
                                 array_create_2d,
                                 tex_object_create,
                                 surf_object_create,
                                 link_create,
                                 module_load,
                                 module_load_data,
                                 module_load_data_default_options,
                                 module_load_fat_binary};
    set_flag(&call_traits::creates_in_context, creating_calls);
    set_errors(allocation_errors, creating_calls);
    set_errors(allocation_errors, {mem_pool_create, mem_alloc_async, mem_alloc_from_pool_async, graph_create,
                                   graph_instantiate});
    set_errors(init_errors, {init});
    set_errors(context_errors, {primary_ctx_retain, ctx_create});
    set_errors(registration_errors, {mem_host_register});
    set_errors(code_load_errors, {module_load, module_load_data, module_load_data_default_options,
                                  module_load_fat_binary, link_add_data, link_add_file});
    set_errors(launch_errors, {launch_kernel, launch_kernel_ex, launch_cooperative_kernel});
    return table;
};

const auto& get_traits_table() noexcept {
    static const auto table = build_traits_table();
    return table;
}

}  // namespace

const call_traits& get_call_traits(api_id call) noexcept {
    return get_traits_table()[static_cast<std::size_t>(call)];
}

bool is_modeled_call(std::string_view symbol) noexcept {
    return std::ranges::any_of(get_traits_table(),
                               [&](const call_traits& traits) { return traits.symbol == symbol; });
}

}  // namespace custody::mock
