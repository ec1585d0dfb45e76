#include "driver/shared_library.hpp"
#include "image/image_state.hpp"
#include "image/ptx_text.hpp"

#include <custody/compile.hpp>
#include <custody/detail/entry_point.hpp>
#include <custody/nvrtc_table.hpp>

#include <algorithm>

namespace custody {
namespace {

using detail::image_state;

/// The include path and contents of each header in include/custody/device, embedded at build time.
constexpr std::pair<std::string_view, std::string_view> device_headers[] = {
#include "device_headers.inc"
};

std::vector<std::string> make_nvrtc_flags(const compile_options& options) {
    std::vector<std::string> flags{"--std=c++" + std::to_string(static_cast<int>(options.standard))};
    if (options.target) {
        const char* const prefix = options.output == compile_output::cubin ? "sm" : "compute";
        flags.push_back(std::string{"--gpu-architecture="} + prefix + options.target->name().substr(2));
    }
    if (options.debug == debug_level::lines) flags.emplace_back("--generate-line-info");
    if (options.debug == debug_level::full) flags.emplace_back("--device-debug");
    if (options.relocatable) flags.emplace_back("--relocatable-device-code=true");
    if (options.fast_math) flags.emplace_back("--use_fast_math");
    if (!options.fuse_multiply_add) flags.emplace_back("--fmad=false");
    for (const auto& [name, value] : options.macros)
        flags.emplace_back("--define-macro=").append(name).append("=").append(value);
    for (const auto& path : options.include_paths) flags.push_back("--include-path=" + path.string());
    flags.insert(flags.end(), options.flags.begin(), options.flags.end());
    return flags;
}

/// Returns a C string for each of `texts`. Fails, naming `field_name`, if one contains a NUL byte, at which
/// NVRTC would silently truncate it.
result<std::vector<const char*>> to_c_strings(std::span<const std::string> texts, const char* field_name) {
    std::vector<const char*> pointers;
    for (const std::string& text : texts) {
        if (text.find('\0') != std::string::npos)
            return error{errc::invalid_options, "text contains a NUL byte, and may be UTF-16"}.with_detail(
                field_name);
        pointers.push_back(text.c_str());
    }
    return pointers;
}

/// Returns `failure` with `log` as its detail. Adds a reason if the log quotes a byte-order mark, which is
/// invisible when printed.
error attach_nvrtc_log(const error& failure, std::string log) {
    const bool has_byte_order_mark = log.find(detail::utf8_byte_order_mark) != std::string::npos;
    constexpr static_string reason =
        "NVRTC rejects a header file with a byte-order mark; pass its text in compile_options::headers";
    return (has_byte_order_mark ? failure.with_reason(reason) : failure).with_detail(std::move(log));
}

/// Owns the `nvrtcProgram` of one compilation.
class nvrtc_program {
public:
    explicit nvrtc_program(const nvrtc_table& table) noexcept : nvrtc_(table) {}
    nvrtc_program(const nvrtc_program&) = delete;
    nvrtc_program& operator=(const nvrtc_program&) = delete;
    ~nvrtc_program() {
        if (handle_ != nullptr) nvrtc_.destroy_program(&handle_);
    }

    result<std::shared_ptr<image_state>> compile(std::string_view source, const compile_options& options) {
        CUSTODY_TRY(create_program(source, options));
        CUSTODY_TRY_ASSIGN(const auto expressions, to_c_strings(options.instantiate, "instantiate"));
        for (const char* expression : expressions)
            CUSTODY_TRY(check_status(nvrtc_.add_name_expression(handle_, expression)));

        const auto flag_texts = make_nvrtc_flags(options);
        CUSTODY_TRY_ASSIGN(const auto flags, to_c_strings(flag_texts, "flags, macros or include_paths"));
        const auto compile_result =
            check_status(nvrtc_.compile_program(handle_, static_cast<int>(flags.size()), flags.data()));
        CUSTODY_TRY_ASSIGN(std::string log, read_output(nvrtc_.get_log_size, nvrtc_.get_log));
        log.erase(log.find_last_not_of('\0') + 1);
        if (!compile_result) return attach_nvrtc_log(compile_result.error(), std::move(log));

        CUSTODY_TRY_ASSIGN(std::string code, options.output == compile_output::ptx
                                                 ? read_output(nvrtc_.get_ptx_size, nvrtc_.get_ptx)
                                                 : read_output(nvrtc_.get_cubin_size, nvrtc_.get_cubin));
        CUSTODY_TRY_ASSIGN(auto compiled_state, image_state::create(std::move(code), options.name));
        compiled_state->log = std::move(log);
        for (const char* expression : expressions) {
            const char* symbol = nullptr;
            CUSTODY_TRY(check_status(nvrtc_.get_lowered_name(handle_, expression, &symbol)));
            compiled_state->symbols_by_expression.emplace(expression, symbol);
        }
        return compiled_state;
    }

private:
    result<void> check_status(nvrtcResult status) const noexcept {
        if (status == NVRTC_SUCCESS) return success();
        const errc kind = status == NVRTC_ERROR_OUT_OF_MEMORY    ? errc::out_of_host_memory
                          : status == NVRTC_ERROR_INVALID_OPTION ? errc::invalid_options
                                                                 : errc::compile_failed;
        return error{kind, static_string::unsafe_from(nvrtc_.get_error_string(status))};
    }

