#pragma once

#include "simulator/core/finding_log.hpp"

#include <map>
#include <optional>

namespace custody::mock {

/// The JIT options that constrain the generated code. A value of 0 means that the option was not passed.
struct code_limits {
    std::uint32_t max_registers = 0;
    std::uint32_t min_threads = 0;
    std::uint32_t max_threads = 0;
    std::uint32_t override_directives = 0;
};

/// The value of each option, as it was in the caller's array on entry.
using jit_option_values = std::map<CUjit_option, std::uintptr_t>;

/// The JIT options of one module load, link or link input. Like the real driver, it keeps pointers to the
/// caller's value array and log buffers, and writes to them in every later call.
class jit_request {
public:
    /// What the options are passed for. Each target accepts a different set.
    enum class option_target : std::uint8_t { module_load, link, link_input };

    /// Parses the options. Fails the call where the real driver would, and reports a finding where it would
    /// crash.
    jit_request(finding_log& findings, option_target target, unsigned option_count, const CUjit_option* keys,
                void** values);

    void log_error(const std::string& line) { error_log_.append(line); }
    void log_info(const std::string& line) {
        if (is_verbose_) info_log_.append(line);
    }
    /// Writes the logs, their sizes and the wall time to the caller's memory.
    void write_outputs() const;
    /// Returns the compiler's diagnostic if it rejects these options combined with `input_options`, or null.
    const char* find_compiler_diagnostic(const jit_request& input_options) const;
    /// Returns true if a link keeps the kernel `name`. Once the options list any referenced kernel or
    /// variable, a link keeps only the kernels whose name contains a referenced kernel name.
    bool is_kernel_kept(std::string_view name) const;

    jit_option_values received_options;
    code_limits limits;
    /// The value of `CU_JIT_TARGET`.
    std::optional<unsigned> target_architecture;
    /// The value of `CU_JIT_GLOBAL_SYMBOL_NAMES`. The real driver never binds these symbols, and rejects code
    /// that needs one.
    std::vector<std::string> global_symbol_names;
    /// True if the image was rejected before compilation started, which makes the reported wall time 0.
    bool was_rejected = false;

private:
    struct log_buffer {
        char* destination = nullptr;
        /// The element of the caller's value array that receives the size of the log.
        void** size_slot = nullptr;
        std::uint32_t capacity = 0;
        std::string contents;

        void append(const std::string& line) { contents += (contents.empty() ? "" : "\n") + line; }
        void write_to_caller() const;
    };

    void parse_option(finding_log& findings, option_target target, CUjit_option key, void** slot);
    void validate_log_buffer(finding_log& findings, const log_buffer& buffer, CUjit_option buffer_key) const;
    /// Returns the value of an option, or 0 if it was not passed.
    std::uintptr_t get_value(CUjit_option key) const;
    std::vector<std::string> read_name_list(finding_log& findings, CUjit_option names_key,
                                            CUjit_option count_key) const;

    std::optional<std::vector<std::string>> referenced_kernels_;
    log_buffer info_log_;
    log_buffer error_log_;
    void** wall_time_slot_ = nullptr;
    void** threads_per_block_slot_ = nullptr;
    bool is_verbose_ = false;
};

}  // namespace custody::mock
