#pragma once

#include <cuda.h>

#include <array>
#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

namespace custody {

/// The kind of an `error`.
///
/// The comment on each function lists the errors that are specific to it. In addition, any function that uses
/// a context or one of its objects can fail with these common errors: `closed`, `not_permitted`,
/// `device_fault`, `context_lost`, `unsupported` (if the driver lacks a call), `out_of_memory`,
/// `out_of_host_memory` and `driver_failure`.
///
/// "Does not block" in a comment means that the function does not wait for queued work. The exception is when
/// the driver runs out of memory: custody then empties its caches, waits for pending frees, and retries.
enum class errc : std::uint8_t {
    /// The driver returned an error that no other kind describes; see `error::status()`.
    driver_failure = 1,
    /// The driver library could not be loaded, or is not a CUDA driver.
    driver_not_found,
    /// The library that was loaded is the CUDA Toolkit's link-time stub.
    stub_driver,
    /// The driver is older than `driver::min_supported_version`.
    driver_too_old,
    /// The NVRTC library could not be loaded, or lacks a required function.
    compiler_not_found,
    /// There is no CUDA device, or none with the requested ordinal.
    no_device,
    /// The driver or the device lacks the call or the feature.
    unsupported,
    /// The call was made from a stream callback, in a forked child, or while the process is exiting.
    not_permitted,
    /// A kernel faulted. CUDA is unusable until the process exits.
    device_fault,
    /// Another library reset or destroyed the context.
    context_lost,
    /// An operand belongs to a context, device or driver that the operation cannot access.
    context_mismatch,
    /// The object or an operand is default-constructed, closed, finished or moved from.
    closed,
    /// A `host_guard` or an active `unsafe_scope` holds a conflicting byte range, or another reference still
    /// keeps the object alive.
    busy,
    /// The timeout of a buffer's or view's `read` or `write` expired.
    timed_out,
    /// Device or pinned memory is exhausted, or an allocation would exceed its pool's limit.
    out_of_memory,
    /// An allocation on the host's heap failed.
    out_of_host_memory,
    /// A size, pitch or offset in bytes is too large to represent.
    size_overflow,
    /// The extents of two operands differ, or a size is not a whole number of aligned elements.
    size_mismatch,
    /// An index, region or value exceeds its limit.
    out_of_range,
    /// The source and destination of a copy overlap.
    overlap,
    /// An argument is invalid for a reason that no other kind describes.
    invalid_argument,
    /// A launch configuration exceeds a limit of the kernel or the device.
    invalid_launch,
    /// An image is malformed, or has no code that the device can run.
    invalid_image,
    /// A field of `compile_options` or `link_options`, or a combination of fields, is invalid.
    invalid_options,
    /// A kernel, variable, symbol or current context does not exist, or a name is ambiguous.
    not_found,
    /// The declared parameters or the arguments do not match the kernel's parameters in the image.
    signature_mismatch,
    /// NVRTC or the driver's compiler rejected the code; `error::detail()` holds the log.
    compile_failed,
    /// The driver's linker rejected the inputs; `error::detail()` holds the log.
    link_failed,
    /// A file could not be read.
    file_error,
    /// Reserved for errors that the application creates, such as a failure in cuBLAS.
    library_failure,
    /// A callback, or the function passed to `unsafe_scope`, threw an exception.
    exception_thrown,
};

/// Converts `kind` to a `std::error_code` in the category "custody".
std::error_code make_error_code(errc kind) noexcept;

/// Returns the name of the enumerator `status`, such as "CUDA_ERROR_OUT_OF_MEMORY", or a placeholder for an
/// unknown value. The string is static. Does not require a driver.
const char* get_status_name(CUresult status) noexcept;

/// A source location. Functions that can fail take one as their last parameter, `site`, and store it in the
/// errors that they return. Leave it defaulted to capture the caller's location.
struct call_site {
    /// The type of the constructor's first parameter. It prevents a stray last argument, such as the 0 that
    /// CUDA functions take for flags, from converting to a file name.
    struct current_tag {};

    /// Captures the caller's location by default. `file_name` is not copied, so it must have static storage
    /// duration.
    // NOLINTNEXTLINE(google-explicit-constructor): a default argument of `{}` must capture the caller
    constexpr call_site(current_tag /*tag*/ = {}, const char* file_name = __builtin_FILE(),
                        unsigned line_number = __builtin_LINE()) noexcept
        : file(file_name), line(line_number) {}

    const char* file;  ///< The name of the source file.
    unsigned line;     ///< The line number, starting at 1.
};

/// A string with static storage duration, which an `error` can store without copying. For text that is built
/// at run time, use `error::with_detail`.
class static_string {
public:
    /// Wraps a string literal or another compile-time constant. Any other `text` is a compile error.
    // NOLINTNEXTLINE(google-explicit-constructor)
    consteval static_string(const char* text) noexcept
        : text_(*text == '\0' ? "" : text) {}  // The dereference makes a null `text` a compile error.

    /// Wraps text that is not a compile-time constant, such as a library's name for a status code. The caller
    /// guarantees that `text` is not null and has static storage duration.
    static constexpr static_string unsafe_from(const char* text) noexcept { return {text, 0}; }

    /// Returns the null-terminated text.
    constexpr const char* c_str() const noexcept { return text_; }

private:
    constexpr static_string(const char* text, int /*unchecked*/) noexcept : text_(text) {}
    const char* text_;
};

/// Describes a failure. An error is cheap to construct and copy, because its text is formatted only when
/// `message` is called.
class error {
public:
    /// The maximum number of integer values that an error stores.
    static constexpr std::size_t max_numbers = 4;

