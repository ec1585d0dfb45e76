#pragma once

#include <custody/detail/private_access.hpp>
#include <custody/driver_table.hpp>
#include <custody/result.hpp>
#include <custody/tuning.hpp>

#include <compare>
#include <functional>
#include <memory>

namespace custody {
namespace detail {
class driver_state;
}

/// A CUDA version, such as 12.4.
struct version {
    int major = 0;  ///< The major version: 12 in 12.4.
    int minor = 0;  ///< The minor version: 4 in 12.4.

    /// Compares by `major`, then `minor`.
    friend constexpr auto operator<=>(const version&, const version&) = default;
};

/// A copyable handle to an implementation of the CUDA Driver API: the NVIDIA driver, the simulator or a mock.
/// It holds a table of driver calls, and shares ownership of the state behind that table.
///
/// Copies refer to the same driver. Objects created through different drivers cannot be used together.
class driver {
public:
    /// The oldest driver version that `load` accepts.
    static constexpr custody::version min_supported_version{12, 4};

    /// Loads and initializes the installed NVIDIA driver, `libcuda.so.1`. Every call returns the same driver.
    ///
    /// Fails with `errc::driver_not_found`, `errc::stub_driver`, `errc::driver_too_old` or `errc::no_device`,
    /// or with `errc::unsupported` if the driver lacks a required call.
    static result<driver> load(call_site site = {}) noexcept;

    /// Loads and initializes the driver in the shared library whose name or path is `library`. Every call for
    /// the same library returns the same driver.
    ///
    /// Fails with `errc::driver_not_found`, `errc::stub_driver`, `errc::driver_too_old` or `errc::no_device`,
    /// or with `errc::unsupported` if the driver lacks a required call.
    static result<driver> load_from(const char* library, call_site site = {}) noexcept;

    /// Constructs a driver from a copy of `table`, with caching disabled (`tuning::off()`).
    ///
    /// @param table Must be ready for use, because `call::init` is not called.
    /// @param owner Kept alive until the driver and every object created through it are destroyed. May be
    ///   null.
    driver(const driver_table& table, std::shared_ptr<void> owner);

    /// Returns a driver that implements each call as `(*handler)(tag, arguments...)`, where `tag` is the
    /// call's tag in `custody::call`. The driver lacks the calls for which that expression does not compile.
    /// It keeps `handler` alive. The handler must not throw.
    template <class Handler>
    static driver from_handler(std::shared_ptr<Handler> handler) {
        driver_table table;
        for_each_call([&](auto call) { table.set_handler(call, *handler); });
        return {table, std::move(handler)};
    }

    /// Constructs another handle to the same driver. A move also copies, so a driver is never empty.
    driver(const driver&) = default;
    /// Makes this handle refer to another driver.
    driver& operator=(const driver&) = default;
    /// Releases this handle. Objects created through the driver keep it alive.
    ~driver() = default;

    /// Returns a new driver that implements `call` as `replacement(arguments...)`, and forwards every other
    /// call to this driver. The new driver keeps this one alive, and starts with its tuning and cleanup
    /// handler. `replacement` must not throw.
    template <call_id Id, class... Parameters, class Replacement>
    [[nodiscard]] driver with(driver_call<Id, CUresult(Parameters...)> call, Replacement replacement) const {
        static_assert(std::is_invocable_r_v<CUresult, Replacement&, Parameters...>,
                      "replacement must be callable with the driver call's parameters and return a CUresult");
        auto handler = [base = *this, replacement = std::move(replacement)](decltype(call),
                                                                            Parameters... arguments) mutable {
            return replacement(arguments...);
        };
        auto owner = std::make_shared<decltype(handler)>(std::move(handler));
        driver_table table = unsafe_table();
        table.set_handler(call, *owner);
        return create_derived(table, std::move(owner));
    }

    /// Returns a new driver that lacks `call`, as an older driver would, and forwards every other call to
    /// this driver. The new driver keeps this one alive, and starts with its tuning and cleanup handler.
    [[nodiscard]] driver without(call_id call) const;

    /// Returns the newest CUDA version that the driver supports. Does not block.
    result<custody::version> version(call_site site = {}) const noexcept;

    /// Sets the cleanup handler, which receives the errors that no call can return, such as a failure in a
    /// destructor. The default handler, which an empty `handler` restores, prints them to standard error.
    ///
    /// The handler may run on any thread, including a callback thread or one that is in an unrelated custody
    /// call, and must not throw. It must not own an object of this driver, because that would be an ownership
    /// cycle.
    void on_cleanup_failure(std::function<void(const error&)> handler) const;

    /// Reports `failure` as a cleanup error, for use in the application's own destructors. It is passed to
    /// the cleanup handler, unless a `close` call in progress on this thread returns it instead.
    void report_cleanup_failure(const error& failure) const noexcept;

    /// Sets the limits on the caches and copy threads of each of this driver's contexts. Lowering a limit
    /// does not immediately free what is already cached; `context::trim` does.
    void tune(const custody::tuning& settings) const noexcept;

    /// Returns the current limits on caches and copy threads.
    custody::tuning tuning() const noexcept;

    /// Returns the table of raw driver calls, which bypasses all of custody's checks: for example,
    /// `cuda.unsafe_table()(call::ctx_synchronize)`. The reference is valid as long as the driver is alive.
    const driver_table& unsafe_table() const noexcept;

    /// Returns true if both handles refer to the same driver.
    friend bool operator==(const driver&, const driver&) = default;

private:
    friend detail::private_access;

    /// Returns a driver over `table` that starts with this driver's tuning and cleanup handler.
    driver create_derived(const driver_table& table, std::shared_ptr<void> owner) const;

    std::shared_ptr<detail::driver_state> state_;
};

}  // namespace custody
