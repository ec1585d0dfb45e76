#pragma once

#include "simulator/toolchain/binary_record.hpp"

#include <elf.h>

#include <string>
#include <vector>

namespace custody::mock {

/// Reads an ELF file with no more validation than the driver does. It shares no code with the wrapper's image
/// validator, because it is the test oracle for that validator.
class elf_image {
public:
    struct section {
        std::string_view name;
        Elf64_Shdr header;
    };
    struct symbol {
        std::string_view name;
        Elf64_Sym entry;
    };

    static bool has_magic(std::string_view bytes) noexcept { return bytes.starts_with(ELFMAG); }
    /// Returns the size of the file at `start`, according to its ELF header.
    static std::size_t read_declared_size(const char* start);

    /// Refers to `bytes`, which must outlive this object.
    explicit elf_image(std::string_view bytes);

    const Elf64_Ehdr& get_header() const noexcept { return header_; }
    const std::vector<section>& get_sections() const noexcept { return sections_; }
    std::string_view get_contents(const section& target) const {
        return slice_bytes(bytes_, target.header.sh_offset, target.header.sh_size);
    }
    std::vector<symbol> read_symbols() const;
    /// Returns the architecture of the machine code, such as 90 for sm_90.
    unsigned get_architecture() const noexcept;

private:
    std::string_view read_string(std::size_t string_table_index, std::size_t offset) const;

    std::string_view bytes_;
    Elf64_Ehdr header_;
    std::vector<section> sections_;
};

/// Builds an ELF file that has the headers and the symbol table of a cubin.
class elf_writer {
public:
    elf_writer();
    /// Returns the index of the new section.
    std::uint16_t add_section(std::string_view name, Elf64_Word type, std::string_view contents = {});
    void add_variable(std::string_view name, std::uint16_t section_index, std::uint64_t size);
    /// Appends the tables and headers, and returns the file. Call it only once.
    std::string finish_file(unsigned architecture);

private:
    /// Returns the offset of `name` in the string table.
    Elf64_Word add_string(std::string_view name);

    std::string file_;
    std::string string_table_;
    std::string symbol_table_;
    std::vector<Elf64_Shdr> section_headers_;
};

}  // namespace custody::mock
