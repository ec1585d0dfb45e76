#pragma once

#include <custody/driver.hpp>

#include <trompeloeil.hpp>

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace custody::mock {

/// A driver whose calls are trompeloeil mock functions, with the names in driver_calls.def:
///
///     REQUIRE_CALL(script, mem_host_alloc(_, 64U, _)).RETURN(CUDA_ERROR_OUT_OF_MEMORY);
///
/// A call that violates the expectations returns `CUDA_ERROR_UNKNOWN`, on any thread and even inside a
/// destructor. The violation is stored, and reported to trompeloeil by the thread that destroys this object.
/// Include <custody/mock/catch2.hpp> to turn those reports into Catch2 failures.
class scripted {
public:
    /// Creates a mock on which every call must match an expectation.
    scripted();
    /// Creates a mock that forwards each call that matches no expectation to `fallback`, which is usually the
    /// driver of a `simulator`. The mock keeps a copy of `fallback`.
    explicit scripted(const custody::driver& fallback);
    scripted(const scripted&) = delete;
    scripted& operator=(const scripted&) = delete;
    /// Reports each stored violation to trompeloeil as a nonfatal failure. Copies of `driver()` remain valid:
    /// their calls go to the fallback, or return `CUDA_ERROR_DEINITIALIZED` if there is none.
    ~scripted() {
        detach_dispatcher();
        for (const std::string& violation : take_violations())
            trompeloeil::send_report<trompeloeil::specialized>(trompeloeil::severity::nonfatal, {},
                                                               violation);
    }

    /// Returns the driver to pass to the code under test. A copy of it may outlive this object.
    const custody::driver& driver() const noexcept { return driver_; }

    /// Disables the fallback until the returned guard is destroyed, so that a call that matches no
    /// expectation is a violation. Call this before setting the expectations.
    [[nodiscard]] std::shared_ptr<void> strictly();

    /// Returns the stored violations and clears them, so that the destructor does not report them.
    std::vector<std::string> take_violations();

    // Declares one mock function for each driver call.
#define CUSTODY_CALL(name, symbol, version, requirement, arity, parameters) \
    TROMPELOEIL_MAKE_MOCK##arity(name, CUresult parameters);
#include <custody/driver_calls.def>

private:
    class dispatcher;
    void detach_dispatcher() noexcept;

    std::shared_ptr<dispatcher> dispatcher_;
    custody::driver driver_;
    std::vector<std::unique_ptr<trompeloeil::expectation>> catch_all_expectations_;
};

}  // namespace custody::mock
