#include <custody/error.hpp>

#include <ostream>

namespace custody {
namespace {

const char* get_kind_description(errc kind) noexcept {
    switch (kind) {
        case errc::driver_failure: return "CUDA call failed";
        case errc::driver_not_found: return "NVIDIA driver not found";
        case errc::stub_driver: return "loaded the CUDA Toolkit's stub library instead of a driver";
        case errc::driver_too_old: return "NVIDIA driver is too old";
        case errc::compiler_not_found: return "NVRTC not found";
        case errc::no_device: return "CUDA device not found";
        case errc::unsupported: return "operation not supported";
        case errc::not_permitted: return "CUDA call not permitted";
        case errc::device_fault: return "device fault (CUDA is unusable until the process exits)";
        case errc::context_lost: return "context was reset or destroyed by another library";
        case errc::context_mismatch: return "context mismatch";
        case errc::closed: return "object is closed or moved from";
        case errc::busy: return "resource busy";
        case errc::timed_out: return "operation timed out";
        case errc::out_of_memory: return "out of device or pinned memory";
        case errc::out_of_host_memory: return "out of host memory";
        case errc::size_overflow: return "size overflow";
        case errc::size_mismatch: return "size mismatch";
        case errc::out_of_range: return "out of range";
        case errc::overlap: return "source and destination overlap";
        case errc::invalid_argument: return "invalid argument";
        case errc::invalid_launch: return "invalid launch";
        case errc::invalid_image: return "invalid image";
        case errc::invalid_options: return "invalid options";
        case errc::not_found: return "not found";
        case errc::signature_mismatch: return "kernel signature mismatch";
        case errc::compile_failed: return "compilation failed";
        case errc::link_failed: return "link failed";
        case errc::library_failure: return "external library call failed";
        case errc::exception_thrown: return "exception thrown in a callback or unsafe_scope";
        case errc::file_error: return "cannot read file";
    }
    return "unknown error";
}

/// Returns true if cuda.h documents that the process must be restarted after `status`.
bool is_sticky_status(CUresult status) noexcept {
    // The CUDA 12.4 headers do not define these two statuses.
    constexpr int contained_status = 226;
    constexpr int tensor_memory_leak_status = 721;
    switch (static_cast<int>(status)) {
        case CUDA_ERROR_ILLEGAL_ADDRESS:
        case CUDA_ERROR_LAUNCH_TIMEOUT:
        case CUDA_ERROR_ASSERT:
        case CUDA_ERROR_HARDWARE_STACK_ERROR:
        case CUDA_ERROR_ILLEGAL_INSTRUCTION:
        case CUDA_ERROR_MISALIGNED_ADDRESS:
        case CUDA_ERROR_INVALID_ADDRESS_SPACE:
        case CUDA_ERROR_INVALID_PC:
        case CUDA_ERROR_LAUNCH_FAILED:
        case CUDA_ERROR_MPS_CLIENT_TERMINATED:
        case CUDA_ERROR_EXTERNAL_DEVICE:
        case contained_status:
        case tensor_memory_leak_status: return true;
        default: return false;
    }
}

/// Maps a driver status to the error kind that a caller can act on.
errc classify_status(CUresult status) noexcept {
    if (is_sticky_status(status)) return errc::device_fault;
    switch (status) {
        case CUDA_ERROR_OUT_OF_MEMORY: return errc::out_of_memory;
        case CUDA_ERROR_STUB_LIBRARY: return errc::stub_driver;
        case CUDA_ERROR_NO_DEVICE:
        case CUDA_ERROR_INVALID_DEVICE: return errc::no_device;
        case CUDA_ERROR_NOT_SUPPORTED:
        case CUDA_ERROR_UNSUPPORTED_LIMIT: return errc::unsupported;
        case CUDA_ERROR_NOT_PERMITTED:
        case CUDA_ERROR_DEINITIALIZED: return errc::not_permitted;
        case CUDA_ERROR_CONTEXT_IS_DESTROYED: return errc::context_lost;
        case CUDA_ERROR_INVALID_IMAGE:
        case CUDA_ERROR_NO_BINARY_FOR_GPU: return errc::invalid_image;
        case CUDA_ERROR_INVALID_PTX:
        case CUDA_ERROR_UNSUPPORTED_PTX_VERSION: return errc::compile_failed;
        case CUDA_ERROR_INVALID_SOURCE: return errc::link_failed;
        case CUDA_ERROR_NOT_FOUND: return errc::not_found;
        case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
        case CUDA_ERROR_INVALID_CLUSTER_SIZE:
        case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES: return errc::invalid_launch;
        default: return errc::driver_failure;
    }
}

class errc_category final : public std::error_category {
public:
    const char* name() const noexcept override { return "custody"; }
    std::string message(int value) const override { return get_kind_description(static_cast<errc>(value)); }
};

}  // namespace

std::error_code make_error_code(errc kind) noexcept {
    static constinit errc_category instance;
    return {static_cast<int>(kind), instance};
}

error error::from_status(CUresult status, static_string function_name) noexcept {
    error failure{classify_status(status)};
    failure.status_ = status;
    failure.call_ = function_name.c_str();
    return failure;
}

error error::with_kind(errc kind, static_string reason) const noexcept {
    error modified = *this;
    modified.kind_ = kind;
    modified.reason_ = reason.c_str();
    return modified;
}

error error::with_detail(std::string text) const {
    error modified = *this;
    modified.detail_ = std::make_shared<const std::string>(std::move(text));
    return modified;
}

error error::as_partly_queued() const noexcept {
    error modified = *this;
    modified.partly_queued_ = true;
    return modified;
}

std::string error::format_reason() const {
    std::string text = reason_;
    std::size_t position = 0;
    for (unsigned i = 0; i < number_count_ && (position = text.find("{}", position)) != std::string::npos;
         ++i) {
        const bool is_signed = (signed_numbers_ >> i & 1U) != 0;
        text.replace(
            position, 2,
            is_signed ? std::to_string(static_cast<std::int64_t>(numbers_[i])) : std::to_string(numbers_[i]));
    }
    return text;
}

std::string error::message() const {
    std::string text = get_kind_description(kind_);
    if (*reason_ != '\0') text.append(": ").append(format_reason());
    // A multi-line detail is a compiler or linker log, which is printed after the one-line summary.
    const bool is_detail_multiline = detail().find('\n') != std::string_view::npos;
    if (!is_detail_multiline && !detail().empty()) text.append(": ").append(detail());
    if (status_ != CUDA_SUCCESS) {
        text.append(" (").append(*call_ != '\0' ? call_ : "the driver").append(" returned ");
        text.append(get_status_name(status_)).append(")");
    }
    if (line_ != 0) text.append(" at ").append(file_).append(":").append(std::to_string(line_));
    if (partly_queued_) text.append("; the operation was partly queued");
    if (is_detail_multiline) text.append("\n").append(detail());
    return text;
}

std::ostream& operator<<(std::ostream& out, const error& failure) { return out << failure.message(); }
std::ostream& operator<<(std::ostream& out, errc kind) { return out << get_kind_description(kind); }

}  // namespace custody
