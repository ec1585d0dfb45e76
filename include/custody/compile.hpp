#pragma once

#include <custody/architecture.hpp>
#include <custody/driver.hpp>
#include <custody/image.hpp>

#include <optional>
#include <string>
#include <vector>

namespace custody {

struct nvrtc_table;

/// The C++ standard for device code.
enum class cpp_standard : std::uint8_t {
    cpp14 = 14,  ///< C++14.
    cpp17 = 17,  ///< C++17, the minimum for the headers in <custody/device/>.
    cpp20 = 20,  ///< C++20.
};

/// The kind of image that a compilation produces.
enum class compile_output : std::uint8_t {
    ptx,    ///< PTX, which the driver compiles for the device when it loads the image.
    cubin,  ///< Machine code for one architecture.
};

/// The amount of debug information to generate.
enum class debug_level : std::uint8_t {
    none,   ///< No debug information.
    lines,  ///< Source line numbers, which do not affect run-time performance.
    full,   ///< Full debug information; disables optimization.
};

/// Options for `compile` and `compiler::compile`.
struct compile_options {
    /// An in-memory header file.
    struct header {
        /// The name by which `#include` finds the header. It must match exactly.
        std::string name;
        /// The contents of the header.
        std::string text;
    };

    /// A preprocessor definition.
    struct macro {
        /// The name of the macro.
        std::string name;
        /// The replacement text.
        std::string value = "1";
    };

    /// The file name that diagnostics use for the source.
    std::string name = "kernel.cu";
    /// The kind of image to produce. `compile_output::cubin` requires `target`.
    compile_output output = compile_output::ptx;
    /// The target architecture. If unset, NVRTC uses its default, whose PTX runs on all later devices.
    std::optional<architecture> target{};
    /// The C++ standard of the source.
    cpp_standard standard = cpp_standard::cpp20;
    /// The amount of debug information to generate.
    debug_level debug = debug_level::none;
    /// If true, generates relocatable device code for a `linker`, which can call or be called by other
    /// translation units.
    bool relocatable = false;
    /// If true, uses faster, less accurate floating-point operations (`--use_fast_math`).
    bool fast_math = false;
    /// If true, a multiplication and an addition may be fused into one operation that rounds once.
    bool fuse_multiply_add = true;

    /// Macros to define before the source is compiled.
    std::vector<macro> macros{};
    /// Headers that `#include` finds without accessing the file system.
    std::vector<header> headers{};
    /// Directories to search for headers. NVRTC has no default include directory.
    std::vector<std::filesystem::path> include_paths{};
    /// Templates to instantiate, such as "scale<float>". `module::kernel` and `module::variable` find each
    /// instantiation under the same spelling.
    std::vector<std::string> instantiate{};
    /// Additional NVRTC command-line flags, one flag per string.
    std::vector<std::string> flags{};
};

/// A handle to NVRTC, the run-time CUDA C++ compiler, called through an `nvrtc_table`. It requires neither a
/// driver nor a GPU. Copies share the same table.
class compiler {
public:
    /// Loads the installed NVRTC library, preferring the major version of the CUDA headers that custody was
    /// built with. Fails with `errc::compiler_not_found` if no usable library is found.
    static result<compiler> load(call_site site = {}) noexcept;

    /// Loads NVRTC from the shared library whose name or path is `library`. Fails with
    /// `errc::compiler_not_found` if the library cannot be opened or lacks a required function.
    static result<compiler> load_from(const char* library, call_site site = {}) noexcept;

    /// Constructs a compiler from a copy of `table`; see <custody/nvrtc_table.hpp>. If an entry is null,
    /// `version` and `compile` fail with `errc::compiler_not_found`.
    explicit compiler(const nvrtc_table& table);

    /// Shares another compiler's table. A move also copies, so a compiler is never empty.
    compiler(const compiler&) = default;
    /// Replaces this compiler's table with a shared reference to another compiler's table.
    compiler& operator=(const compiler&) = default;
    /// Releases this reference to the table.
    ~compiler() = default;

    /// Returns the table of raw NVRTC functions, which is valid until this compiler is destroyed or assigned
    /// to.
    const nvrtc_table& unsafe_table() const noexcept { return *table_; }

    /// Returns the version of NVRTC. Fails with `errc::compiler_not_found` if the table is incomplete, or
    /// with `errc::compile_failed` if NVRTC reports an error.
    result<custody::version> version(call_site site = {}) const noexcept;

    /// Compiles the CUDA C++ in `source` on the calling thread, and returns an image whose `log()` holds any
    /// warnings. A PTX image retains a copy of the source and options, so that `context::load` can recompile
    /// it to machine code if the driver is too old for this NVRTC's PTX.
    ///
    /// Fails with `errc::invalid_options`, with `errc::compiler_not_found` if the table is incomplete, or
    /// with `errc::compile_failed` and the compiler's log in `error::detail()`.
    result<image> compile(std::string_view source, const compile_options& options = {},
                          call_site site = {}) const noexcept;

private:
    std::shared_ptr<const nvrtc_table> table_;
};

/// Compiles the CUDA C++ in `source` with the installed NVRTC, on the calling thread. Equivalent to
/// `compiler::load` followed by `compiler::compile`.
///
/// Fails with `errc::compiler_not_found`, with `errc::invalid_options`, or with `errc::compile_failed` and
/// the compiler's log in `error::detail()`.
result<image> compile(std::string_view source, const compile_options& options = {},
                      call_site site = {}) noexcept;

}  // namespace custody
