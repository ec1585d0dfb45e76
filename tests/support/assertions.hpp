#pragma once

#include <custody/result.hpp>

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <functional>
#include <ostream>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace custody::testing {

/// Fails the current test case, reporting `unexpected_error` at `site`.
[[noreturn]] void fail_on_unexpected_error(const error& unexpected_error, call_site site);

/// Fails the current test case, reporting that the call at `site` succeeded.
[[noreturn]] void fail_on_unexpected_success(call_site site);

/// Returns the value of `call_result`. If it holds an error, fails and ends the current test case.
template <class T>
T require_value(result<T> call_result, call_site site = {}) {
    if (!call_result) fail_on_unexpected_error(call_result.error(), site);
    if constexpr (!std::is_void_v<T>) return std::move(call_result).value();
}

/// Returns the error of `call_result`. If it holds a value, fails and ends the current test case.
template <class T>
error require_error(const result<T>& call_result, call_site site = {}) {
    if (call_result) fail_on_unexpected_success(site);
    return call_result.error();
}

/// A matcher that compares equal to any string that contains `substring`.
struct contains_substring {
    std::string substring;

    friend bool operator==(std::string_view text, const contains_substring& matcher) {
        return text.find(matcher.substring) != std::string_view::npos;
    }
    friend std::ostream& operator<<(std::ostream& out, const contains_substring& matcher) {
        return out << "text containing \"" << matcher.substring << '"';
    }
};

/// Polls `predicate` until it returns true. Returns false after a timeout of 10 seconds.
bool wait_until(const std::function<bool()>& predicate);

}  // namespace custody::testing
