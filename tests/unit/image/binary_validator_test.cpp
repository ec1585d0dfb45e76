// Validation of binary images, using a minimal image of each kind with one field modified at a time.
#include "support/fixtures.hpp"
#include "unit/image/image_description.hpp"

#include <elf.h>

namespace custody::testing {
namespace {

template <class Record>
std::string to_bytes(const Record& record) {
    return {reinterpret_cast<const char*>(&record), sizeof record};
}

/// A valid cubin. Its layout is: ELF header, one segment header, two symbols, section table, string table,
/// and the contents of the last section.
struct minimal_elf {
    static constexpr std::string_view names{"\0.nv.global\0.nv.constant3\0.nv_fatbin\0__nv_relfatbin\0", 52};
    // The offsets of the section names in `names`.
    static constexpr Elf64_Word global_name = 1, constant_name = 12, fatbin_name = 26,
                                relocatable_fatbin_name = 37;
    static constexpr std::size_t symbols_offset = sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr);
    static constexpr std::size_t sections_offset = symbols_offset + 2 * sizeof(Elf64_Sym);
    static constexpr std::size_t names_offset = sections_offset + 5 * sizeof(Elf64_Shdr);
    static constexpr std::size_t size = names_offset + names.size();

    /// Returns a host object whose last section contains `fatbins`.
    static minimal_elf make_object(const std::string& fatbins, Elf64_Word section_name = fatbin_name) {
        minimal_elf host_object;
        host_object.header.e_machine = EM_X86_64;
        host_object.sections[4] = {section_name, SHT_PROGBITS, 0, 0, size, fatbins.size(), 0, 0, 0, 0};
        host_object.last_section_contents = fatbins;
        return host_object;
    }
    std::string serialize() const {
        return to_bytes(header) + to_bytes(segment) + to_bytes(symbols) + to_bytes(sections) +
               std::string{names} + last_section_contents;
    }

    Elf64_Ehdr header{{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB},
                      ET_EXEC,
                      EM_CUDA,
                      1,
                      0,
                      sizeof(Elf64_Ehdr),
                      sections_offset,
                      0,
                      sizeof(Elf64_Ehdr),
                      sizeof(Elf64_Phdr),
                      1,
                      sizeof(Elf64_Shdr),
                      5,
                      1};
    Elf64_Phdr segment{PT_LOAD, 0, 1, 0, 0, size - 1, 0, 0};
    std::array<Elf64_Sym, 2> symbols{{{5, STT_OBJECT, 0, 3, 0, 4}, {16, STT_OBJECT, 0, 4, 0, 4}}};
    std::array<Elf64_Shdr, 5> sections{
        {{},
         {0, SHT_STRTAB, 0, 0, names_offset, names.size(), 0, 0, 0, 0},
         {0, SHT_SYMTAB, 0, 0, symbols_offset, sizeof symbols, 1, 0, 0, sizeof(Elf64_Sym)},
         {global_name, SHT_NOBITS, 0, 0, 0, 1 << 30, 4, 0, 0, 0},
         {constant_name, SHT_PROGBITS, 0, 0, size, 0, 0, 0, 0, 0}}};
    std::string last_section_contents;
};

/// A valid fatbin with one entry. The default entry is PTX that declares `v` before its NUL terminator.
struct minimal_fatbin {
    struct entry_header {
        std::uint16_t kind = 1, version = 0;
        std::uint32_t header_bytes = 64;
        std::uint64_t payload_bytes = 0;
        std::uint32_t compressed_bytes = 0, options_offset = 0, code_version = 0, architecture = 0,
                      name_offset = 0, name_bytes = 0;
        std::uint64_t flags = 0, reserved = 0, uncompressed_bytes = 0;
    };

    explicit minimal_fatbin(std::string contents = std::string{".global .b8 v;\0 .const .b8 w;", 29},
                            std::uint16_t kind = 1)
        : entry{.kind = kind, .payload_bytes = contents.size()},
          body_bytes(64 + contents.size()),
          payload(std::move(contents)) {}
    std::string serialize() const {
        return to_bytes(0xba55ed50U) + to_bytes(std::uint16_t{1}) + to_bytes(header_bytes) +
               to_bytes(body_bytes) + to_bytes(entry) + payload;
    }

