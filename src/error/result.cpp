#include <custody/detail/entry_point.hpp>
#include <custody/detail/host_task.hpp>
#include <custody/result.hpp>

#include <cstdio>
#include <cstdlib>

namespace custody {

void detail::abort_on_missing_value(const error& failure) noexcept {
    std::fprintf(stderr, "custody: unhandled error: %s\n", failure.message().c_str());
    std::abort();
}

void detail::abort_on_missing_error() noexcept {
    std::fputs("custody: error() was called on a result that holds a value\n", stderr);
    std::abort();
}

error detail::make_exception_error(const char* description) noexcept {
    error base_error{errc::exception_thrown};
    if (description == nullptr) return base_error;
    // Copying the message allocates. If that fails, the error is returned without it.
    const auto detailed_result =
        catch_exceptions([&]() -> result<void> { return base_error.with_detail(description); });
    return detailed_result.error() == base_error.kind() ? detailed_result.error() : base_error;
}

result<void> check(CUresult status, call_site site) noexcept {
    if (status == CUDA_SUCCESS) return success();
    return detail::with_call_site(error::from_status(status, ""), site);
}

result<void> detail::check_runtime(int status, const char* name, call_site site) noexcept {
    // An error that the runtime and the driver both define has the same value in each API. A runtime-only
    // error has no CUresult.
    const bool is_driver_status =
        status > 0 && status <= CUDA_ERROR_UNKNOWN &&
        std::string_view{get_status_name(static_cast<CUresult>(status))}.starts_with("CUDA_");
    const error failure =
        is_driver_status ? error::from_status(static_cast<CUresult>(status), "the CUDA runtime") : error{};
    return with_call_site(failure.with_reason(static_string::unsafe_from(name)), site);
}

}  // namespace custody
