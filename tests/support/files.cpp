#include "support/files.hpp"

#include "support/assertions.hpp"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace custody::testing {

std::filesystem::path get_data_path(const std::filesystem::path& relative_path) {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path() / "data" / relative_path;
}

std::string read_text(const std::filesystem::path& path) {
    const std::ifstream file{path, std::ios::binary};
    if (!file) FAIL("cannot open file " << path);
    std::ostringstream contents;
    contents << file.rdbuf();
    return contents.str();
}

std::uint64_t hash_bytes(std::span<const std::byte> bytes) noexcept {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const std::byte byte : bytes) hash = (hash ^ std::to_integer<std::uint64_t>(byte)) * 0x100000001b3;
    return hash;
}

temporary_file::temporary_file(std::string_view contents) {
    std::string directory = std::filesystem::temp_directory_path() / "custody caf\xc3\xa9 XXXXXX";
    if (mkdtemp(directory.data()) == nullptr) FAIL("cannot create directory " << directory);
    path = std::filesystem::path{directory} / "image";
    std::ofstream{path, std::ios::binary} << contents;
}

temporary_file::~temporary_file() { std::filesystem::remove_all(path.parent_path()); }

}  // namespace custody::testing
