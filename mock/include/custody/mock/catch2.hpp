#pragma once

/// @file
/// Connects `custody::mock::scripted` to Catch2 version 2 or 3. Include this header instead of the Catch2 and
/// trompeloeil headers.

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <custody/mock/scripted.hpp>

namespace custody::mock::detail {

/// Reports a trompeloeil violation as a Catch2 failure. A fatal violation can occur in a destructor or on
/// another thread, where Catch2 must not be called, so it is thrown instead; `scripted` catches it and
/// reports it again as a nonfatal violation when it is destroyed.
inline void report_to_catch2(trompeloeil::severity severity, const char* file, unsigned long line,
                             const std::string& description) {
    const std::string message =
        line == 0 ? description : std::string{file} + ':' + std::to_string(line) + '\n' + description;
    if (severity == trompeloeil::severity::fatal) throw trompeloeil::expectation_violation{message};
    FAIL_CHECK(message);
}

/// Initializing this variable installs `report_to_catch2` as trompeloeil's reporter.
inline const auto previous_reporter = trompeloeil::set_reporter(report_to_catch2);

}  // namespace custody::mock::detail
