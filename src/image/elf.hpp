#pragma once

#include <custody/result.hpp>

#include <string_view>
#include <vector>

namespace custody::detail {

/// A parsed ELF file. It borrows the bytes that it was parsed from.
struct elf_file {
    struct section {
        std::string_view name;
        std::string_view bytes;
    };
    /// A symbol that names a variable.
    struct data_symbol {
        std::string_view name;
        std::string_view section_name;
    };

    static bool has_magic(std::string_view bytes) noexcept { return bytes.starts_with("\177ELF"); }

    /// Parses a 64-bit little-endian ELF file. Fails with `errc::invalid_image` unless every table, section,
    /// segment and name lies within `bytes`. Version fields are not checked, because they differ between CUDA
    /// Toolkit releases.
    static result<elf_file> parse(std::string_view bytes);

    /// True for a cubin, and false for a host object.
    bool is_device_code = false;
    std::vector<section> sections;
    std::vector<data_symbol> symbols;
};

}  // namespace custody::detail
