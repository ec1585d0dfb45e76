#pragma once

#include "simulator/core/fault_injector.hpp"
#include "simulator/model/driver_model.hpp"

#include <memory>
#include <mutex>

namespace custody::mock {

enum class driver_phase : std::uint8_t {
    uninitialized,  ///< cuInit has not succeeded yet.
    running,
    deinitialized,  ///< The process is exiting.
};

/// Gives access to a `driver_model`, and holds the dispatcher's mutex for its own lifetime.
class locked_model {
public:
    locked_model(std::mutex& mutex, driver_model& model) : lock_(mutex), model_(model) {}

    driver_model& operator*() const noexcept { return model_; }
    driver_model* operator->() const noexcept { return &model_; }

private:
    std::lock_guard<std::mutex> lock_;
    driver_model& model_;
};

/// Serializes the calls to one `driver_model`, and applies the rules that all calls share: initialization,
/// injected faults, sticky errors and the restrictions inside host functions. All methods are thread-safe. Do
/// not call one while holding a `locked_model`.
class call_dispatcher {
public:
    /// Creates a dispatcher. The last reference to it may be released inside one of its own host functions.
    static std::shared_ptr<call_dispatcher> create(simulator_options options,
                                                   driver_phase initial_phase = driver_phase::running);

    /// Runs `EntryPoint(model, arguments...)` as the driver call `api`, and returns its status.
    template <auto EntryPoint, class... Arguments>
    CUresult dispatch(api_id api, default_stream null_stream, Arguments&... arguments) noexcept {
        auto closure = [&] { EntryPoint(model_, arguments...); };
        return dispatch_closure(api, null_stream, &closure,
                                [](void* pointer) { (*static_cast<decltype(closure)*>(pointer))(); });
    }

    /// Locks the model for an access that is not a driver call.
    locked_model lock_model() { return {mutex_, model_}; }

    // These three methods read only the immutable options, so they do not lock the mutex.
    const simulator_options& get_options() const noexcept { return model_.get_devices().get_options(); }
    int get_driver_version_number() const noexcept {
        return model_.get_devices().get_driver_version_number();
    }
    bool supports_entry_point(std::string_view symbol, int abi_version) const noexcept {
        return model_.get_devices().supports_entry_point(symbol, abi_version);
    }

    driver_phase get_phase();
    /// Makes later calls fail with `CUDA_ERROR_DEINITIALIZED`, if the driver has been initialized.
    void deinitialize();

    /// Replaces the injected fault. Throws `std::invalid_argument` if `spec.call` is not a modeled call.
    void arm_fault(const fault_spec& spec);
    /// Returns the first call into which the current fault was injected.
    std::optional<api_id> get_first_failed_call();

private:
    call_dispatcher(simulator_options options, driver_phase initial_phase)
        : phase_(initial_phase), model_(mutex_, std::move(options)) {}

    /// The part of `dispatch` that is not a template. It calls `invoke(closure)` to run the entry point.
    CUresult dispatch_closure(api_id api, default_stream null_stream, void* closure,
                              void (*invoke)(void*)) noexcept;
    /// Returns the error that the call must return regardless of its entry point, or `CUDA_SUCCESS`. Throws
    /// `driver_error` if a missing context takes precedence over that error. Requires `mutex_`.
    CUresult select_forced_status(api_id api);

    std::mutex mutex_;
    driver_phase phase_;
    fault_injector faults_;
    driver_model model_;
};

}  // namespace custody::mock
