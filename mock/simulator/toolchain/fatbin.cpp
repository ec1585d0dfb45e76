#include "simulator/toolchain/fatbin.hpp"

#include "simulator/toolchain/elf_image.hpp"

#include <ar.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <charconv>

namespace custody::mock {
namespace {

constexpr std::size_t fatbin_header_size = 16;
constexpr std::uint16_t ptx_entry_kind = 1;
constexpr std::uint16_t cubin_entry_kind = 2;
constexpr std::uint64_t lz4_flag = 0x2000;
constexpr std::uint64_t zstd_flag = 0x8000;

}  // namespace

bool is_fatbin(std::string_view bytes) noexcept { return bytes.starts_with("\x50\xed\x55\xba"); }

std::size_t read_fatbin_size(const char* start) {
    const std::string_view header{start, fatbin_header_size};
    return read_record<std::uint16_t>(header, 6) + read_record<std::uint64_t>(header, 8);
}

std::vector<fatbin_entry> read_fatbin_entries(std::string_view fatbin) {
    std::string_view remaining =
        slice_bytes(fatbin, read_record<std::uint16_t>(fatbin, 6), read_record<std::uint64_t>(fatbin, 8));
    std::vector<fatbin_entry> entries;
    while (!remaining.empty()) {
        const auto kind = read_record<std::uint16_t>(remaining, 0);
        const auto entry_header_size = read_record<std::uint32_t>(remaining, 4);
        require(entry_header_size != 0, CUDA_ERROR_INVALID_IMAGE);
        const std::string_view payload =
            slice_bytes(remaining, entry_header_size, read_record<std::uint64_t>(remaining, 8));
        const auto compressed_size = read_record<std::uint32_t>(remaining, 16);
        if (kind == ptx_entry_kind || kind == cubin_entry_kind) {
            entries.push_back(
                {.is_ptx = kind == ptx_entry_kind,
                 .architecture = read_record<std::uint32_t>(remaining, 28),
                 .payload = compressed_size == 0 ? payload : slice_bytes(payload, 0, compressed_size),
                 .flags = read_record<std::uint64_t>(remaining, 40),
                 .decompressed_size = read_record<std::uint64_t>(remaining, 56)});
        }
        remaining.remove_prefix(entry_header_size + payload.size());
    }
    return entries;
}

std::string fatbin_entry::extract_image() const {
    std::string image{payload};
    if ((flags & (lz4_flag | zstd_flag)) != 0) {
        constexpr std::uint64_t max_lz4_ratio = 255;
        const bool is_zstd = (flags & zstd_flag) != 0;
        require(is_zstd ? decompressed_size == ZSTD_getFrameContentSize(payload.data(), payload.size())
                        : decompressed_size <= max_lz4_ratio * payload.size(),
                CUDA_ERROR_INVALID_IMAGE);
        require(decompressed_size <= LZ4_MAX_INPUT_SIZE && payload.size() <= LZ4_MAX_INPUT_SIZE,
                CUDA_ERROR_INVALID_IMAGE);
        image.resize(decompressed_size);
        const std::size_t written_size =
            is_zstd ? ZSTD_decompress(image.data(), image.size(), payload.data(), payload.size())
                    : static_cast<std::size_t>(LZ4_decompress_safe(payload.data(), image.data(),
                                                                   static_cast<int>(payload.size()),
                                                                   static_cast<int>(image.size())));
        require(written_size == image.size(), CUDA_ERROR_INVALID_IMAGE);
    }
    if (is_ptx) image.resize(std::min(image.find('\0'), image.size()));
    return image;
}

std::vector<std::string_view> find_fatbins_in_object(std::string_view object) {
    const elf_image file{object};
    std::vector<std::string_view> fatbins;
    for (const auto& section : file.get_sections()) {
        if (section.name != "__nv_relfatbin") continue;
        std::string_view remaining = file.get_contents(section);
        while (remaining.size() >= fatbin_header_size && is_fatbin(remaining)) {
            fatbins.push_back(
                slice_bytes(remaining, 0, std::max(fatbin_header_size, read_fatbin_size(remaining.data()))));
            remaining.remove_prefix(
                std::min(remaining.find_first_not_of('\0', fatbins.back().size()), remaining.size()));
        }
    }
    return fatbins;
}

std::vector<std::string_view> find_objects_in_archive(std::string_view archive) {
    require(archive.starts_with(ARMAG), CUDA_ERROR_UNKNOWN);
    std::vector<std::string_view> objects;
    for (std::size_t offset = SARMAG; offset < archive.size(); offset += offset % 2) {
        const auto header = read_record<ar_hdr>(archive, offset);
        std::size_t member_size = 0;
        std::from_chars(std::begin(header.ar_size), std::end(header.ar_size), member_size);
        const std::string_view member = slice_bytes(archive, offset + sizeof header, member_size);
        if (elf_image::has_magic(member)) objects.push_back(member);
        offset += sizeof header + member_size;
    }
    return objects;
}

}  // namespace custody::mock
