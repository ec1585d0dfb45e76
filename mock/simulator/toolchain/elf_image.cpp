#include "simulator/toolchain/elf_image.hpp"

#include "common/saturating_math.hpp"

#include <algorithm>

namespace custody::mock {
namespace {

/// From this version of the CUDA ABI on, the architecture is in the second byte of `e_flags`, not the first.
constexpr unsigned char shifted_flags_abi_version = 8;

}  // namespace

std::size_t elf_image::read_declared_size(const char* start) {
    const auto header = read_record<Elf64_Ehdr>({start, sizeof(Elf64_Ehdr)}, 0);
    return std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                    header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
}

elf_image::elf_image(std::string_view bytes) : bytes_(bytes), header_(read_record<Elf64_Ehdr>(bytes, 0)) {
    require(has_magic(bytes), CUDA_ERROR_INVALID_IMAGE);
    for (std::size_t i = 0; i < header_.e_shnum; ++i)
        sections_.push_back({{}, read_record<Elf64_Shdr>(bytes, header_.e_shoff + i * sizeof(Elf64_Shdr))});
    require(!sections_.empty(), CUDA_ERROR_INVALID_IMAGE);
    for (section& entry : sections_) entry.name = read_string(header_.e_shstrndx, entry.header.sh_name);
}

std::string_view elf_image::read_string(std::size_t string_table_index, std::size_t offset) const {
    require(string_table_index < sections_.size() && offset < sections_[string_table_index].header.sh_size,
            CUDA_ERROR_INVALID_IMAGE);
    const std::string_view remaining = get_contents(sections_[string_table_index]).substr(offset);
    return remaining.substr(0, remaining.find('\0'));
}

std::vector<elf_image::symbol> elf_image::read_symbols() const {
    std::vector<symbol> symbols;
    for (const section& table : sections_) {
        if (table.header.sh_type != SHT_SYMTAB) continue;
        for (std::size_t offset = 0; offset < table.header.sh_size; offset += sizeof(Elf64_Sym)) {
            const auto entry = read_record<Elf64_Sym>(get_contents(table), offset);
            symbols.push_back({read_string(table.header.sh_link, entry.st_name), entry});
        }
    }
    return symbols;
}

unsigned elf_image::get_architecture() const noexcept {
    return header_.e_flags >> (header_.e_ident[EI_ABIVERSION] >= shifted_flags_abi_version ? 8 : 0) & 0xff;
}

elf_writer::elf_writer()
    : file_(sizeof(Elf64_Ehdr), '\0'),
      string_table_(1, '\0'),
      symbol_table_(sizeof(Elf64_Sym), '\0'),
      section_headers_(1) {}

Elf64_Word elf_writer::add_string(std::string_view name) {
    const auto offset = static_cast<Elf64_Word>(string_table_.size());
    string_table_.append(name).push_back('\0');
    return offset;
}

std::uint16_t elf_writer::add_section(std::string_view name, Elf64_Word type, std::string_view contents) {
    Elf64_Shdr& header = section_headers_.emplace_back();
    header.sh_name = add_string(name);
    header.sh_type = type;
    header.sh_offset = file_.size();
    header.sh_size = contents.size();
    header.sh_addralign = 8;
    file_.append(contents).resize(round_up(header.sh_offset + header.sh_size, 8));
    return static_cast<std::uint16_t>(section_headers_.size() - 1);
}

void elf_writer::add_variable(std::string_view name, std::uint16_t section_index, std::uint64_t size) {
    symbol_table_.append(get_record_bytes(
        Elf64_Sym{add_string(name), ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT), 0, section_index, 0, size}));
}

std::string elf_writer::finish_file(unsigned architecture) {
    const std::uint16_t symbol_table_index = add_section(".symtab", SHT_SYMTAB, symbol_table_);
    const std::uint16_t string_table_index =
        add_section(".strtab", SHT_STRTAB, string_table_ + ".strtab" + '\0');
    section_headers_[symbol_table_index].sh_link = string_table_index;
    section_headers_[symbol_table_index].sh_info = 1;
    section_headers_[symbol_table_index].sh_entsize = sizeof(Elf64_Sym);

    Elf64_Ehdr header{};
    std::memcpy(header.e_ident, ELFMAG, SELFMAG);
    header.e_ident[EI_CLASS] = ELFCLASS64;
    header.e_ident[EI_DATA] = ELFDATA2LSB;
    header.e_ident[EI_VERSION] = EV_CURRENT;
    header.e_version = EV_CURRENT;
    header.e_ident[EI_ABIVERSION] = shifted_flags_abi_version;
    header.e_type = ET_EXEC;
    header.e_machine = EM_CUDA;
    header.e_flags = architecture << 8;
    header.e_ehsize = sizeof header;
    header.e_shoff = file_.size();
    header.e_shentsize = sizeof(Elf64_Shdr);
    header.e_shnum = static_cast<Elf64_Half>(section_headers_.size());
    header.e_shstrndx = string_table_index;
    for (const Elf64_Shdr& section_header : section_headers_) file_.append(get_record_bytes(section_header));
    return file_.replace(0, sizeof header, get_record_bytes(header));
}

}  // namespace custody::mock
