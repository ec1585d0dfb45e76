#pragma once

#include <custody/architecture.hpp>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

namespace custody {

/// The optimization level of the driver's compiler.
enum class optimization_level : std::uint8_t {
    o0,  ///< No optimization.
    o1,  ///< Level 1.
    o2,  ///< Level 2.
    o3,  ///< Level 3.
    o4,  ///< The highest level, and the driver's default.
};

/// What to load from a fatbin that has no machine code for exactly this device.
enum class fallback_strategy : std::uint8_t {
    prefer_ptx,     ///< Compiles the PTX, if there is any.
    prefer_binary,  ///< Uses machine code for a compatible architecture, if there is any.
};

/// Which caches hold the data that is loaded from global memory.
enum class load_caching : std::uint8_t {
    l2_only,    ///< Only the L2 cache (`-dlcm=cg`).
    l1_and_l2,  ///< Both the L1 and the L2 cache (`-dlcm=ca`).
};

/// Options for the driver's JIT compiler and linker. They apply to `context::load`, to a whole link
/// (`context::make_linker`), or to one input of a link (`linker::add`). An unset option has the driver's
/// default value.
///
/// A value or combination that the driver would reject, ignore or crash on makes the call fail with
/// `errc::invalid_options`, naming the field. That includes compiler options for an image that has no PTX.
/// docs/link-options.md lists every rule.
struct link_options {
    /// The size of a log buffer if `info_log_bytes` or `error_log_bytes` is unset: 16 KiB.
    static constexpr std::size_t default_log_bytes = std::size_t{16} << 10;
    /// The maximum size of a log buffer: 16 MiB.
    static constexpr std::size_t max_log_bytes = std::size_t{16} << 20;

    /// The maximum number of registers per thread: 24 to 255.
    std::optional<unsigned> max_registers{};
    /// Limits register use so that a block of this many threads can be launched: 1 to 1024, and at most
    /// `max_threads_per_block`. Cannot be combined with `target`.
    std::optional<unsigned> min_threads_per_block{};
    /// Declares that no launch will use a block with more threads than this: 1 to 1024.
    std::optional<unsigned> max_threads_per_block{};
    /// Limits register use so that this many blocks can be resident on a multiprocessor: 1 to 32, and at most
    /// 2048 threads in total. Requires `max_threads_per_block`, and cannot be combined with `max_registers`
    /// or `min_threads_per_block`.
    std::optional<unsigned> min_blocks_per_multiprocessor{};
    /// If true, the register, thread and block limits in these options override a kernel's own directives,
    /// such as `__launch_bounds__`. Requires at least one of those four limits.
    bool override_directives = false;

    /// The optimization level. Only `optimization_level::o0` can be combined with `debug_info`.
    std::optional<optimization_level> optimization{};
    /// The target architecture. If unset, the target is the context's device. Not valid for one input of a
    /// link.
    std::optional<architecture> target{};
    /// What to load from a fatbin that has no exact match for the device. Valid only for a load.
    std::optional<fallback_strategy> fallback{};
    /// If true, generates debug information, which includes line numbers and disables optimization.
    bool debug_info = false;
    /// If true, generates source line numbers. Cannot be combined with `debug_info`.
    bool line_info = false;
    /// The default cache policy for loads from global memory.
    std::optional<load_caching> caching{};
    /// Whether to generate position-independent code.
    std::optional<bool> position_independent{};
    /// The number of threads that the optimizer uses: up to 1024, or 0 for one per CPU. Requires a CUDA 13
    /// driver.
    std::optional<unsigned> split_compile_threads{};

    /// If true, the driver writes verbose messages to the info log.
    bool verbose = false;
    /// The size of the info log buffer, including the null terminator: 2 to `max_log_bytes`. If unset, it is
    /// `default_log_bytes`. Not valid for one input of a link.
    std::optional<std::size_t> info_log_bytes{};
    /// The size of the error log buffer, including the null terminator: 2 to `max_log_bytes`. If unset, it is
    /// `default_log_bytes`. Not valid for one input of a link.
    std::optional<std::size_t> error_log_bytes{};

    /// Compares all fields.
    friend bool operator==(const link_options&, const link_options&) = default;
};

/// One log of the driver's compiler and linker.
struct link_log {
    /// The messages in the log.
    std::string text;
    /// True if the log filled its buffer, so that messages may be missing.
    bool truncated = false;
};

/// The driver's outputs for a load or a link, as returned by `module::report` and `linker::report`.
struct link_report {
    /// Informational messages. The log is empty if the driver found the result in its JIT cache.
    link_log info;
    /// Error messages.
    link_log errors;
    /// The wall-clock time that the driver spent compiling and linking.
    std::chrono::duration<float, std::milli> wall_time{};
    /// The block size that the compiler targeted. Set only if `link_options::min_threads_per_block` was set.
    std::optional<unsigned> threads_per_block;
};

}  // namespace custody
