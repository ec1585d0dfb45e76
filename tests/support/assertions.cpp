#include "support/assertions.hpp"

#include <chrono>
#include <cstdlib>
#include <thread>

namespace custody::testing {

void fail_on_unexpected_error(const error& unexpected_error, call_site site) {
    FAIL(site.file << ':' << site.line << ": " << unexpected_error);
    std::abort();
}

void fail_on_unexpected_success(call_site site) {
    FAIL(site.file << ':' << site.line << ": expected an error, but the call succeeded");
    std::abort();
}

bool wait_until(const std::function<bool()>& predicate) {
    constexpr std::chrono::seconds timeout{10};
    constexpr std::chrono::microseconds poll_interval{100};
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    while (!predicate()) {
        if (std::chrono::steady_clock::now() > deadline) return false;
        std::this_thread::sleep_for(poll_interval);
    }
    return true;
}

}  // namespace custody::testing
