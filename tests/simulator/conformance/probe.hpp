// The harness for recording how a CUDA driver behaves.
//
// Every case runs in a separate process and produces one line:
//
//     area.case_name<TAB>label=value label=value ...
//
// A CUresult is spelled without its CUDA_ or CUDA_ERROR_ prefix. A label is written before its
// value is computed, so "free=CRASH(SIGSEGV)" names the call that terminated the process. The other
// abnormal terminations are TIMEOUT, EXIT(status) and SETUP_FAILED(call)=result.
#pragma once

#include <cuda.h>

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <thread>
#include <type_traits>
#include <vector>

namespace probe {

// ---- Observations ----

inline constexpr std::size_t line_capacity = 8192;

/// The output line of the running case. Its memory is shared with the parent process, so it survives a crash.
inline char* current_line = nullptr;

inline void append_output(const std::string& text) {
    std::strncat(current_line, text.c_str(), line_capacity - 1 - std::strlen(current_line));
}

inline void begin_observation(const std::string& label) {
    append_output((*current_line ? " " : "") + label + "=");
}

inline std::string format_value(CUresult result) {
    if (result == CUDA_ERROR_DEINITIALIZED) return "DEINITIALIZED";  // cuGetErrorName also fails then.
    const char* name = nullptr;
    if (cuGetErrorName(result, &name) != CUDA_SUCCESS) return "CUresult(" + std::to_string(result) + ")";
    return result == CUDA_SUCCESS ? "SUCCESS" : name + std::strlen("CUDA_ERROR_");
}

template <class T>
std::string format_value(const T& value) {
    if constexpr (std::is_same_v<T, bool>)
        return value ? "yes" : "no";
    else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>)
        return std::to_string(value);
    else
        return value;
}

inline std::string quote_string(std::string_view raw) {
    std::string out = "\"";
    for (const char c : raw) out += c == '\n' ? "\\n" : c < ' ' || c > '~' ? "?" : std::string(1, c);
    return out + '"';
}

inline void require_success(CUresult result, std::string_view call) {
    if (result == CUDA_SUCCESS) return;
    begin_observation("SETUP_FAILED(" + std::string(call.substr(0, call.find('('))) + ")");
    append_output(format_value(result));
    _exit(0);
}

/// Records the value of an expression under a label.
#define OBSERVE(label, ...) \
    (::probe::begin_observation(label), ::probe::append_output(::probe::format_value(__VA_ARGS__)))

/// Makes a setup call, and terminates the case with SETUP_FAILED if the call fails.
#define REQUIRE_SUCCESS(...) ::probe::require_success((__VA_ARGS__), #__VA_ARGS__)

// ---- Runner ----

/// Long enough that only a hung case times out, even on a slow host.
inline constexpr unsigned case_timeout_seconds = 300;

using case_table = std::map<std::string, std::function<void()>>;

inline case_table& get_case_registry() {
    static case_table cases;
    return cases;
}

#define PROBE_CASE(area, name)                                                       \
    static void area##_##name();                                                     \
    static const bool area##_##name##_registered =                                   \
        ::probe::get_case_registry().emplace(#area "." #name, area##_##name).second; \
    static void area##_##name()

inline void* map_pages(std::size_t bytes, int sharing = MAP_PRIVATE) {
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) std::abort();
    return pages;
}

}  // namespace probe
