#pragma once

#include "fixtures.hpp"

namespace probe {

struct jit_option {
    template <class T>
    jit_option(CUjit_option key, T* pointer)
        : key(key), value(const_cast<std::remove_const_t<T>*>(pointer)) {}
    jit_option(CUjit_option key, std::int64_t number) : key(key), value(reinterpret_cast<void*>(number)) {}
    CUjit_option key;
    void* value;
};

/// The parallel arrays of option keys and option values that the driver takes.
struct option_list {
    option_list(std::initializer_list<jit_option> options = {}) {
        for (const jit_option& option : options) {
            keys.push_back(option.key);
            values.push_back(option.value);
        }
    }
    unsigned count() const { return static_cast<unsigned>(keys.size()); }
    std::uint64_t get_value(std::size_t index) const {
        return reinterpret_cast<std::uint64_t>(values[index]);
    }
    std::vector<CUjit_option> keys;
    std::vector<void*> values;
};

/// A log buffer filled with a sentinel, so that every byte that the driver writes is detectable.
struct log_buffer {
    static constexpr char sentinel = '\x7f';
    static constexpr std::int64_t capacity = 4096;
    char* data() { return bytes.data(); }
    std::size_t get_written_size() const { return bytes.find_last_not_of(sentinel) + 1; }
    std::string get_message() const {
        return bytes.substr(0, std::min(get_written_size(), bytes.find('\0')));
    }
    std::string describe_state() const {
        return !get_written_size() ? "untouched" : get_message().empty() ? "empty" : "text";
    }
    /// Describes exactly which bytes were written. Use it only for messages that contain no timings.
    std::string describe_extent() const {
        const std::size_t nul = bytes.find('\0');
        return "touched:" + format_value(get_written_size()) +
               "/nul:" + (nul == std::string::npos ? "none" : format_value(nul));
    }
    /// Describes `slot`, a size that the driver wrote back, relative to the message length.
    std::string describe_size(std::uint64_t slot) const {
        const std::size_t length = get_message().size();
        return length && slot == length       ? "strlen"
               : length && slot == length + 1 ? "strlen+1"
                                              : format_value(slot);
    }
    option_list as_error_log(std::int64_t size = capacity) {
        return {{CU_JIT_ERROR_LOG_BUFFER, data()}, {CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, size}};
    }
    option_list as_info_log(std::int64_t verbose, std::int64_t size = capacity) {
        return {{CU_JIT_INFO_LOG_BUFFER, data()},
                {CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, size},
                {CU_JIT_LOG_VERBOSE, verbose}};
    }
    std::string bytes = std::string(capacity, sentinel);
};

inline CUresult load_with_options(option_list& options, const std::string& image,
                                  CUmodule* module = get_scratch_output<CUmodule>()) {
    return cuModuleLoadDataEx(module, image.c_str(), options.count(), options.keys.data(),
                              options.values.data());
}

inline CUresult load_with_options(option_list&& options, const std::string& image) {
    return load_with_options(options, image);
}

inline std::string describe_heavy_kernel(CUmodule module) {
    CUfunction heavy;
    if (const CUresult status = cuModuleGetFunction(&heavy, module, "heavy"))
        return "get_function:" + format_value(status);
    return "regs:" + format_value(get_function_attribute(heavy, CU_FUNC_ATTRIBUTE_NUM_REGS)) +
           "/threads:" + format_value(get_function_attribute(heavy, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
}

/// Loads the heavy kernel, and returns the error, or the kernel's register count and block size limit.
inline std::string compile_and_describe(option_list options, const std::string& image = make_heavy_ptx()) {
    CUmodule module;
    const CUresult result = load_with_options(options, image, &module);
    return result == CUDA_SUCCESS ? describe_heavy_kernel(module) : format_value(result);
}

inline CUlinkState create_link(option_list& options) {
    CUlinkState link;
    REQUIRE_SUCCESS(cuLinkCreate(options.count(), options.keys.data(), options.values.data(), &link));
    return link;
}

inline CUlinkState create_link() { return create_link(*new option_list); }

inline CUresult add_ptx(CUlinkState link, std::string source, option_list options = {}) {
    return cuLinkAddData(link, CU_JIT_INPUT_PTX, source.data(), source.size() + 1, "input", options.count(),
                         options.keys.data(), options.values.data());
}

inline CUresult complete_link(CUlinkState link, std::string* cubin = nullptr) {
    void* image;
    std::size_t size;
    const CUresult result = cuLinkComplete(link, &image, &size);
    if (result == CUDA_SUCCESS && cubin) cubin->assign(static_cast<char*>(image), size);
    return result;
}

/// Links and loads the heavy kernel, and returns the first step that fails, or the kernel's resources.
inline std::string link_and_describe(option_list options, option_list input_options = {},
                                     std::string* cubin_output = nullptr) {
    CUlinkState link;
    CUmodule module;
    std::string cubin;
    if (const CUresult status =
            cuLinkCreate(options.count(), options.keys.data(), options.values.data(), &link))
        return "create:" + format_value(status);
    if (const CUresult status = add_ptx(link, make_heavy_ptx(), input_options))
        return "add:" + format_value(status);
    if (const CUresult status = complete_link(link, &cubin)) return "complete:" + format_value(status);
    REQUIRE_SUCCESS(cuLinkDestroy(link));
    if (cubin_output) *cubin_output = cubin;
    if (const CUresult status = cuModuleLoadData(&module, cubin.data()))
        return "load:" + format_value(status);
    return describe_heavy_kernel(module);
}

/// Tries each value of one option with cuModuleLoadDataEx and with cuLinkCreate. "/differs" marks a linked
/// image that differs from the image produced without options.
inline void observe_option_values(CUjit_option key, std::initializer_list<std::int64_t> values,
                                  const std::string& prefix = "") {
    std::string default_cubin;
    link_and_describe({}, {}, &default_cubin);
    for (const std::int64_t value : values) {
        OBSERVE(prefix + "load(" + format_value(value) + ")", compile_and_describe({{key, value}}));
        std::string cubin = default_cubin;
        OBSERVE(prefix + "link(" + format_value(value) + ")", link_and_describe({{key, value}}, {}, &cubin));
        if (cubin != default_cubin) append_output("/differs");
    }
}

/// Links with an option value array that becomes inaccessible just before `step` ("add" or "complete").
inline void observe_inaccessible_values(option_list options, const std::string& step) {
    bind_primary_context();
    const guarded_buffer values(options.values);
    CUlinkState link;
    REQUIRE_SUCCESS(cuLinkCreate(options.count(), options.keys.data(), values.data<void*>(), &link));
    if (step == "add") values.make_inaccessible();
    OBSERVE("add", add_ptx(link, kernels_ptx));
    if (step == "complete") values.make_inaccessible();
    OBSERVE("complete", complete_link(link));
    values.make_inaccessible();
    OBSERVE("destroy", cuLinkDestroy(link));
}

inline constexpr std::int64_t slot_pattern = 0x7777777777777777;

/// Describes a CU_JIT_WALL_TIME option value that was initialized to `slot_pattern`.
inline std::string describe_wall_time(std::uint64_t slot) {
    if (slot == slot_pattern) return "untouched";
    float milliseconds;
    std::memcpy(&milliseconds, &slot, sizeof milliseconds);
    const std::string low = milliseconds == 0                             ? "zero"
                            : milliseconds > 1e-4f && milliseconds < 2e4f ? "float_ms"
                                                                          : "other";
    return "low:" + low + "/high:" +
           (slot >> 32 == 0                    ? "zero"
            : slot >> 32 == slot_pattern >> 32 ? "kept"
                                               : "other");
}

}  // namespace probe
