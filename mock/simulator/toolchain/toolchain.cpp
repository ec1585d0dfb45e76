#include "simulator/toolchain/toolchain.hpp"

#include "ptx/parser/parser.hpp"
#include "simulator/toolchain/cubin.hpp"
#include "simulator/toolchain/elf_image.hpp"
#include "simulator/toolchain/fatbin.hpp"

#include <algorithm>

namespace custody::mock {
namespace {

/// The section of a linked image that embeds one unit: a `code_limits`, followed by PTX or a cubin.
constexpr std::string_view embedded_unit_section = ".custody.unit";
/// The section of a linked image that names a kernel which an embedded unit defines but the link omitted.
constexpr std::string_view omitted_kernel_section = ".custody.dropped";

/// Returns the newest PTX version that a driver accepts, such as 85 for 8.5.
unsigned get_max_ptx_version(version driver_version) noexcept {
    // CUDA 12.6 introduced no new PTX version, and there was no CUDA 12.7.
    const int minor = driver_version.major == 12 && driver_version.minor >= 6 ? driver_version.minor - 1
                                                                              : driver_version.minor;
    return static_cast<unsigned>((driver_version.major - 4) * 10 + minor);
}

bool is_released_ptx_version(unsigned ptx_version) noexcept { return ptx_version != 79 && ptx_version != 89; }

/// Returns the oldest PTX version that can target `architecture`.
unsigned get_min_ptx_version(unsigned architecture) noexcept {
    constexpr std::array<std::pair<unsigned, unsigned>, 7> min_versions{
        {{100, 86}, {89, 78}, {87, 74}, {86, 71}, {80, 70}, {75, 63}, {70, 60}}};
    for (const auto& [first_architecture, ptx_version] : min_versions) {
        if (architecture >= first_architecture) return ptx_version;
    }
    return 0;
}

bool is_binary_compatible(unsigned code_architecture, unsigned device_architecture) noexcept {
    return code_architecture / 10 == device_architecture / 10 && code_architecture <= device_architecture;
}

std::shared_ptr<const ptx::translation_unit> parse_ptx_or_cubin(std::string bytes) {
    return std::make_shared<const ptx::translation_unit>(elf_image::has_magic(bytes) ? read_cubin(std::move(bytes))
                                                                         : ptx::parse_translation_unit(std::move(bytes)));
}

}  // namespace

std::string_view toolchain::get_image_bytes(const void* start) {
    const auto* const bytes = static_cast<const char*>(start);
    const std::string_view magic{bytes, strnlen(bytes, 4)};
    if (elf_image::has_magic(magic)) return {bytes, elf_image::read_declared_size(bytes)};
    if (is_fatbin(magic)) return {bytes, read_fatbin_size(bytes)};
    return bytes;
}

void toolchain::fail_call(CUresult status, const std::string& error_line) {
    if (!error_line.empty()) request_.log_error(error_line);
    request_.write_outputs();
    throw driver_error{status};
}

compiled_unit toolchain::compile_ptx(std::string source, const jit_request& input_options) {
    const auto ptx_version = ptx::parse_isa_version(source);
    const unsigned target = get_target_architecture();
    request_.was_rejected = !ptx_version || target < 50;
    if (request_.was_rejected)
        fail_call(CUDA_ERROR_INVALID_IMAGE, "error   : Binary format is not recognized");

    if (*ptx_version > get_max_ptx_version(driver_version_) || !is_released_ptx_version(*ptx_version))
        fail_call(CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
                  concatenate("ptxas fatal   : Unsupported .version ", *ptx_version / 10, '.', *ptx_version % 10));
    if (const char* const diagnostic = request_.find_compiler_diagnostic(input_options))
        fail_call(CUDA_ERROR_INVALID_PTX, concatenate("ptxas fatal   : ", diagnostic));
    compiled_unit compiled{nullptr, request_.limits};
    for (const auto field : {&code_limits::max_registers, &code_limits::min_threads,
                             &code_limits::max_threads, &code_limits::override_directives}) {
        if (input_options.limits.*field != 0) compiled.limits.*field = input_options.limits.*field;
    }
    try {
        compiled.code = parse_ptx_or_cubin(std::move(source));
    } catch (const ptx::syntax_error& parse_failure) {
        fail_call(CUDA_ERROR_INVALID_PTX, concatenate("ptxas application ptx input, ", parse_failure.what(),
                                               "\nptxas fatal   : Ptx assembly aborted due to errors"));
    }
    const ptx::translation_unit& code = *compiled.code;
    if (code.version < get_min_ptx_version(code.architecture))
        fail_call(CUDA_ERROR_INVALID_PTX,
                  concatenate("ptxas fatal   : PTX .version ", *ptx_version / 10, '.', *ptx_version % 10,
                       " does not support .target sm_", code.architecture));
    if (code.architecture > target || (code.is_architecture_specific && code.architecture != target))
        fail_call(CUDA_ERROR_INVALID_PTX, concatenate("ptxas fatal   : PTX for sm_", code.architecture,
                                               " cannot be compiled for sm_", target));
    request_.log_info(
        concatenate("ptxas info    : Compiled ", code.functions.size(), " functions for 'sm_", target, "'"));
    return compiled;
}

compiled_unit toolchain::load_cubin(std::string bytes, cubin_requirement requirement) {
    const elf_image file{bytes};
    if (!is_binary_compatible(file.get_architecture(), get_target_architecture()) ||
        (requirement == cubin_requirement::relocatable && file.get_header().e_type != ET_REL))
        fail_call(CUDA_ERROR_NO_BINARY_FOR_GPU, "");
    return {parse_ptx_or_cubin(std::move(bytes)), {}};
}

// The real driver prefers machine code. The simulator prefers PTX, because it cannot run machine code.
compiled_unit toolchain::load_fatbin(std::string_view fatbin, const jit_request& input_options,
                                     cubin_requirement requirement) {
    const unsigned target = get_target_architecture();
    auto entries = read_fatbin_entries(fatbin);
    std::erase_if(entries, [&](const fatbin_entry& entry) {
        return entry.is_ptx ? entry.architecture > target : !is_binary_compatible(entry.architecture, target);
    });
    std::ranges::sort(entries, std::greater{}, [](const fatbin_entry& entry) {
        return std::pair{entry.is_ptx, entry.architecture};
    });
    const auto best_cubin = std::ranges::find(entries, false, &fatbin_entry::is_ptx);
    if (entries.empty()) fail_call(CUDA_ERROR_NO_BINARY_FOR_GPU, "");
    if (best_cubin == entries.end()) return compile_ptx(entries.front().extract_image(), input_options);

    compiled_unit machine_code = load_cubin(best_cubin->extract_image(), requirement);
    if (!entries.front().is_ptx) return machine_code;
    std::string source = entries.front().extract_image();
    if (ptx::parse_isa_version(source) > get_max_ptx_version(driver_version_)) return machine_code;
    return compile_ptx(std::move(source), input_options);
}

loaded_code toolchain::load_image(std::string_view image) {
    if (!elf_image::has_magic(image)) {
        const compiled_unit compiled = is_fatbin(image) ? load_fatbin(image, request_, cubin_requirement::any)
                                                        : compile_ptx(std::string{image}, request_);
        if (!is_binary_compatible(get_target_architecture(), device_architecture_))
            fail_call(CUDA_ERROR_INVALID_SOURCE, "");
        return {{compiled}};
    }
    const elf_image file{image};
    if (!is_binary_compatible(file.get_architecture(), device_architecture_) ||
        !is_binary_compatible(file.get_architecture(), get_target_architecture()))
        fail_call(CUDA_ERROR_NO_BINARY_FOR_GPU, "");
    loaded_code loaded;
    bool is_linked_by_simulator = false;
    for (const auto& section : file.get_sections()) {
        if (section.name.starts_with(omitted_kernel_section))
            loaded.omitted_kernels.emplace(file.get_contents(section));
        if (!section.name.starts_with(embedded_unit_section)) continue;
        is_linked_by_simulator = true;
        const std::string_view contents = file.get_contents(section);
        if (contents.empty()) continue;
        const auto limits = read_record<code_limits>(contents, 0);
        try {
            loaded.units.push_back({parse_ptx_or_cubin(std::string{contents.substr(sizeof limits)}), limits});
        } catch (const ptx::syntax_error&) {
            fail_call(CUDA_ERROR_INVALID_IMAGE, "");
        }
    }
    if (!is_linked_by_simulator)
        loaded.units.push_back(load_cubin(std::string{image}, cubin_requirement::any));
    return loaded;
}

std::vector<compiled_unit> toolchain::read_link_input(CUjitInputType type, std::string_view bytes,
                                                      const jit_request& input_options) {
    std::vector<compiled_unit> units;
    const auto add_object = [&](std::string_view object) {
        for (const std::string_view fatbin : find_fatbins_in_object(object))
            units.push_back(load_fatbin(fatbin, input_options, cubin_requirement::relocatable));
    };
    switch (type) {
        // For these two types the contents determine the format, and PTX is read up to its NUL regardless of
        // the size.
        case CU_JIT_INPUT_PTX:
        case CU_JIT_INPUT_FATBINARY:
            if (is_fatbin(bytes)) return {load_fatbin(bytes, input_options, cubin_requirement::relocatable)};
            if (!elf_image::has_magic(bytes)) return {compile_ptx(bytes.data(), input_options)};
            [[fallthrough]];
        case CU_JIT_INPUT_CUBIN: return {load_cubin(std::string{bytes}, cubin_requirement::relocatable)};
        case CU_JIT_INPUT_OBJECT:
            require(elf_image::has_magic(bytes), CUDA_ERROR_UNKNOWN);
            add_object(bytes);
            return units;
        case CU_JIT_INPUT_LIBRARY:
            std::ranges::for_each(find_objects_in_archive(bytes), add_object);
            return units;
        case CU_JIT_INPUT_NVVM: fail_call(CUDA_ERROR_JIT_COMPILER_NOT_FOUND, "");
        default: throw driver_error{CUDA_ERROR_INVALID_VALUE};
    }
}

std::string toolchain::write_linked_image(const std::vector<compiled_unit>& units,
                                          const ptx::program& linked_program) const {
    elf_writer file;
    if (units.empty()) file.add_section(embedded_unit_section, SHT_PROGBITS);
    for (const auto& [code, limits] : units)
        file.add_section(embedded_unit_section, SHT_PROGBITS,
                         std::string{get_record_bytes(limits)} + *code->text);
    for (const auto& kernel : linked_program.get_kernels()) {
        if (!request_.is_kernel_kept(kernel.node->name))
            file.add_section(omitted_kernel_section, SHT_PROGBITS, std::string{kernel.node->name});
    }
    const std::uint16_t global_section = file.add_section(".nv.global", SHT_NOBITS);
    const std::uint16_t constant_section = file.add_section(".nv.constant3", SHT_NOBITS);
    for (const auto& [defining_unit, variable] : linked_program.get_variables())
        file.add_variable(variable->name,
                          variable->space == ptx::state_space::constant ? constant_section : global_section,
                          variable->size);
    return file.finish_file(get_target_architecture());
}

}  // namespace custody::mock
