#include "image/elf.hpp"

#include "image/checked_bytes.hpp"

#include <elf.h>

#include <algorithm>

namespace custody::detail {
namespace {

/// Returns true if `section` has no contents in the file. In addition to the standard types, relocatable
/// cubins use processor-specific types for global, local, shared and reserved memory.
bool has_no_file_contents(const Elf64_Shdr& section) noexcept {
    constexpr std::array<Elf64_Word, 6> types{SHT_NULL,       SHT_NOBITS,      SHT_LOPROC + 7,
                                              SHT_LOPROC + 9, SHT_LOPROC + 10, SHT_LOPROC + 21};
    return std::ranges::find(types, section.sh_type) != types.end();
}

/// An ELF string table. The NUL terminator is checked once for the table rather than for each name, so that
/// overlapping names cannot make validation quadratic.
class string_table {
public:
    static result<string_table> from_section(const std::vector<elf_file::section>& sections,
                                             std::size_t index) {
        if (index >= sections.size() || !sections[index].bytes.ends_with('\0'))
            return error{errc::invalid_image, "ELF section {} is not a NUL-terminated string table", index};
        return string_table{sections[index].bytes};
    }

    /// Returns the name at `offset`, truncated to `max_name_length` characters.
    result<std::string_view> get_name(std::size_t offset) const {
        constexpr std::size_t max_name_length = 4096;
        CUSTODY_TRY(get_subrange(bytes_, offset, 1, "ELF name"));
        const std::string_view window = bytes_.substr(offset, max_name_length);
        return window.substr(0, window.find('\0'));
    }

private:
    explicit string_table(std::string_view bytes) noexcept : bytes_(bytes) {}
    std::string_view bytes_;
};

/// Copies the table of `entry_count` records at `offset` in `bytes`. `entry_size` is the record size that the
/// file declares, and `description` names the table in an error.
template <class Record>
result<std::vector<Record>> read_table(std::string_view bytes, std::uint64_t offset,
                                       std::uint64_t entry_count, std::size_t entry_size,
                                       const char* description) {
    // The driver computes the size of an image from its table offsets, including that of an empty table.
    CUSTODY_TRY(get_subrange(bytes, offset, 0, description));
    if (entry_count == 0) return std::vector<Record>{};
    if (entry_size != sizeof(Record))
        return error{errc::invalid_image, "table entry size is {} bytes, expected {}", entry_size,
                     sizeof(Record)}
            .with_detail(description);
    // Clamping the count prevents overflow, and an oversized table still fails the bounds check.
    CUSTODY_TRY_ASSIGN(
        const auto table_bytes,
        get_subrange(bytes, offset, std::min<std::uint64_t>(entry_count, bytes.size()) * sizeof(Record),
                     description));
    std::vector<Record> records(entry_count);
    std::memcpy(records.data(), table_bytes.data(), table_bytes.size());
    return records;
}

result<void> validate_segments(std::string_view bytes, const Elf64_Ehdr& header) {
    CUSTODY_TRY_ASSIGN(const auto segments, read_table<Elf64_Phdr>(bytes, header.e_phoff, header.e_phnum,
                                                                   header.e_phentsize, "ELF segment table"));
    for (const Elf64_Phdr& segment : segments)
        CUSTODY_TRY(get_subrange(bytes, segment.p_offset, segment.p_filesz, "ELF segment contents"));
    return success();
}

/// Validates the symbol table in `table_bytes`, and appends its variables to `file.symbols`.
result<void> read_symbols(elf_file& file, const Elf64_Shdr& table_header, std::string_view table_bytes) {
    CUSTODY_TRY_ASSIGN(const auto names, string_table::from_section(file.sections, table_header.sh_link));
    CUSTODY_TRY_ASSIGN(const auto symbols,
                       read_table<Elf64_Sym>(table_bytes, 0, table_bytes.size() / sizeof(Elf64_Sym),
                                             table_header.sh_entsize, "ELF symbol table"));
    for (const Elf64_Sym& symbol : symbols) {
        CUSTODY_TRY_ASSIGN(const auto name, names.get_name(symbol.st_name));
        if (symbol.st_shndx >= SHN_LORESERVE) continue;
        if (symbol.st_shndx >= file.sections.size())
            return error{errc::invalid_image,
                         "ELF symbol refers to section {} (st_shndx), which does not exist", symbol.st_shndx};
        constexpr unsigned relocatable_variable_type = STT_LOPROC;
        if (const unsigned type = ELF64_ST_TYPE(symbol.st_info);
            type == STT_OBJECT || type == relocatable_variable_type)
            file.symbols.push_back({name, file.sections[symbol.st_shndx].name});
    }
    return success();
}

}  // namespace

result<elf_file> elf_file::parse(std::string_view bytes) {
    CUSTODY_TRY_ASSIGN(const auto header, read_record<Elf64_Ehdr>(bytes, 0, "ELF header"));
    if (!has_magic(bytes) || header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
        return error{errc::invalid_image, "image is not a 64-bit little-endian ELF file"};
    CUSTODY_TRY(validate_segments(bytes, header));

    // A section count or string table index that does not fit in the ELF header is stored in the first
    // section header.
    CUSTODY_TRY_ASSIGN(const auto first_section,
                       read_record<Elf64_Shdr>(bytes, header.e_shoff, "ELF section table"));
    const std::uint64_t section_count = header.e_shnum == 0 ? first_section.sh_size : header.e_shnum;
    const std::size_t names_index =
        header.e_shstrndx == SHN_XINDEX ? first_section.sh_link : header.e_shstrndx;
    CUSTODY_TRY_ASSIGN(const auto section_headers,
                       read_table<Elf64_Shdr>(bytes, header.e_shoff, section_count, header.e_shentsize,
                                              "ELF section table"));
    elf_file file;
    file.is_device_code = header.e_machine == EM_CUDA;
    for (const Elf64_Shdr& section_header : section_headers) {
        if (section_header.sh_link >= section_headers.size())
            return error{errc::invalid_image,
                         "ELF section refers to section {} (sh_link), which does not exist",
                         section_header.sh_link};
        file.sections.emplace_back();
        if (has_no_file_contents(section_header)) continue;
        CUSTODY_TRY_ASSIGN(
            file.sections.back().bytes,
            get_subrange(bytes, section_header.sh_offset, section_header.sh_size, "ELF section contents"));
    }
    CUSTODY_TRY_ASSIGN(const auto names, string_table::from_section(file.sections, names_index));
    for (std::size_t i = 0; i < section_headers.size(); ++i) {
        CUSTODY_TRY_ASSIGN(file.sections[i].name, names.get_name(section_headers[i].sh_name));
    }
    const auto symbol_table =
        std::ranges::find(section_headers, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
    if (symbol_table != section_headers.end())
        CUSTODY_TRY(read_symbols(
            file, *symbol_table,
            file.sections[static_cast<std::size_t>(symbol_table - section_headers.begin())].bytes));
    return file;
}

}  // namespace custody::detail
