#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace custody::mock {

/// One PTX or cubin image in a fatbin.
struct fatbin_entry {
    bool is_ptx = false;
    unsigned architecture = 0;
    /// The image as stored, which may be compressed.
    std::string_view payload;
    std::uint64_t flags = 0;
    std::uint64_t decompressed_size = 0;

    /// Returns the image, decompressed if necessary. PTX is truncated at its first NUL.
    std::string extract_image() const;
};

bool is_fatbin(std::string_view bytes) noexcept;
/// Returns the size of the fatbin at `start`, according to its header.
std::size_t read_fatbin_size(const char* start);
std::vector<fatbin_entry> read_fatbin_entries(std::string_view fatbin);

/// Returns the relocatable fatbins in a host object file.
std::vector<std::string_view> find_fatbins_in_object(std::string_view object);
/// Returns the ELF object files in an `ar` archive.
std::vector<std::string_view> find_objects_in_archive(std::string_view archive);

}  // namespace custody::mock
