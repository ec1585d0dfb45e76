#include "support/fixtures.hpp"
#include "unit/image/image_description.hpp"

namespace custody::testing {
namespace {

std::string describe_ptx(const std::string& body) { return describe_image(".version 8.0\n" + body); }

}  // namespace

TEST_CASE("image::from_bytes lists the .global and .const variables of PTX", "[image]") {
    CHECK(describe_ptx(".global .align 4 .b32 azAZ09_$%[2]; .const .b8 b;") ==
          "accepted ptx azAZ09_$% const b");
}

TEST_CASE("image::from_bytes ends a PTX identifier at a character adjacent to the letter and digit ranges",
          "[image]") {
    CHECK(describe_ptx(".global a`.global b{.global c@.global d[.global e/.global f:") ==
          "accepted ptx a b c d e f");
}

TEST_CASE("image::from_bytes ignores declarations in PTX comments and strings", "[image]") {
    CHECK(describe_ptx("// .global a\n/* .global b */.file \".global c\".global d // .global e") ==
          "accepted ptx d");
    CHECK(describe_ptx("/**/.global a/*/ .global b */ \"open\n.global c /* .global d") == "accepted ptx a c");
    CHECK(describe_ptx("\"\".global a \" .global b") == "accepted ptx a");
}

TEST_CASE("image::from_bytes ignores state spaces in PTX parameters and instructions", "[image]") {
    CHECK(describe_ptx(".param .ptr .global .align 4 p; ld.global.u32 q;") == "accepted ptx");
}

TEST_CASE("image::from_bytes rejects a non-ASCII byte outside a PTX comment", "[image]") {
    CHECK(describe_ptx("\x7f /* \x80 */ \x80") == contains_substring{"line 2 has a non-ASCII"});
    CHECK(describe_ptx("\x80") == contains_substring{"non-ASCII"});
}

TEST_CASE("image::from_ptx normalizes the text to ASCII with LF line endings", "[image]") {
    CHECK(require_value(image::from_ptx(std::string_view{".version 8.0\r\n\r/*\x80*/\0\0", 22})).ptx() ==
          ".version 8.0\n\n/*?*/");
}

TEST_CASE("image::from_bytes rejects CUDA source", "[image]") {
    for (const char* source : {"__device__ int a;", "#include <a>"})
        CHECK(describe_image(source) == contains_substring{"CUDA source"});
}

TEST_CASE("image::from_bytes rejects big-endian UTF-16 text", "[image]") {
    CHECK(describe_image("\xfe\xff") == contains_substring{"UTF-16"});
}

}  // namespace custody::testing