    result<void> create_program(std::string_view source, const compile_options& options) {
        std::vector<std::string> names{options.name};
        std::vector<std::string> texts{std::string{detail::strip_byte_order_mark(source)}};
        for (const auto& [name, text] : options.headers) {
            if (std::ranges::find(names, name) != names.end())
                return error{errc::invalid_options,
                             "header name duplicates the name of the source or another header"}
                    .with_detail(name);
            names.push_back(name);
            texts.emplace_back(detail::strip_byte_order_mark(text));
        }
        // A header in `options` overrides the built-in header with the same name.
        for (const auto& [name, text] : device_headers) {
            if (std::ranges::find(names, name) != names.end()) continue;
            names.emplace_back(name);
            texts.emplace_back(text);
        }
        CUSTODY_TRY_ASSIGN(const auto c_names, to_c_strings(names, "name or headers"));
        CUSTODY_TRY_ASSIGN(const auto c_texts, to_c_strings(texts, "source or headers"));
        return check_status(nvrtc_.create_program(&handle_, c_texts[0], c_names[0],
                                                  static_cast<int>(names.size() - 1), c_texts.data() + 1,
                                                  c_names.data() + 1));
    }

    /// Reads one output of the program through its pair of NVRTC size and data functions.
    result<std::string> read_output(nvrtcResult (*get_size)(nvrtcProgram, std::size_t*),
                                    nvrtcResult (*get_data)(nvrtcProgram, char*)) const {
        std::size_t size = 0;
        CUSTODY_TRY(check_status(get_size(handle_, &size)));
        std::string bytes(size, '\0');
        if (size != 0) CUSTODY_TRY(check_status(get_data(handle_, bytes.data())));
        return bytes;
    }

    const nvrtc_table& nvrtc_;
    nvrtcProgram handle_ = nullptr;
};

const char* find_missing_nvrtc_function(const nvrtc_table& table) noexcept {
#define CUSTODY_FIND_MISSING(name, symbol) \
    if (table.name == nullptr) return #symbol;
    CUSTODY_NVRTC_CALLS(CUSTODY_FIND_MISSING)
#undef CUSTODY_FIND_MISSING
    return nullptr;
}

result<void> validate_nvrtc_table(const nvrtc_table& table) {
    const char* const missing_function = find_missing_nvrtc_function(table);
    if (missing_function == nullptr) return success();
    return error{errc::compiler_not_found, "a required NVRTC function is missing"}.with_detail(
        missing_function);
}

}  // namespace

compiler::compiler(const nvrtc_table& table) : table_(std::make_shared<const nvrtc_table>(table)) {}

result<compiler> compiler::load(call_site site) noexcept {
    // Try the major version of the CUDA headers first, because it is the most likely to match the driver.
    constexpr bool is_built_with_cuda_13 = CUDA_VERSION >= 13000;
    auto preferred = load_from(is_built_with_cuda_13 ? "libnvrtc.so.13" : "libnvrtc.so.12", site);
    if (preferred) return preferred;
    auto fallback = load_from(is_built_with_cuda_13 ? "libnvrtc.so.12" : "libnvrtc.so.13", site);
    return fallback ? fallback : preferred;
}

result<compiler> compiler::load_from(const char* library, call_site site) noexcept {
    return detail::run_api_call(site, [&]() -> result<compiler> {
        CUSTODY_TRY_ASSIGN(void* const library_handle,
                           detail::open_library(library, errc::compiler_not_found));
        nvrtc_table table;
#define CUSTODY_RESOLVE(name, symbol) \
    table.name = detail::find_symbol<decltype(table.name)>(library_handle, #symbol);
        CUSTODY_NVRTC_CALLS(CUSTODY_RESOLVE)
#undef CUSTODY_RESOLVE
        CUSTODY_TRY(validate_nvrtc_table(table));
        return compiler{table};
    });
}

result<version> compiler::version(call_site site) const noexcept {
    return detail::run_api_call(site, [&]() -> result<custody::version> {
        CUSTODY_TRY(validate_nvrtc_table(*table_));
        custody::version nvrtc_version;
        if (const nvrtcResult status = table_->version(&nvrtc_version.major, &nvrtc_version.minor);
            status != NVRTC_SUCCESS)
            return error{errc::compile_failed, static_string::unsafe_from(table_->get_error_string(status))};
        return nvrtc_version;
    });
}

result<image> compiler::compile(std::string_view source, const compile_options& options,
                                call_site site) const noexcept {
    return detail::run_api_call(site, [&]() -> result<image> {
        CUSTODY_TRY(validate_nvrtc_table(*table_));
        if (options.output == compile_output::cubin && !options.target)
            return error{errc::invalid_options,
                         "compile_output::cubin requires compile_options::target to be set"};
        CUSTODY_TRY_ASSIGN(auto compiled_state, nvrtc_program{*table_}.compile(source, options));
        if (options.output == compile_output::ptx) {
            compiled_state->recompile_to_cubin = [self = *this, text = std::string{source},
                                                  options](architecture device_architecture) {
                compile_options cubin_options = options;
                cubin_options.output = compile_output::cubin;
                // Keep an architecture-specific or family target, such as sm_90a. Replace a portable target
                // with the device's architecture.
                if (!cubin_options.target ||
                    cubin_options.target->features == architecture::feature_set::portable)
                    cubin_options.target = device_architecture;
                return self.compile(text, cubin_options);
            };
        }
        return detail::to_image(std::move(compiled_state));
    });
}

result<image> compile(std::string_view source, const compile_options& options, call_site site) noexcept {
    CUSTODY_TRY_ASSIGN(const compiler system_compiler, compiler::load(site));
    return system_compiler.compile(source, options, site);
}

}  // namespace custody
