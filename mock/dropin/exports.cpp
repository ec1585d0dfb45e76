// The entry points of libcuda.so.1. They expand from entry_points.def, which the build makes.
#include "dropin/session.hpp"
#include "simulator/driver_api/entry_points.hpp"

#include <cudaTypedefs.h>
#if __has_include(<cudaProfilerTypedefs.h>) && __has_include(<cudaProfiler.h>)
#include <cudaProfilerTypedefs.h>
#endif

namespace custody::mock::dropin {

template <auto Function, class... Arguments>
CUresult call_machine(api_id call, default_stream null_stream, Arguments... arguments) {
    session& current = session::instance();
    CUresult status = current.before_call(call);
    if (status == CUDA_SUCCESS)
        status = current.get_dispatcher().dispatch<Function>(call, null_stream, arguments...);
    current.after_call(
        call, std::array<traced_argument, sizeof...(arguments)>{make_traced_argument(arguments)...}, status);
    return status;
}

// Each is defined as a friend of a template, which is how it gets the parameters of the toolkit's typedef.
#define CUSTODY_MODELLED(exported, symbol, version, stream, pointer, name)                               \
    std::remove_pointer_t<pointer> entry_##exported asm(#exported);                                      \
    template <class>                                                                                     \
    struct defines_##exported;                                                                           \
    template <class... Parameters>                                                                       \
    struct defines_##exported<CUresult (*)(Parameters...)> {                                             \
        friend CUresult entry_##exported(Parameters... arguments) {                                      \
            return call_machine<entry_points::name>(api_id::name, default_stream::stream, arguments...); \
        }                                                                                                \
    };                                                                                                   \
    template struct defines_##exported<pointer>;
#define CUSTODY_UNMODELLED(exported, symbol, version, stream)                                   \
    CUresult entry_##exported() asm(#exported);                                                 \
    CUresult entry_##exported() {                                                               \
        return session::instance().refuse(CUDA_ERROR_NOT_SUPPORTED, finding_kind::not_modelled, \
                                          "the program calls " #exported);                      \
    }
#include "entry_points.def"

CUresult get_proc_address_v1(const char* symbol, void** function, int version,
                             cuuint64_t flags) asm("cuGetProcAddress");
CUresult get_proc_address(const char* symbol, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* outcome) asm("cuGetProcAddress_v2");

namespace {

struct entry_point {
    std::string_view symbol;
    int version;
    default_stream stream;
    void* address;
};

/// Each call's versions are in order, and each per-thread form follows its legacy one.
std::span<const entry_point> get_entry_points() {
    static const entry_point listed[] = {
        {"cuGetProcAddress", 11030, default_stream::legacy, reinterpret_cast<void*>(get_proc_address_v1)},
        {"cuGetProcAddress", 12000, default_stream::legacy, reinterpret_cast<void*>(get_proc_address)},
#define CUSTODY_UNMODELLED(exported, symbol, version, stream) \
    {#symbol, version, default_stream::stream, reinterpret_cast<void*>(entry_##exported)},
#define CUSTODY_MODELLED(exported, symbol, version, stream, pointer, name) \
    {#symbol, version, default_stream::stream, reinterpret_cast<void*>(entry_##exported)},
#include "entry_points.def"
    };
    return listed;
}

}  // namespace

CUresult get_proc_address(const char* symbol, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* outcome) {
    session& current = session::instance();
    if (symbol == nullptr || function == nullptr)
        return current.refuse(CUDA_ERROR_INVALID_VALUE, finding_kind::invalid_call,
                              "cuGetProcAddress is given a null pointer, which crashes the driver");
    if (version > current.get_dispatcher().get_driver_version_number() ||
        flags > (CU_GET_PROC_ADDRESS_LEGACY_STREAM | CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM))
        return CUDA_ERROR_INVALID_VALUE;
    const std::string_view wanted = symbol;
    const auto is_per_thread_form = [&](const entry_point& entry) {
        return entry.stream == default_stream::per_thread && entry.symbol == wanted;
    };
    const bool is_per_thread = (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0 &&
                               std::ranges::any_of(get_entry_points(), is_per_thread_form);
    bool is_known = false;
    *function = nullptr;
    for (const entry_point& entry : get_entry_points()) {
        if (entry.symbol != wanted || !current.get_dispatcher().supports_entry_point(wanted, entry.version))
            continue;
        is_known = true;
        if (static_cast<unsigned>(entry.version) <= static_cast<unsigned>(version) &&
            is_per_thread == is_per_thread_form(entry))
            *function = entry.address;
    }
    write_optional_output(outcome, *function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS
                                   : is_known           ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
                                                        : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    return CUDA_SUCCESS;
}

CUresult get_proc_address_v1(const char* symbol, void** function, int version, cuuint64_t flags) {
    const CUresult status = get_proc_address(symbol, function, version, flags, nullptr);
    return status == CUDA_SUCCESS && *function == nullptr ? CUDA_ERROR_NOT_FOUND : status;
}

}  // namespace custody::mock::dropin
