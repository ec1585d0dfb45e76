#include <custody/mock/scripted.hpp>

#include <mutex>

namespace custody::mock {
namespace {

/// Is set when a call matches only the catch-all expectation, and none of the expectations of the test.
thread_local bool has_matched_catch_all = false;

}  // namespace

/// Routes each driver call to the script or the fallback. Copies of the driver own it, so it can outlive the
/// script.
class scripted::dispatcher {
public:
    dispatcher(scripted& script, std::optional<custody::driver> fallback)
        : script_(&script), fallback_(std::move(fallback)) {}

#define CUSTODY_CALL(name, symbol, version, requirement, arity, parameters)                           \
    template <class... Arguments>                                                                     \
    CUresult operator()(std::remove_const_t<decltype(call::name)>, Arguments... arguments) noexcept { \
        const auto status = run_script(call::name, [&] { return script_->name(arguments...); });      \
        return status ? *status : fallback_->unsafe_table()(call::name, arguments...);                \
    }
#include <custody/driver_calls.def>

    void detach() noexcept {
        const std::lock_guard lock{mutex_};
        script_ = nullptr;
    }
    std::vector<std::string> take_violations() {
        const std::lock_guard lock{mutex_};
        return std::exchange(violations_, {});
    }

    std::atomic<int> strict_scope_count{0};

private:
    /// Returns the status that the script selects, or nothing if the call must go to the fallback.
    std::optional<CUresult> run_script(call_id call, const std::function<CUresult()>& call_mock) noexcept {
        const std::lock_guard lock{mutex_};
        if (script_ == nullptr) return fallback_ ? std::nullopt : std::optional{CUDA_ERROR_DEINITIALIZED};
        try {
            const CUresult status = call_mock();
            if (!std::exchange(has_matched_catch_all, false)) return status;
            if (strict_scope_count == 0) return std::nullopt;
            violations_.push_back(std::string{"Unexpected call of "} + get_call_description(call).symbol);
        } catch (const std::exception& violation) {
            violations_.emplace_back(violation.what());
        } catch (...) {
            violations_.push_back(std::string{"The script threw an unknown exception in a call of "} +
                                  get_call_description(call).symbol);
        }
        return CUDA_ERROR_UNKNOWN;
    }

    std::recursive_mutex mutex_;  // It is recursive because the action of an expectation may call the driver.
    scripted* script_;
    const std::optional<custody::driver> fallback_;
    std::vector<std::string> violations_;
};

scripted::scripted()
    : dispatcher_(std::make_shared<dispatcher>(*this, std::nullopt)),
      driver_(driver::from_handler(dispatcher_)) {}

// CUSTODY_ANY_n expands to n wildcard matchers.
#define CUSTODY_ANY_0
#define CUSTODY_ANY_1 trompeloeil::_
#define CUSTODY_ANY_2 CUSTODY_ANY_1, trompeloeil::_
#define CUSTODY_ANY_3 CUSTODY_ANY_2, trompeloeil::_
#define CUSTODY_ANY_4 CUSTODY_ANY_3, trompeloeil::_
#define CUSTODY_ANY_5 CUSTODY_ANY_4, trompeloeil::_
#define CUSTODY_ANY_6 CUSTODY_ANY_5, trompeloeil::_
#define CUSTODY_ANY_8 CUSTODY_ANY_6, CUSTODY_ANY_2
#define CUSTODY_ANY_11 CUSTODY_ANY_6, CUSTODY_ANY_5

scripted::scripted(const custody::driver& fallback)
    : dispatcher_(std::make_shared<dispatcher>(*this, fallback)), driver_(driver::from_handler(dispatcher_)) {
    const auto record_catch_all_match = [] {
        has_matched_catch_all = true;
        return CUDA_SUCCESS;
    };
#define CUSTODY_CALL(name, symbol, version, requirement, arity, parameters) \
    catch_all_expectations_.push_back(                                      \
        NAMED_ALLOW_CALL(*this, name(CUSTODY_ANY_##arity)).RETURN(record_catch_all_match()));
#include <custody/driver_calls.def>
}

void scripted::detach_dispatcher() noexcept { dispatcher_->detach(); }

std::shared_ptr<void> scripted::strictly() {
    ++dispatcher_->strict_scope_count;
    return {nullptr, [keep_alive = dispatcher_](void*) { --keep_alive->strict_scope_count; }};
}

std::vector<std::string> scripted::take_violations() { return dispatcher_->take_violations(); }

}  // namespace custody::mock
