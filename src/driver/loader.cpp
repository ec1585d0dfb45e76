#include "driver/driver_state.hpp"
#include "driver/shared_library.hpp"

#include <custody/detail/entry_point.hpp>

#include <cudaTypedefs.h>

namespace custody {
namespace {

// Each signature in driver_calls.def must match the cudaTypedefs.h type of the ABI version that the entry
// pins.
#define CUSTODY_CALL(name, symbol, version, need, arity, parameters)                                  \
    static_assert(std::is_same_v<std::add_pointer_t<CUresult parameters>, PFN_##symbol##_v##version>, \
                  #symbol);
#include <custody/driver_calls.def>

/// Makes `table` forward `call` to the driver function at `entry_point`.
template <call_id Id, class... Parameters>
void set_entry_point(driver_table& table, driver_call<Id, CUresult(Parameters...)> call,
                     void* entry_point) noexcept {
    const auto trampoline = [](void* function, Parameters... arguments) {
        return reinterpret_cast<CUresult (*)(Parameters...)>(function)(arguments...);
    };
    table.set(call, trampoline, entry_point);
}

/// Fails unless `library` is a CUDA driver of at least `driver::min_supported_version`.
result<void> validate_driver_version(void* library) {
    const auto get_version = detail::find_symbol<PFN_cuDriverGetVersion_v2020>(library, "cuDriverGetVersion");
    if (get_version == nullptr)
        return error{errc::driver_not_found,
                     "library is not a CUDA driver: it does not export cuDriverGetVersion"};
    int encoded_version = 0;
    if (const CUresult status = get_version(&encoded_version); status != CUDA_SUCCESS)
        return error::from_status(status, "cuDriverGetVersion");
    const version driver_version = detail::decode_version(encoded_version);
    constexpr version min_version = driver::min_supported_version;
    if (driver_version >= min_version) return success();
    return error{errc::driver_too_old, "driver CUDA version {}.{} is below the minimum of {}.{}",
                 driver_version.major, driver_version.minor,
                 min_version.major,    min_version.minor};
}

/// Resolves every entry of driver_calls.def in `library`. Fails if a required function is missing.
result<driver_table> resolve_driver_calls(void* library) {
    const auto get_proc_address =
        detail::find_symbol<PFN_cuGetProcAddress_v12000>(library, "cuGetProcAddress_v2");
    if (get_proc_address == nullptr)
        return error{errc::driver_too_old, "library does not export cuGetProcAddress_v2"};
    driver_table table;
    for_each_call([&](auto call) {
        void* entry_point = nullptr;  // For an unknown symbol, the lookup succeeds and stores null.
        const CUresult status = get_proc_address(get_call_description(call).symbol, &entry_point,
                                                 get_call_description(call).abi_version,
                                                 CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
        if (status == CUDA_SUCCESS && entry_point != nullptr) set_entry_point(table, call, entry_point);
    });
    for (std::size_t i = 0; i < call_descriptions.size(); ++i) {
        if (call_descriptions[i].requirement == call_description::required &&
            !table.has(static_cast<call_id>(i)))
            return error{errc::unsupported, "driver does not provide a required function"}.with_detail(
                call_descriptions[i].symbol);
    }
    return table;
}

result<driver> initialize_driver(void* library) {
    CUSTODY_TRY(validate_driver_version(library));
    CUSTODY_TRY_ASSIGN(const auto table, resolve_driver_calls(library));
    const driver cuda{table, nullptr};
    CUSTODY_TRY(detail::get_state(cuda).call(call::init, 0U));
    detail::process_epoch::register_exit_handler();
    cuda.tune({});
    return cuda;
}

/// Caches one driver for each library handle, so that separate parts of a program share contexts and sticky
/// errors.
struct driver_cache {
    /// The instance is never destroyed, because the destructor of a static object may still load a driver.
    static driver_cache& get_instance() {
        static auto* const instance = new driver_cache;
        return *instance;
    }
    detail::ranked_mutex<std::mutex, detail::lock_rank::loaded_drivers> mutex;
    std::map<void*, driver> drivers_by_library;
};

}  // namespace

result<driver> driver::load(call_site site) noexcept { return load_from("libcuda.so.1", site); }

result<driver> driver::load_from(const char* library, call_site site) noexcept {
    return detail::run_api_call(site, [&]() -> result<driver> {
        driver_cache& cache = driver_cache::get_instance();
        CUSTODY_TRY_ASSIGN(void* const library_handle, detail::open_library(library, errc::driver_not_found));
        const std::lock_guard lock{cache.mutex};
        if (const auto cached = cache.drivers_by_library.find(library_handle);
            cached != cache.drivers_by_library.end()) {
            if (cached->second.state_->is_process_epoch_expired())
                return cached->second.state_->get_unavailable_error();
            return cached->second;
        }
        CUSTODY_TRY_ASSIGN(const auto cuda, initialize_driver(library_handle));
        return cache.drivers_by_library.emplace(library_handle, cuda).first->second;
    });
}

}  // namespace custody
