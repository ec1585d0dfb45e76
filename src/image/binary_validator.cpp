#include "image/binary_validator.hpp"

#include "image/checked_bytes.hpp"
#include "image/elf.hpp"
#include "image/ptx_text.hpp"

#include <ar.h>

#include <charconv>
#include <map>

namespace custody::detail {
namespace {

// NVIDIA does not document the fatbin format. These structures declare the fields that locate its entries.
constexpr std::string_view fatbin_magic = "\x50\xed\x55\xba";

struct fatbin_header {
    std::uint32_t magic;
    std::uint16_t version;
    std::uint16_t header_bytes;
    std::uint64_t body_bytes;
};

struct fatbin_entry_header {
    static constexpr std::uint16_t ptx_kind = 1;
    static constexpr std::uint16_t cubin_kind = 2;

    /// Returns true if the payload is uncompressed PTX or an uncompressed cubin.
    bool is_parsable() const noexcept {
        return (kind == ptx_kind || kind == cubin_kind) && compressed_bytes == 0;
    }

    std::uint16_t kind;
    std::uint16_t version;
    std::uint32_t header_bytes;
    std::uint64_t payload_bytes;
    std::uint32_t compressed_bytes;  ///< 0 if the payload is not compressed.
    std::uint32_t options_offset;    ///< Offset of an (offset, size) pair that locates the options, or 0.
    std::uint32_t code_version;
    std::uint32_t architecture;
    std::uint32_t name_offset;
    std::uint32_t name_bytes;
    std::uint64_t flags;
    std::uint64_t reserved;
    std::uint64_t uncompressed_bytes;
};

/// Validates one binary image recursively, and accumulates its metadata.
class binary_validator {
public:
    binary_metadata metadata;

    /// Validates the fatbin at the start of `bytes`, and returns its size in bytes.
    result<std::size_t> validate_fatbin(std::string_view bytes) {
        CUSTODY_TRY_ASSIGN(const auto header, read_record<fatbin_header>(bytes, 0, "fatbin header"));
        if (!bytes.starts_with(fatbin_magic) || header.header_bytes < sizeof header ||
            header.body_bytes == 0) {
            return error{errc::invalid_image,
                         "fatbin header is corrupt: wrong magic number, header size {} below {} bytes, or "
                         "empty body (size {})",
                         header.header_bytes, sizeof header, header.body_bytes};
        }
        CUSTODY_TRY_ASSIGN(auto body,
                           get_subrange(bytes, header.header_bytes, header.body_bytes, "fatbin body"));
        // By default nvcc compresses only the PTX, and the cubin compiled from it has the same variables. One
        // parsable entry for each architecture is therefore enough to list them.
        std::map<std::uint32_t, bool> is_parsable_by_architecture;
        while (!body.empty()) {
            CUSTODY_TRY_ASSIGN(const fatbin_entry_header entry, validate_fatbin_entry(body));
            is_parsable_by_architecture[entry.architecture] |= entry.is_parsable();
            body.remove_prefix(entry.header_bytes + entry.payload_bytes);
        }
        for (const auto& architecture : is_parsable_by_architecture)
            metadata.may_have_unlisted_variables |= !architecture.second;
        return header.header_bytes + header.body_bytes;
    }

    /// Validates a cubin or a host object, and the fatbins in its sections.
    result<void> validate_elf(std::string_view bytes) {
        CUSTODY_TRY_ASSIGN(const auto file, elf_file::parse(bytes));
        metadata.kind = file.is_device_code ? image_kind::cubin : image_kind::object;
        if (file.is_device_code) collect_variables(file);
        // Sections may overlap. Limiting their total size to the file size keeps validation linear.
        std::size_t remaining_bytes = bytes.size();
        for (auto [name, contents] : file.sections) {
            if (name != "__nv_relfatbin" && name != ".nv_fatbin") continue;
            if (contents.size() > remaining_bytes) {
                return error{errc::invalid_image,
                             "fatbin sections overlap: their total size exceeds the object size of {} bytes",
                             bytes.size()};
            }
            remaining_bytes -= contents.size();
            while (!(contents = skip_padding(contents)).empty()) {
                CUSTODY_TRY_ASSIGN(const std::size_t fatbin_size, validate_fatbin(contents));
                contents.remove_prefix(fatbin_size);
            }
        }
        return success();
    }

    /// Validates an `ar` archive, and each member that is an ELF file.
    result<void> validate_archive(std::string_view bytes) {
        for (std::size_t offset = SARMAG; offset < bytes.size(); offset += offset % 2) {
            CUSTODY_TRY_ASSIGN(const auto header,
                               read_record<ar_hdr>(bytes, offset, "archive member header"));
            std::uint64_t size = 0;
            const auto parsed = std::from_chars(std::begin(header.ar_size), std::end(header.ar_size), size);
            if (parsed.ec != std::errc{} || std::string_view{header.ar_fmag, 2} != ARFMAG)
                return error{errc::invalid_image, "archive member at offset {} has a corrupt header", offset};
            CUSTODY_TRY_ASSIGN(const auto member,
                               get_subrange(bytes, offset + sizeof header, size, "archive member contents"));
            if (elf_file::has_magic(member)) CUSTODY_TRY(validate_elf(member));
            offset += sizeof header + size;
        }
        metadata.kind = image_kind::library;
        return success();
    }

