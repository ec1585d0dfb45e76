#pragma once

#include <custody/error.hpp>

#include <boost/outcome/basic_result.hpp>

#include <type_traits>
#include <utility>

namespace custody {

enum class progress : std::uint8_t;

namespace detail {

/// Prints `failure` to standard error and aborts the program.
[[noreturn]] void abort_on_missing_value(const error& failure) noexcept;

/// Prints that `error()` was called on a successful result, and aborts the program.
[[noreturn]] void abort_on_missing_error() noexcept;

/// An Outcome policy that aborts with a message, in every build type, when the value of a failed result or
/// the error of a successful result is accessed.
struct checked_access : boost::outcome_v2::policy::base {
    template <class Result>
    static constexpr void wide_value_check(Result&& self) noexcept {
        if (!base::_has_value(self)) abort_on_missing_value(base::_error(self));
    }
    template <class Result>
    static constexpr void wide_error_check(Result&& self) noexcept {
        if (!base::_has_error(self)) abort_on_missing_error();
    }
    template <class Result>
    static constexpr void narrow_value_check(Result&& self) noexcept {
        wide_value_check(self);
    }
    template <class Result>
    static constexpr void narrow_error_check(Result&& self) noexcept {
        wide_error_check(self);
    }
};

}  // namespace detail

/// Holds either a value of type `T` or an `error`; it converts to true if it holds a value. The rest of its
/// interface is that of Boost.Outcome's `basic_result`.
///
/// Calling `value()` on a failed result, or `error()` on a successful result, prints a message and aborts the
/// program.
template <class T>
class [[nodiscard]] result : public boost::outcome_v2::basic_result<T, error, detail::checked_access> {
    using base = boost::outcome_v2::basic_result<T, custody::error, detail::checked_access>;

public:
    /// Inherits the constructors, which convert from a `T`, an `error` or `success()`.
    using base::base;
    /// Returns a reference to the error. Aborts the program if the result holds a value.
    using base::error;
    /// Returns a reference to the value. Aborts the program if the result holds an error.
    using base::value;

    /// Moves the value out of an rvalue result. It returns by value, so that a range-based `for` loop or a
    /// reference that binds to the contents of a temporary does not dangle.
    T value() && { return static_cast<base&&>(*this).value(); }

    /// Moves the error out of an rvalue result. It returns by value, so that a reference that binds to it
    /// does not dangle.
    custody::error error() && { return static_cast<base&&>(*this).error(); }
};

/// Returns a value that converts to a successful `result<void>`.
inline constexpr auto success() noexcept { return boost::outcome_v2::success(); }

namespace detail {

/// True for `result<progress>`, whose value `CUSTODY_TRY` must not discard.
template <class Result>
inline constexpr bool is_progress_result = std::is_same_v<Result, result<progress>>;

/// Calls `function` with the value moved out of `input`, or with no arguments if `T` is void.
template <class T, class Function>
decltype(auto) apply_to_value(result<T>& input, Function&& function) {
    if constexpr (std::is_void_v<T>) {
        return std::forward<Function>(function)();
    } else {
        return std::forward<Function>(function)(std::move(input).value());
    }
}

}  // namespace detail

/// Returns `continuation(value)` if `input` holds a value, and otherwise propagates the error. `continuation`
/// must return a result; it takes no arguments if `T` is void.
template <class T, class Function>
auto and_then(result<T> input, Function&& continuation) {
    using next_result = decltype(detail::apply_to_value(input, std::forward<Function>(continuation)));
    if (!input) return next_result{std::move(input).error()};
    return detail::apply_to_value(input, std::forward<Function>(continuation));
}

/// Returns a result that holds `transform(value)` if `input` holds a value, and otherwise propagates the
/// error. `transform` takes no arguments if `T` is void.
template <class T, class Function>
auto map(result<T> input, Function&& transform) {
    using mapped_type = std::remove_cvref_t<decltype(detail::apply_to_value(input, transform))>;
    return custody::and_then(std::move(input), [&](auto&&... value) -> result<mapped_type> {
        if constexpr (std::is_void_v<mapped_type>) {
            transform(std::forward<decltype(value)>(value)...);
            return success();
        } else {
            return transform(std::forward<decltype(value)>(value)...);
        }
    });
}

/// Returns `input` if it holds a value, and otherwise returns `recover(error)`, which must convert to
/// `result<T>`.
template <class T, class Function>
result<T> or_else(result<T> input, Function&& recover) {
    if (input) return input;
    return std::forward<Function>(recover)(std::move(input).error());
}

/// Converts the `status` of a Driver API call that the application made to a result: success for
/// `CUDA_SUCCESS`, and otherwise an error whose kind is derived from `status`.
result<void> check(CUresult status, call_site site = {}) noexcept;

namespace detail {

/// Returns the error for the nonzero `cudaError_t` value `status`, whose static name is `name`.
result<void> check_runtime(int status, const char* name, call_site site) noexcept;

/// Matches `cudaError_t`, without including the CUDA runtime's header.
template <class Status>
concept runtime_status = std::is_enum_v<Status> && requires(Status status) {
    cudaGetErrorName(status);
};

}  // namespace detail

/// Converts the `cudaError_t` of a CUDA runtime call that the application made to a result. A status that the
/// runtime shares with the driver has the same error kind; any other failure is `errc::driver_failure`.
template <detail::runtime_status Status>
result<void> check(Status status, call_site site = {}) noexcept {
    if (status == Status{}) return success();
    return detail::check_runtime(static_cast<int>(status), cudaGetErrorName(status), site);
}

}  // namespace custody

// These macros replace Outcome's try.hpp, which does not compile under nvcc.

/// Evaluates an expression of a `result` type. If it holds an error, returns that error from the enclosing
/// function; otherwise discards the value. It does not compile for `result<progress>`, because that would
/// treat a timeout as completion.
#define CUSTODY_TRY(...)                                                                                     \
    do {                                                                                                     \
        auto&& custody_result = (__VA_ARGS__);                                                               \
        static_assert(!::custody::detail::is_progress_result<std::remove_cvref_t<decltype(custody_result)>>, \
                      "CUSTODY_TRY would discard progress::pending; use CUSTODY_TRY_ASSIGN");                \
        if (!custody_result) [[unlikely]]                                                                    \
            return std::forward<decltype(custody_result)>(custody_result).error();                           \
    } while (false)

/// Evaluates an expression of a `result` type. If it holds an error, returns that error from the enclosing
/// function; otherwise moves the value into `target`, which is a declaration or an lvalue. It expands to
/// several statements, so it needs braces when it is the body of an `if` or a loop.
#define CUSTODY_TRY_ASSIGN(target, ...) \
    CUSTODY_DETAIL_TRY_ASSIGN(CUSTODY_DETAIL_JOIN(custody_result_, __COUNTER__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): declarations cannot be parenthesized
#define CUSTODY_DETAIL_TRY_ASSIGN(temporary, target, ...) \
    auto temporary = (__VA_ARGS__);                       \
    if (!temporary) [[unlikely]]                          \
        return std::move(temporary).error();              \
    target = std::move(temporary).value()
// NOLINTEND(bugprone-macro-parentheses)
#define CUSTODY_DETAIL_JOIN(left, right) CUSTODY_DETAIL_JOIN_EXPANDED(left, right)
#define CUSTODY_DETAIL_JOIN_EXPANDED(left, right) left##right
