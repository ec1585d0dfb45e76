#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace custody {

/// Identifies a driver call. There is one enumerator for each entry in <custody/driver_calls.def>.
enum class call_id : std::uint8_t {
#define CUSTODY_CALL(name, symbol, version, requirement, arity, parameters) name,
#include <custody/driver_calls.def>
};

/// Describes how the loader finds a call in the NVIDIA driver.
struct call_description {
    /// Whether a driver must provide the call.
    enum requirement_kind : std::uint8_t {
        optional,  ///< If it is missing, operations that need it fail with `errc::unsupported`.
        required,  ///< If it is missing, `driver::load` fails.
    };

    /// The name of the driver function without a version suffix, such as "cuMemAlloc".
    const char* symbol;
    /// The CUDA version that selects the function's ABI in `cuGetProcAddress`, such as 3020 for 3.2.
    int abi_version;
    /// Whether a driver must provide the call.
    requirement_kind requirement;
};

/// The description of every driver call, indexed by `call_id`.
inline constexpr std::array call_descriptions{
#define CUSTODY_CALL(name, symbol, version, requirement, arity, parameters) \
    call_description{#symbol, version, call_description::requirement},
#include <custody/driver_calls.def>
};

/// Returns the description of `call`.
constexpr const call_description& get_call_description(call_id call) noexcept {
    return call_descriptions[static_cast<std::size_t>(call)];
}

/// The type of a tag in `custody::call`. It identifies one driver call and carries that call's signature.
template <call_id Id, class Signature>
struct driver_call {
    /// The call that the tag identifies.
    static constexpr call_id id = Id;

    /// Converts the tag to its `call_id`.
    // NOLINTNEXTLINE(google-explicit-constructor)
    constexpr operator call_id() const noexcept { return Id; }
};

/// One tag for each entry in <custody/driver_calls.def>, such as `call::mem_alloc`.
namespace call {
#define CUSTODY_CALL(name, symbol, version, requirement, arity, parameters) \
    inline constexpr driver_call<call_id::name, CUresult parameters> name{};
#include <custody/driver_calls.def>
}  // namespace call

/// Calls `visitor(tag)` for each tag in `custody::call`, in the order of `call_id`.
template <class Visitor>
void for_each_call(Visitor&& visitor) {
#define CUSTODY_CALL(name, symbol, version, requirement, arity, parameters) visitor(call::name);
#include <custody/driver_calls.def>
}

/// A dispatch table with one entry for each driver call: a function pointer and a pointer to that function's
/// state. The table owns neither. A default-constructed table lacks every call.
class driver_table {
public:
    /// Implements a call as `function(state, arguments...)`. `function` must not throw, and `state` must
    /// outlive every use of the entry.
    template <call_id Id, class... Parameters>
    void set(driver_call<Id, CUresult(Parameters...)> /*call*/,
             std::type_identity_t<CUresult (*)(void*, Parameters...)> function, void* state) noexcept {
        entries_[static_cast<std::size_t>(Id)] = {reinterpret_cast<void (*)()>(function), state};
    }

    /// Implements `call` as `handler(call, arguments...)`, or leaves the entry unchanged if that expression
    /// does not compile. `handler` must not throw, and must outlive every use of the entry.
    template <call_id Id, class... Parameters, class Handler>
    void set_handler(driver_call<Id, CUresult(Parameters...)> call, Handler& handler) noexcept {
        if constexpr (std::is_invocable_r_v<CUresult, Handler&, decltype(call), Parameters...>) {
            const auto trampoline = [](void* state, Parameters... arguments) -> CUresult {
                return (*static_cast<Handler*>(state))(decltype(call){}, arguments...);
            };
            set(call, trampoline, &handler);
        }
    }

    /// Clears the entry for `call`, so that the table lacks it.
    void remove(call_id call) noexcept { entries_[static_cast<std::size_t>(call)] = {}; }

    /// Returns true if the table implements `call`.
    bool has(call_id call) const noexcept {
        return entries_[static_cast<std::size_t>(call)].function != nullptr;
    }

    /// Invokes a call with `arguments` and returns its status, or returns `CUDA_ERROR_NOT_SUPPORTED` if the
    /// table lacks the call.
    template <call_id Id, class... Parameters>
    CUresult operator()(driver_call<Id, CUresult(Parameters...)> /*call*/,
                        std::type_identity_t<Parameters>... arguments) const noexcept {
        const entry& target = entries_[static_cast<std::size_t>(Id)];
        if (target.function == nullptr) [[unlikely]]
            return CUDA_ERROR_NOT_SUPPORTED;
        return reinterpret_cast<CUresult (*)(void*, Parameters...)>(target.function)(target.state,
                                                                                     arguments...);
    }

private:
    struct entry {
        void (*function)() = nullptr;
        void* state = nullptr;
    };
    std::array<entry, call_descriptions.size()> entries_{};
};

}  // namespace custody
