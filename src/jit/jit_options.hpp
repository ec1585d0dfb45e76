#pragma once

#include <custody/driver.hpp>
#include <custody/link_options.hpp>

#include <vector>

namespace custody::detail {

/// The driver operation that receives a set of options: loading a module, creating a link, or adding an input
/// to a link.
enum class jit_operation : std::uint8_t { load, link, link_input };

/// The conditions that determine which `link_options` are valid.
struct jit_environment {
    jit_operation operation = jit_operation::load;
    /// False for an image that contains only machine code, on which compiler options have no effect.
    bool has_ptx = true;
    version driver_version;
    architecture device_architecture;
};

/// `link_options` encoded as the driver's parallel key and value arrays, with the log buffers that they point
/// to. The driver writes to the values and the logs until the load returns or the link is destroyed, so an
/// object is immovable and is used for only one load or link.
class jit_options {
public:
    /// Validates `options` with `validate_link_options`, and encodes them. Makes no driver call.
    static result<std::unique_ptr<jit_options>> marshal(const link_options& options,
                                                        const jit_environment& environment);

    jit_options(const jit_options&) = delete;
    jit_options& operator=(const jit_options&) = delete;
    ~jit_options() = default;

    unsigned size() const noexcept { return static_cast<unsigned>(keys_.size()); }
    CUjit_option* get_keys() noexcept { return keys_.data(); }
    void** get_values() noexcept { return values_.data(); }

    /// Decodes the outputs that the driver has written so far. Relies neither on the log sizes that the
    /// driver writes back nor on a NUL terminator.
    link_report read_report() const;

private:
    jit_options(const link_options& options, jit_operation operation);

    void add_option(CUjit_option key, std::uintptr_t value);
    void add_log_buffer(CUjit_option buffer_key, CUjit_option size_key, std::vector<char>& buffer,
                        std::size_t size_bytes);
    /// Returns the value that the driver wrote back for `key`, or `std::nullopt` if `key` was not passed.
    std::optional<std::uint32_t> read_output(CUjit_option key) const noexcept;

    std::vector<CUjit_option> keys_;
    std::vector<void*> values_;
    std::vector<char> info_log_;
    std::vector<char> error_log_;
};

/// Fails with `errc::invalid_options`, naming the field, if the driver would reject, ignore or crash on
/// `options` in `environment`.
result<void> validate_link_options(const link_options& options, const jit_environment& environment);

/// Fails with `errc::invalid_options` if `input_options` conflict with the `linker_options` of the link that
/// receives the input. Each set must already be valid by itself.
result<void> validate_combined_options(const link_options& linker_options, const link_options& input_options);

}  // namespace custody::detail