    entry_header entry;
    std::uint16_t header_bytes = 16;
    std::uint64_t body_bytes;
    std::string payload;
};

/// A modification of a minimal image, and the expected output of `describe_image`: the full description if it
/// starts with "accepted", and otherwise a substring of the error message.
template <class Image>
struct corruption_case {
    void (*modify)(Image&);
    std::string_view expected;
};

template <class Image>
void check_corruption_cases(std::initializer_list<corruption_case<Image>> cases) {
    for (const auto& [modify, expected] : cases) {
        Image modified_image;
        modify(modified_image);
        const std::string description = describe_image(modified_image.serialize());
        CAPTURE(description, expected);
        CHECK((expected.starts_with("accepted") ? description == expected
                                                : description == contains_substring{std::string{expected}}));
    }
}

/// Returns an `ar` member with its header and padding. `size` and `terminator` override the header's fields.
std::string make_archive_member(const std::string& contents, std::string size = "",
                                const char* terminator = "`\n") {
    if (size.empty()) size = std::to_string(contents.size());
    return std::string(48, ' ') + size + std::string(10 - size.size(), ' ') + terminator + contents +
           (contents.size() % 2 == 0 ? "" : "\n");
}

std::string describe_archive(const std::string& members) { return describe_image("!<arch>\n" + members); }

std::string make_host_object() { return minimal_elf::make_object(minimal_fatbin{}.serialize()).serialize(); }

}  // namespace

TEST_CASE("image::from_bytes checks the exact bounds of each ELF offset, size and index", "[image]") {
    constexpr std::string_view accepted = "accepted global const constant3";
    check_corruption_cases<minimal_elf>({
        {[](minimal_elf&) {}, accepted},
        {[](minimal_elf& elf) { elf.header.e_ident[EI_CLASS] = ELFCLASS32; }, "64-bit little-endian"},
        {[](minimal_elf& elf) { elf.header.e_ident[EI_DATA] = ELFDATA2MSB; }, "64-bit little-endian"},
        {[](minimal_elf& elf) { elf.header.e_phentsize = 8; }, "entry size is 8 bytes"},
        {[](minimal_elf& elf) {
             elf.header.e_phnum = 0, elf.header.e_phentsize = 0, elf.header.e_phoff = minimal_elf::size;
         },
         accepted},
        {[](minimal_elf& elf) { elf.header.e_phnum = 0, elf.header.e_phoff = minimal_elf::size + 1; },
         "segment table"},
        {[](minimal_elf& elf) { elf.header.e_phnum = 100; }, "segment table"},
        {[](minimal_elf& elf) { ++elf.segment.p_filesz; }, "ELF segment contents"},
        {[](minimal_elf& elf) { elf.header.e_shoff = minimal_elf::size - 1; }, "section table"},
        {[](minimal_elf& elf) { elf.header.e_shnum = 0, elf.sections[0].sh_size = 5; }, accepted},
        {[](minimal_elf& elf) { elf.header.e_shnum = 0, elf.sections[0].sh_size = std::uint64_t{1} << 58; },
         "section table"},
        {[](minimal_elf& elf) { elf.header.e_shstrndx = SHN_XINDEX, elf.sections[0].sh_link = 1; }, accepted},
        {[](minimal_elf& elf) { elf.header.e_shstrndx = 5; },
         "section 5 is not a NUL-terminated string table"},
        {[](minimal_elf& elf) { --elf.sections[1].sh_size; },
         "section 1 is not a NUL-terminated string table"},
        {[](minimal_elf& elf) { elf.sections[2].sh_link = 3; },
         "section 3 is not a NUL-terminated string table"},
        {[](minimal_elf& elf) { elf.sections[2].sh_entsize = 1; }, "symbol table"},
        {[](minimal_elf& elf) { elf.sections[2].sh_type = SHT_PROGBITS; }, "accepted"},
        {[](minimal_elf& elf) { elf.sections[3].sh_link = 5; }, "section refers to section 5"},
        {[](minimal_elf& elf) { elf.sections[3].sh_type = SHT_PROGBITS; }, "ELF section contents"},
        {[](minimal_elf& elf) { elf.sections[4].sh_size = 1; }, "ELF section contents"},
        {[](minimal_elf& elf) { elf.sections[4].sh_name = 51; }, "accepted global"},
        {[](minimal_elf& elf) { elf.sections[4].sh_name = 52; }, "ELF name"},
        {[](minimal_elf& elf) { elf.symbols[0].st_name = 52; }, "ELF name"},
        {[](minimal_elf& elf) { elf.symbols[0].st_shndx = 5; }, "symbol refers to section 5"},
        {[](minimal_elf& elf) { elf.symbols[0].st_shndx = SHN_LORESERVE; }, "accepted const constant3"},
        {[](minimal_elf& elf) { elf.symbols[0].st_info = STT_LOPROC; }, accepted},
        {[](minimal_elf& elf) { elf.symbols[0].st_info = STT_FUNC; }, "accepted const constant3"},
        {[](minimal_elf& elf) { elf.header.e_machine = EM_X86_64; }, "no device code"},
    });
}

