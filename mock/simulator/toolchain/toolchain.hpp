#pragma once

#include "ptx/parser/program.hpp"
#include "simulator/toolchain/jit_request.hpp"

#include <custody/driver.hpp>

#include <set>

namespace custody::mock {

/// Parsed PTX, or the declarations of a cubin, with the options that it was compiled under.
struct compiled_unit {
    std::shared_ptr<const ptx::translation_unit> code;
    code_limits limits;
};

/// The contents of a module image.
struct loaded_code {
    std::vector<compiled_unit> units;
    /// The kernels that a link omitted because its options did not list them as referenced.
    std::set<std::string, std::less<>> omitted_kernels{};
};

/// Models the driver's JIT compiler and linker for one module load or link. It fails the call and writes the
/// logs as the real driver does.
class toolchain {
public:
    /// @param device_architecture The architecture of the context's device, such as 90 for sm_90.
    toolchain(jit_request& request, version driver_version, unsigned device_architecture) noexcept
        : request_(request), driver_version_(driver_version), device_architecture_(device_architecture) {}

    /// Returns the bytes of the image at `start`. The size comes from its header, or for PTX from its NUL.
    static std::string_view get_image_bytes(const void* start);

    /// Compiles or reads a module image: PTX, a cubin, a fatbin, or the result of `write_linked_image`.
    loaded_code load_image(std::string_view image);
    /// Compiles or reads one input of a link. `input_options` take precedence over the options of the link.
    std::vector<compiled_unit> read_link_input(CUjitInputType type, std::string_view bytes,
                                               const jit_request& input_options);
    /// Returns a valid ELF file that embeds `units` where a real cubin would contain machine code.
    std::string write_linked_image(const std::vector<compiled_unit>& units,
                                   const ptx::program& linked_program) const;

    /// Appends `error_line` to the error log unless it is empty, writes the outputs, and fails the call.
    [[noreturn]] void fail_call(CUresult status, const std::string& error_line);

private:
    enum class cubin_requirement : std::uint8_t { any, relocatable };

    unsigned get_target_architecture() const noexcept {
        return request_.target_architecture ? *request_.target_architecture & 0xffff : device_architecture_;
    }
    compiled_unit compile_ptx(std::string source, const jit_request& input_options);
    compiled_unit load_cubin(std::string bytes, cubin_requirement requirement);
    compiled_unit load_fatbin(std::string_view fatbin, const jit_request& input_options,
                              cubin_requirement requirement);

    jit_request& request_;
    version driver_version_;
    unsigned device_architecture_;
};

}  // namespace custody::mock
