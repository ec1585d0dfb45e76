#include "image/bounded_read.hpp"
#include "support/fixtures.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace custody::testing {
namespace {

result<image> make_image_from(std::string_view bytes) {
    return image::from_bytes(std::as_bytes(std::span{bytes}));
}

/// Returns the message of the error that `image::read_file` returns for a file with `contents`.
std::string get_read_file_message(std::string_view contents) {
    return require_error(image::read_file(temporary_file{contents}.path)).message();
}

/// A pipe that contains `ptx`, with its write end closed.
struct ptx_pipe_fixture {
    static constexpr std::string_view ptx = ".version 8.0";

    ptx_pipe_fixture() {
        REQUIRE(pipe(descriptors.data()) == 0);
        REQUIRE(write(descriptors[1], ptx.data(), ptx.size()) == std::ssize(ptx));
        close(descriptors[1]);
    }
    ptx_pipe_fixture(const ptx_pipe_fixture&) = delete;
    ptx_pipe_fixture& operator=(const ptx_pipe_fixture&) = delete;
    ~ptx_pipe_fixture() { close(descriptors[0]); }

    std::filesystem::path get_path() const { return "/proc/self/fd/" + std::to_string(descriptors[0]); }

    std::array<int, 2> descriptors{};
};

}  // namespace

TEST_CASE("image::read_file detects the image kind from the contents", "[image]") {
    const auto image_directory = get_data_path("images") / GENERATE("12.4", "13.0");
    const auto read_kind = [&](const char* name) {
        return require_value(image::read_file(image_directory / name)).kind();
    };
    CHECK(read_kind("sample.cubin") == image_kind::cubin);
    CHECK(read_kind("relocatable.cubin") == image_kind::cubin);
    CHECK(read_kind("compressed.fatbin") == image_kind::fatbin);
    CHECK(read_kind("helper.o") == image_kind::object);
    CHECK(read_kind("libhelper.a") == image_kind::library);
}

TEST_CASE("image::ptx is empty for a cubin", "[image]") {
    const auto image_directory = get_data_path("images") / GENERATE("12.4", "13.0");
    CHECK(require_value(image::read_file(image_directory / "sample.cubin")).ptx().empty());
}

TEST_CASE("image::from_ptx rejects a cubin", "[image]") {
    const auto image_directory = get_data_path("images") / GENERATE("12.4", "13.0");
    CHECK(require_error(image::from_ptx(read_text(image_directory / "sample.cubin"))).message() ==
          contains_substring{"binary image"});
}

TEST_CASE("image::read_file rejects an empty or blank file", "[image]") {
    CHECK(get_read_file_message("") == contains_substring{"image is empty"});
    CHECK(get_read_file_message("\xef\xbb\xbf \r\n") == contains_substring{"image is empty"});
}

TEST_CASE("image::read_file explains why a file is not an image", "[image]") {
    CHECK(get_read_file_message("__global__ void k() {}") == contains_substring{"CUDA source"});
    CHECK(get_read_file_message("scale.ptx") == contains_substring{"starts with .version"});
    CHECK(get_read_file_message(std::string_view{"\xff\xfe.\0v\0", 6}) == contains_substring{"UTF-16"});
    CHECK(get_read_file_message("!<arch>\n") == contains_substring{"no device code"});
}

TEST_CASE("image::read_file reports the line of an invalid byte in PTX", "[image]") {
    CHECK(get_read_file_message(".version 8.0\r\n\xc3\xa9") == contains_substring{"line 2 has a non-ASCII"});
    CHECK(get_read_file_message(std::string_view{".version 8.0\n\n\0x", 16}) ==
          contains_substring{"line 3 has a NUL"});
}

TEST_CASE("image::read_file rejects a directory", "[image]") {
    const error failure = require_error(image::read_file("/"));
    CHECK(failure.message() == contains_substring{"path is a directory"});
    CHECK(failure.detail() == "/");
}

TEST_CASE("image::read_file reports the system error if open or read fails", "[image]") {
    CHECK(require_error(image::read_file("/proc/self/mem")).message() ==
          contains_substring{"Input/output error"});
    CHECK(require_error(image::read_file("no such.ptx")).message() ==
          contains_substring{"no such.ptx: No such file"});
}

TEST_CASE("image::from_bytes rejects more than max_bytes without reading them", "[image]") {
    void* const unreadable_memory =
        mmap(nullptr, image::max_bytes + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(require_error(make_image_from({static_cast<const char*>(unreadable_memory), image::max_bytes + 1}))
              .message() == contains_substring{"exceeds the limit"});
    munmap(unreadable_memory, image::max_bytes + 1);
}

TEST_CASE("image::read_file rejects a file larger than max_bytes", "[image]") {
    const temporary_file oversized_file{""};
    std::filesystem::resize_file(oversized_file.path, image::max_bytes + 1);
    CHECK(require_error(image::read_file(oversized_file.path)).message() ==
          contains_substring{"exceeds the limit"});
}

TEST_CASE("read_bounded_file accepts a file of exactly max_bytes", "[image]") {
    CHECK(require_value(detail::read_bounded_file(temporary_file{"four"}.path, 4)) == "four");
}

TEST_CASE("read_bounded_file enforces max_bytes for a file that reports no size", "[image]") {
    CHECK(require_error(detail::read_bounded_file("/proc/self/status", 4)).message() ==
          contains_substring{"exceeds the limit of 4"});
}

TEST_CASE_METHOD(ptx_pipe_fixture, "image::read_file reads from a pipe", "[image]") {
    CHECK(require_value(image::read_file(get_path())).ptx() == ptx);
}

TEST_CASE_METHOD(ptx_pipe_fixture, "image::read_file closes its file descriptor", "[image]") {
    const auto count_open_descriptors = [] {
        return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {});
    };
    const auto initial_count = count_open_descriptors();
    require_value(image::read_file(get_path()));
    CHECK(count_open_descriptors() == initial_count);
}

TEST_CASE("image::from_bytes rejects a binary image whose tail is zero-filled", "[image]") {
    for (const char* name : {"sample.cubin", "plain.fatbin", "compressed.fatbin"}) {
        const std::string contents = read_text(get_data_path("images/13.0") / name);
        for (const std::size_t prefix_size : {std::size_t{16}, std::size_t{64}, contents.size() / 2}) {
            CAPTURE(name, prefix_size);
            CHECK(require_error(make_image_from(contents.substr(0, prefix_size) +
                                                std::string(contents.size() - prefix_size, '\0'))) ==
                  errc::invalid_image);
        }
    }
}

}  // namespace custody::testing