TEST_CASE("image::from_bytes accepts the section types of a relocatable cubin that have no file contents",
          "[image]") {
    for (const unsigned type_offset : {7U, 9U, 10U, 21U}) {
        minimal_elf relocatable;
        relocatable.sections[3].sh_type = SHT_LOPROC + type_offset;
        CHECK(describe_image(relocatable.serialize()) == "accepted global const constant3");
    }
}

TEST_CASE("image::from_bytes rejects a truncated ELF header", "[image]") {
    CHECK(describe_image(minimal_elf{}.serialize().substr(0, 63)) == contains_substring{"ELF header"});
}

TEST_CASE("image::from_bytes checks the exact bounds of each fatbin offset and size", "[image]") {
    check_corruption_cases<minimal_fatbin>({
        {[](minimal_fatbin&) {}, "accepted ptx v"},
        {[](minimal_fatbin& fatbin) { fatbin.header_bytes = 15; }, "fatbin header is corrupt"},
        {[](minimal_fatbin& fatbin) { fatbin.body_bytes = 0; }, "empty body (size 0)"},
        {[](minimal_fatbin& fatbin) { ++fatbin.body_bytes; }, "fatbin body"},
        {[](minimal_fatbin& fatbin) { ++fatbin.body_bytes, fatbin.payload += 'x'; }, "entry header"},
        {[](minimal_fatbin& fatbin) { fatbin.entry.header_bytes = 63; }, "entry header is corrupt"},
        {[](minimal_fatbin& fatbin) { fatbin.entry.payload_bytes = 0; }, "entry header is corrupt"},
        {[](minimal_fatbin& fatbin) { ++fatbin.entry.payload_bytes; }, "available: fatbin entry payload"},
        {[](minimal_fatbin& fatbin) { fatbin.entry.name_offset = 90, fatbin.entry.name_bytes = 4; },
         "entry name"},
        {[](minimal_fatbin& fatbin) { fatbin.entry.compressed_bytes = 29; }, "accepted ptx unlisted"},
        {[](minimal_fatbin& fatbin) { fatbin.entry.compressed_bytes = 30; }, "entry compressed data"},
        {[](minimal_fatbin& fatbin) { fatbin.entry.uncompressed_bytes = image::max_bytes; },
         "accepted ptx v"},
        {[](minimal_fatbin& fatbin) { fatbin.entry.uncompressed_bytes = image::max_bytes + 1; },
         "uncompressed size of"},
        {[](minimal_fatbin& fatbin) { fatbin.entry.version = 0x101; }, "accepted ptx v"},
        {[](minimal_fatbin& fatbin) { fatbin.entry.options_offset = 86; }, "entry options"},
        {[](minimal_fatbin& fatbin) { fatbin.entry.options_offset = 48, fatbin.entry.reserved = 93; },
         "accepted ptx v"},
        {[](minimal_fatbin& fatbin) { fatbin.entry.options_offset = 48, fatbin.entry.reserved = 94; },
         "entry options"},
        {[](minimal_fatbin& fatbin) { fatbin.payload[14] = ' '; }, "no NUL terminator"},
        {[](minimal_fatbin& fatbin) { fatbin.entry.kind = 8; }, "accepted unlisted"},
        {[](minimal_fatbin& fatbin) { fatbin.entry.kind = 2, fatbin.entry.compressed_bytes = 1; },
         "accepted unlisted"},
        {[](minimal_fatbin& fatbin) {
             fatbin = minimal_fatbin{minimal_elf{}.serialize(), 2};
         },
         "accepted global const constant3"},
        {[](minimal_fatbin& fatbin) {
             fatbin = minimal_fatbin{minimal_elf{}.serialize(), 2}, fatbin.payload[0] = 0;
         },
         "64-bit little-endian"},
    });
}

