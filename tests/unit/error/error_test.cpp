#include "support/fixtures.hpp"

#include <set>
#include <sstream>

// A stub of the declarations that `check` uses from the CUDA runtime's header, which custody does not depend
// on.
enum cudaError {
    cudaSuccess = 0,
    cudaErrorMemoryAllocation = 2,
    cudaErrorInvalidConfiguration = 9
};  // NOLINT

const char* cudaGetErrorName(cudaError status) {  // NOLINT
    return status == cudaErrorMemoryAllocation ? "cudaErrorMemoryAllocation"
                                               : "cudaErrorInvalidConfiguration";
}

namespace custody::testing {
namespace {

/// Returns every `errc` enumerator, followed by one value that is not an enumerator.
std::vector<errc> get_error_kinds() {
    std::vector<errc> kinds;
    for (int value = 1; value <= static_cast<int>(errc::exception_thrown) + 1; ++value)
        kinds.push_back(static_cast<errc>(value));
    return kinds;
}

errc get_kind_for_status(int status) { return check(static_cast<CUresult>(status)).error().kind(); }

}  // namespace

TEST_CASE("check succeeds for a driver or runtime success status", "[error]") {
    CHECK(check(CUDA_SUCCESS));
    CHECK(check(cudaSuccess));
}

TEST_CASE("check reports the status name and the call site", "[error]") {
    const error failure = check(CUDA_ERROR_ILLEGAL_ADDRESS).error();
    CHECK(failure.where().line == __LINE__ - 1);
    CHECK(failure.message() == contains_substring{"CUDA_ERROR_ILLEGAL_ADDRESS) at " __FILE__});
}

TEST_CASE("check maps each sticky status to errc::device_fault", "[error]") {
    // cuda.h documents that the process must be restarted after these statuses.
    for (const int status : {226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911})
        CHECK(get_kind_for_status(status) == errc::device_fault);
}

TEST_CASE("check maps a recoverable status to its error kind", "[error]") {
    CHECK(get_kind_for_status(CUDA_ERROR_NO_DEVICE) == errc::no_device);
    CHECK(get_kind_for_status(CUDA_ERROR_INVALID_DEVICE) == errc::no_device);
    CHECK(get_kind_for_status(CUDA_ERROR_UNSUPPORTED_LIMIT) == errc::unsupported);
    CHECK(get_kind_for_status(CUDA_ERROR_DEINITIALIZED) == errc::not_permitted);
    CHECK(get_kind_for_status(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE) == errc::invalid_launch);
}

TEST_CASE("check maps a runtime status that the driver also defines to its error kind", "[error]") {
    CHECK(check(cudaErrorMemoryAllocation).error() == errc::out_of_memory);
}

TEST_CASE("check reports the name of a runtime-only status", "[error]") {
    CHECK(check(cudaErrorInvalidConfiguration).error().message() ==
          contains_substring{"cudaErrorInvalidConfiguration"});
}

TEST_CASE("error::context_survives is false after a device fault", "[error]") {
    CHECK_FALSE(check(CUDA_ERROR_ILLEGAL_ADDRESS).error().context_survives());
}

TEST_CASE("error converts to a std::error_code in the custody category", "[error]") {
    CHECK(std::error_code{check(CUDA_ERROR_ILLEGAL_ADDRESS).error()} == errc::device_fault);
    CHECK(std::string{make_error_code(errc::busy).category().name()} == "custody");
}

TEST_CASE("make_error_code has a distinct message for each errc", "[error]") {
    std::set<std::string> messages;
    for (const errc kind : get_error_kinds()) CHECK(messages.insert(make_error_code(kind).message()).second);
}

TEST_CASE("operator<< prints the std::error_code message for an errc and for an error", "[error]") {
    for (const errc kind : get_error_kinds()) {
        const std::string message = make_error_code(kind).message();
        std::ostringstream output;
        output << kind << error{kind};
        CHECK(output.str() == message + message);
    }
}

TEST_CASE("error::message ignores a value that has no placeholder", "[error]") {
    CHECK(error{errc::busy, "{}", 1, 2}.message() == "resource busy: 1");
}

TEST_CASE("error::message prints a multi-line detail after the summary line", "[error]") {
    CHECK(error{errc::busy, "{}", 1}.with_detail("a\nlog").message() == "resource busy: 1\na\nlog");
}

}  // namespace custody::testing
