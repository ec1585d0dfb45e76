#include "simulator/toolchain/cubin.hpp"

#include "simulator/toolchain/elf_image.hpp"

namespace custody::mock {
namespace {

/// The bit of a symbol's `st_other` that marks a kernel.
constexpr unsigned char kernel_symbol_flag = 0x10;
/// The symbol type of a variable in relocatable code.
constexpr unsigned char relocatable_object_type = STT_LOPROC;

/// A kernel's .nv.info section is a sequence of these records. A record whose format is `sized_format` is
/// followed by a payload of `value` bytes.
struct info_record {
    static constexpr std::uint8_t sized_format = 4;
    enum attribute_kind : std::uint8_t {
        max_threads = 0x05,
        required_threads = 0x10,
        parameter = 0x17,
        large_parameter = 0x45
    };

    std::uint8_t format;
    std::uint8_t attribute;
    std::uint16_t value;
};

/// The payload of a `parameter` or `large_parameter` record.
struct parameter_record {
    std::uint32_t unused;
    std::uint16_t ordinal;
    std::uint16_t offset;
    std::uint32_t flags;
};

void read_kernel_info(std::string_view info, ptx::function& kernel) {
    while (!info.empty()) {
        const auto record = read_record<info_record>(info, 0);
        const auto payload =
            slice_bytes(info, sizeof record, record.format == info_record::sized_format ? record.value : 0);
        info.remove_prefix(sizeof record + payload.size());
        if (record.attribute == info_record::max_threads)
            kernel.max_threads = read_record<ptx::extent>(payload, 0);
        if (record.attribute == info_record::required_threads)
            kernel.required_threads = read_record<ptx::extent>(payload, 0);
        if (record.attribute != info_record::parameter && record.attribute != info_record::large_parameter)
            continue;

        const auto parameter = read_record<parameter_record>(payload, 0);
        kernel.variables.resize(std::max<std::size_t>(kernel.variables.size(), parameter.ordinal + 1U));
        ptx::variable& variable = kernel.variables[parameter.ordinal];
        variable.space = ptx::state_space::param;
        variable.offset = parameter.offset;
        variable.size =
            record.attribute == info_record::parameter ? parameter.flags >> 18 : parameter.flags & 0xffff;
    }
    for (std::uint32_t i = 0; i < kernel.variables.size(); ++i)
        kernel.parameters.push_back({.kind = ptx::operand_kind::variable, .index = i});
}

ptx::linkage get_symbol_linkage(const Elf64_Sym& symbol) noexcept {
    if (symbol.st_shndx == SHN_UNDEF) return ptx::linkage::external;
    const int binding = ELF64_ST_BIND(symbol.st_info);
    return binding == STB_LOCAL  ? ptx::linkage::internal
           : binding == STB_WEAK ? ptx::linkage::weak
                                 : ptx::linkage::visible;
}

ptx::function read_function(const elf_image& file, const elf_image::symbol& symbol) {
    ptx::function function;
    function.name = symbol.name;
    function.visibility = get_symbol_linkage(symbol.entry);
    function.is_machine_code = true;
    function.is_defined = symbol.entry.st_shndx != SHN_UNDEF;
    function.is_kernel = (symbol.entry.st_other & kernel_symbol_flag) != 0;
    // An undefined function is in the symbol table only if the code calls it.
    if (!function.is_defined) function.references.push_back(symbol.name);
    if (!function.is_kernel) return function;
    const std::string info_section_name = ".nv.info." + std::string{symbol.name};
    for (const auto& section : file.get_sections()) {
        if (section.name == info_section_name) read_kernel_info(file.get_contents(section), function);
    }
    return function;
}

std::optional<ptx::variable> read_variable(const elf_image& file, const elf_image::symbol& symbol) {
    if (symbol.entry.st_shndx >= file.get_sections().size()) return std::nullopt;
    const auto& section = file.get_sections()[symbol.entry.st_shndx];
    const bool is_constant = section.name == ".nv.constant3";
    if (!is_constant && !section.name.starts_with(".nv.global")) return std::nullopt;
    ptx::variable variable;
    variable.name = symbol.name;
    variable.space = is_constant ? ptx::state_space::constant : ptx::state_space::global;
    variable.visibility = get_symbol_linkage(symbol.entry);
    variable.size = symbol.entry.st_size;
    if (section.name != ".nv.global")
        variable.initial_bytes = slice_bytes(file.get_contents(section), symbol.entry.st_value, variable.size);
    return variable;
}

}  // namespace

ptx::translation_unit read_cubin(std::string bytes) {
    ptx::translation_unit declarations;
    declarations.text = std::make_unique<const std::string>(std::move(bytes));
    const elf_image file{*declarations.text};
    declarations.architecture = file.get_architecture();
    for (const auto& symbol : file.read_symbols()) {
        const int type = ELF64_ST_TYPE(symbol.entry.st_info);
        if (type == STT_FUNC) declarations.functions.push_back(read_function(file, symbol));
        if (type != STT_OBJECT && type != relocatable_object_type) continue;
        if (auto variable = read_variable(file, symbol))
            declarations.variables.push_back(std::move(*variable));
    }
    return declarations;
}

}  // namespace custody::mock