TEST_CASE("image::from_bytes reports unlisted variables if an architecture has only compressed entries",
          "[image]") {
    const auto describe_with_compressed_entry = [](std::uint32_t architecture) {
        minimal_fatbin compressed;
        compressed.entry.compressed_bytes = 1;
        compressed.entry.architecture = architecture;
        minimal_fatbin two_entry_fatbin;
        two_entry_fatbin.entry.architecture = 90;
        two_entry_fatbin.payload += to_bytes(compressed.entry) + compressed.payload;
        two_entry_fatbin.body_bytes += compressed.body_bytes;
        return describe_image(two_entry_fatbin.serialize());
    };
    CHECK(describe_with_compressed_entry(90) == "accepted ptx v");
    CHECK(describe_with_compressed_entry(80) == "accepted ptx v unlisted");
    CHECK(describe_with_compressed_entry(100) == "accepted ptx v unlisted");
}

TEST_CASE("image::from_bytes finds the fatbins in a host object's fatbin sections", "[image]") {
    const std::string fatbin = minimal_fatbin{}.serialize();
    CHECK(describe_image(make_host_object()) == "accepted ptx v");
    CHECK(describe_image(minimal_elf::make_object(fatbin + std::string(3, '\0') + fatbin,
                                                  minimal_elf::relocatable_fatbin_name)
                             .serialize()) == "accepted ptx v v");
}

TEST_CASE("image::from_bytes ignores a fatbin in any other section of a host object", "[image]") {
    CHECK(describe_image(
              minimal_elf::make_object(minimal_fatbin{}.serialize(), minimal_elf::global_name).serialize()) ==
          contains_substring{"no device code"});
}

TEST_CASE("image::from_bytes validates every fatbin in a section", "[image]") {
    const std::string fatbin = minimal_fatbin{}.serialize();
    CHECK(describe_image(minimal_elf::make_object(fatbin + 'x' + fatbin.substr(1)).serialize()) ==
          contains_substring{"header is corrupt"});
}

TEST_CASE("image::from_bytes rejects overlapping fatbin sections whose total size exceeds the file size",
          "[image]") {
    const std::string fatbin = minimal_fatbin{}.serialize();
    const auto describe_with_duplicate_section = [&](std::size_t section_bytes) {
        auto host_object =
            minimal_elf::make_object(fatbin + std::string(section_bytes - fatbin.size(), '\0'));
        host_object.sections[3] = host_object.sections[4];
        return describe_image(host_object.serialize());
    };
    CHECK(describe_with_duplicate_section(minimal_elf::size) == "accepted ptx v v");
    CHECK(describe_with_duplicate_section(minimal_elf::size + 1) == contains_substring{"overlap"});
}

TEST_CASE("image::from_bytes skips an odd-sized archive member that is not an ELF file", "[image]") {
    CHECK(describe_archive(make_archive_member("odd") + make_archive_member(make_host_object())) ==
          "accepted ptx v");
}

TEST_CASE("image::from_bytes rejects a corrupt archive member header", "[image]") {
    CHECK(describe_archive(make_archive_member(make_host_object()) + make_archive_member("odd", "x")) ==
          contains_substring{"corrupt header"});
    CHECK(describe_archive(make_archive_member(make_host_object(), "", "``")) ==
          contains_substring{"corrupt header"});
}

TEST_CASE("image::from_bytes rejects a truncated archive", "[image]") {
    const std::string valid_member = make_archive_member(make_host_object());
    CHECK(describe_archive(valid_member + make_archive_member("even", "5")) ==
          contains_substring{"available: archive member contents"});
    CHECK(describe_archive(valid_member + "x") == contains_substring{"archive member header"});
}

TEST_CASE("image::from_bytes validates the ELF members of an archive", "[image]") {
    CHECK(describe_archive(make_archive_member(make_host_object().substr(0, 100))) ==
          contains_substring{"ELF"});
}

}  // namespace custody::testing