    bool has_fatbin_entry() const noexcept { return has_fatbin_entry_; }

private:
    static std::string_view skip_padding(std::string_view bytes) noexcept {
        return bytes.substr(std::min(bytes.find_first_not_of('\0'), bytes.size()));
    }

    void collect_variables(const elf_file& file) {
        for (const auto& [name, section_name] : file.symbols) {
            if (section_name.starts_with(".nv.constant") || section_name.starts_with(".nv.global"))
                metadata.variables.push_back({std::string{name}, section_name.starts_with(".nv.constant")});
        }
    }

    /// Validates the fatbin entry at the start of `bytes`, and returns its header.
    result<fatbin_entry_header> validate_fatbin_entry(std::string_view bytes) {
        CUSTODY_TRY_ASSIGN(const auto header,
                           read_record<fatbin_entry_header>(bytes, 0, "fatbin entry header"));
        // The driver advances to the next entry by these sizes, and loops forever if they are zero.
        if (header.header_bytes < sizeof header || header.payload_bytes == 0) {
            return error{
                errc::invalid_image,
                "fatbin entry header is corrupt: header size {} below {} bytes, or empty payload (size {})",
                header.header_bytes, sizeof header, header.payload_bytes};
        }
        CUSTODY_TRY_ASSIGN(const auto payload, get_subrange(bytes, header.header_bytes, header.payload_bytes,
                                                            "fatbin entry payload"));
        CUSTODY_TRY(get_subrange(bytes, header.name_offset, header.name_bytes, "fatbin entry name"));
        CUSTODY_TRY(get_subrange(payload, 0, header.compressed_bytes, "fatbin entry compressed data"));
        if (header.uncompressed_bytes > image::max_bytes) {
            return error{errc::invalid_image,
                         "fatbin entry uncompressed size of {} bytes exceeds image::max_bytes",
                         header.uncompressed_bytes};
        }
        has_fatbin_entry_ = true;
        if (header.kind == fatbin_entry_header::ptx_kind)
            CUSTODY_TRY(validate_ptx_entry(header, bytes, payload));
        if (header.kind == fatbin_entry_header::cubin_kind && header.is_parsable())
            CUSTODY_TRY(validate_cubin_entry(payload));
        return header;
    }

    result<void> validate_cubin_entry(std::string_view payload) {
        CUSTODY_TRY_ASSIGN(const auto file, elf_file::parse(payload));
        collect_variables(file);
        return success();
    }

    /// `entry_bytes` starts at the entry's header, to which the offsets in `header` are relative.
    result<void> validate_ptx_entry(const fatbin_entry_header& header, std::string_view entry_bytes,
                                    std::string_view payload) {
        metadata.has_ptx = true;
        if (header.options_offset != 0) {
            using offset_and_size = std::array<std::uint32_t, 2>;
            CUSTODY_TRY_ASSIGN(
                const auto options,
                read_record<offset_and_size>(entry_bytes, header.options_offset, "fatbin entry options"));
            CUSTODY_TRY(get_subrange(entry_bytes, options[0], options[1], "fatbin entry options"));
        }
        if (!header.is_parsable()) return success();
        const std::size_t text_size = payload.find('\0');
        if (text_size == std::string_view::npos) {
            return error{errc::invalid_image, "fatbin PTX payload of {} bytes has no NUL terminator",
                         payload.size()};
        }
        for (image_variable& variable : find_ptx_variables(payload.substr(0, text_size)))
            metadata.variables.push_back(std::move(variable));
        return success();
    }

    bool has_fatbin_entry_ = false;
};

}  // namespace

result<std::optional<binary_metadata>> validate_binary_image(std::string_view bytes) {
    binary_validator validator;
    if (elf_file::has_magic(bytes)) {
        CUSTODY_TRY(validator.validate_elf(bytes));
    } else if (bytes.starts_with(fatbin_magic)) {
        CUSTODY_TRY(validator.validate_fatbin(bytes));
        validator.metadata.kind = image_kind::fatbin;
    } else if (bytes.starts_with(ARMAG)) {
        CUSTODY_TRY(validator.validate_archive(bytes));
    } else {
        return std::optional<binary_metadata>{};
    }
    if (validator.metadata.kind != image_kind::cubin && !validator.has_fatbin_entry())
        return error{errc::invalid_image, "host object or archive contains no device code"};
    return std::optional{std::move(validator.metadata)};
}

}  // namespace custody::detail