    /// Constructs an `errc::driver_failure` with no other information.
    ///
    /// This constructor is not defaulted because every successful result holds an error: value initialization
    /// would then zero the whole object, which is slower.
    error() noexcept {}  // NOLINT(modernize-use-equals-default)

    /// Constructs an error of the given `kind` with no reason.
    explicit error(errc kind) noexcept : kind_(kind) {}

    /// Constructs an error of the given `kind` without allocating. In the message, each `{}` in `reason` is
    /// replaced by the next of `values`.
    template <std::integral... Numbers>
    explicit error(errc kind, static_string reason, Numbers... values) noexcept
        : reason_(reason.c_str()), kind_(kind) {
        static_assert(sizeof...(values) <= max_numbers, "an error stores at most error::max_numbers values");
        (add_number(values), ...);
    }

    /// Returns the error for a `status` that the driver function `function_name` returned. The kind is
    /// derived from `status`.
    static error from_status(CUresult status, static_string function_name) noexcept;

    /// Returns the kind of error.
    errc kind() const noexcept { return kind_; }

    /// Returns the kind as a `std::error_code`.
    std::error_code code() const noexcept { return make_error_code(kind_); }

    /// Returns the status that the driver returned, or `CUDA_SUCCESS` if the error did not come from the
    /// driver.
    CUresult status() const noexcept { return status_; }

    /// Returns the name of the driver function that failed, or "" if there is none.
    const char* call() const noexcept { return call_; }

    /// Returns the location of the call into custody that failed. Its `line` is 0 if no location is set.
    call_site where() const noexcept { return {{}, file_, line_}; }

    /// Returns the sizes, counts and limits in the message, in the order in which they appear. Negative
    /// values are converted to unsigned. The span is valid until this error is destroyed or assigned to.
    std::span<const std::uint64_t> numbers() const noexcept { return {numbers_.data(), number_count_}; }

    /// Returns additional text, such as a compiler's or linker's log or the names involved, or an empty
    /// string. The view is valid until this error is destroyed or assigned to.
    std::string_view detail() const noexcept { return detail_ ? *detail_ : std::string_view{}; }

    /// Returns true if the context is still usable, which is the case for every kind except
    /// `errc::device_fault` and `errc::context_lost`.
    bool context_survives() const noexcept {
        return kind_ != errc::device_fault && kind_ != errc::context_lost;
    }

    /// Returns true if part of the failed operation was queued, which leaves the contents of its destination
    /// unspecified.
    bool partly_queued() const noexcept { return partly_queued_; }

    /// Formats the kind, reason, detail, driver status and location as human-readable text.
    std::string message() const;

    /// Returns a copy with `kind` and `reason` replaced. The values in `numbers()` are preserved.
    [[nodiscard]] error with_kind(errc kind, static_string reason) const noexcept;

    /// Returns a copy with the reason and the values replaced. In the message, each `{}` in `reason` is
    /// replaced by the next of `values`.
    template <std::integral... Numbers>
    [[nodiscard]] error with_reason(static_string reason, Numbers... values) const noexcept {
        static_assert(sizeof...(values) <= max_numbers, "an error stores at most error::max_numbers values");
        error updated = with_kind(kind_, reason);
        updated.number_count_ = updated.signed_numbers_ = 0;
        (updated.add_number(values), ...);
        return updated;
    }

    /// Returns a copy whose `detail()` is `text`. Allocates, and so may throw `std::bad_alloc`.
    [[nodiscard]] error with_detail(std::string text) const;

    /// Returns a copy whose `partly_queued()` is true.
    [[nodiscard]] error as_partly_queued() const noexcept;

    /// Sets the location that `where()` returns to `site`.
    void locate(call_site site) noexcept {
        file_ = site.file;
        line_ = site.line;
    }

    /// Converts the kind to a `std::error_code`.
    // NOLINTNEXTLINE(google-explicit-constructor)
    operator std::error_code() const noexcept { return code(); }

    /// Returns true if `failure.kind()` is `kind`.
    friend bool operator==(const error& failure, errc kind) noexcept { return failure.kind_ == kind; }

private:
    template <class Number>
    void add_number(Number value) noexcept {
        if constexpr (std::is_signed_v<Number>) signed_numbers_ |= 1U << number_count_;
        numbers_[number_count_++] = static_cast<std::uint64_t>(value);
    }

    /// Returns the reason with each `{}` replaced by the corresponding value.
    std::string format_reason() const;

    std::array<std::uint64_t, max_numbers> numbers_{};
    std::shared_ptr<const std::string> detail_;
    const char* reason_ = "";
    const char* call_ = "";
    const char* file_ = "";
    unsigned line_ = 0;
    CUresult status_ = CUDA_SUCCESS;
    errc kind_ = errc::driver_failure;
    std::uint8_t number_count_ = 0;
    /// Bit `i` is set if `numbers_[i]` was converted from a signed type.
    std::uint8_t signed_numbers_ = 0;
    bool partly_queued_ = false;
};

/// Writes `failure.message()` to `out`.
std::ostream& operator<<(std::ostream& out, const error& failure);

/// Writes a short description of `kind`, such as "out of range", to `out`.
std::ostream& operator<<(std::ostream& out, errc kind);

}  // namespace custody

/// Makes `errc` implicitly convertible to `std::error_code`.
template <>
struct std::is_error_code_enum<custody::errc> : std::true_type {};
