#include "support/child_process.hpp"
#include "support/fixtures.hpp"

#include <memory>

namespace custody::testing {
namespace {

result<int> divide_by_two(int value) {
    if (value % 2 != 0) return error{errc::invalid_argument, "{} is odd", value};
    return value / 2;
}

/// Uses each form of the try macros, and returns a move-only value.
result<std::unique_ptr<int>> divide_by_four(int value) {
    CUSTODY_TRY_ASSIGN(value, divide_by_two(value));
    CUSTODY_TRY(divide_by_two(value));
    CUSTODY_TRY_ASSIGN(const int quotient, divide_by_two(value));
    return std::make_unique<int>(quotient);
}

}  // namespace

TEST_CASE("CUSTODY_TRY_ASSIGN assigns the value of a successful result", "[result]") {
    CHECK(*divide_by_four(12).value() == 3);
}

TEST_CASE("CUSTODY_TRY and CUSTODY_TRY_ASSIGN return the first error", "[result]") {
    CHECK(divide_by_four(-6).error().message() == "invalid argument: -3 is odd");
    CHECK(divide_by_four(7).error().numbers()[0] == 7);
}

TEST_CASE("CUSTODY_TRY does not move the error out of an lvalue", "[result]") {
    result<void> failed_result = error{errc::compile_failed}.with_detail("the log");
    const auto propagate_error = [&]() -> result<void> {
        CUSTODY_TRY(failed_result);
        return success();
    };
    CHECK(propagate_error().error().detail() == "the log");
    CHECK(failed_result.error().detail() == "the log");
}

TEST_CASE("map transforms a value", "[result]") {
    CHECK(map(divide_by_two(4), [](int value) { return value + 0.5; }).value() == 2.5);
    CHECK(map(divide_by_four(8), [](std::unique_ptr<int> value) { return *value; }).value() == 2);
}

TEST_CASE("map propagates an error without calling the function", "[result]") {
    CHECK(map(divide_by_two(3), [](int) { FAIL("map called the function for an error"); }).error() ==
          errc::invalid_argument);
}

TEST_CASE("and_then returns the result of the function", "[result]") {
    CHECK(and_then(divide_by_two(4), divide_by_two).value() == 1);
    CHECK(and_then(divide_by_two(6), divide_by_two).error().numbers()[0] == 3);
    CHECK(and_then(result<void>{success()}, [] { return divide_by_two(2); }).value() == 1);
}

TEST_CASE("or_else calls the function only for an error", "[result]") {
    CHECK(or_else(divide_by_two(3), [](const error&) { return divide_by_two(10); }).value() == 5);
    CHECK(or_else(divide_by_two(2), [](const error&) { return divide_by_two(10); }).value() == 1);
}

TEST_CASE("result::value prints the error and aborts if there is no value", "[result]") {
    const child_process_result child = run_in_child_process([] { return divide_by_two(3).value() == 0; });
    CHECK(child.aborted);
    CHECK(child.stderr_text == contains_substring{"unhandled error: invalid argument: 3 is odd"});
}

TEST_CASE("result::error aborts if there is no error", "[result]") {
    CHECK(run_in_child_process([] { return divide_by_two(2).error() == errc::busy; }).aborted);
}

}  // namespace custody::testing
