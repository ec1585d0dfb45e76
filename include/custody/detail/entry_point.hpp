#pragma once

#include <custody/result.hpp>

#include <exception>
#include <new>

namespace custody::detail {

/// Returns an `errc::exception_thrown` error whose detail is `description`, which may be null.
error make_exception_error(const char* description) noexcept;

#ifdef __cpp_exceptions
/// Converts the exception that is currently being handled to an error. Must be called from a `catch` block.
[[gnu::cold]] inline error make_current_exception_error() noexcept {
    try {
        throw;
    } catch (const std::bad_alloc&) {
        return error{errc::out_of_host_memory};
    } catch (const std::exception& exception) {
        return make_exception_error(exception.what());
    } catch (...) {
        return make_exception_error(nullptr);
    }
}
#endif

/// Calls `body`, which returns a result, and converts any exception to an error: `std::bad_alloc` to
/// `errc::out_of_host_memory`, and an exception from user code to `errc::exception_thrown`.
template <class Body>
auto catch_exceptions(Body&& body) noexcept -> decltype(body()) {
#ifdef __cpp_exceptions
    try {
        return body();
    } catch (...) {
        return make_current_exception_error();
    }
#else
    return body();
#endif
}

/// Returns `failure` with its location set to `site`.
inline error with_call_site(error failure, call_site site) noexcept {
    failure.locate(site);
    return failure;
}

/// Runs `body` as the implementation of a public function that can fail: no exception escapes, and any error
/// has its location set to `site`.
template <class Body>
auto run_api_call(call_site site, Body&& body) noexcept -> decltype(body()) {
    auto call_result = catch_exceptions(body);
    if (!call_result) [[unlikely]]
        call_result.error().locate(site);
    return call_result;
}

}  // namespace custody::detail
