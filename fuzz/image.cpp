// Fuzzes the image validator. An accepted image is passed to the simulator, which trusts its headers as the
// real driver does, so ASan detects any out-of-bounds read that the validator should have prevented.
#include "fuzzing.hpp"

#include <custody/custody.hpp>

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using custody::fuzz::require;
    const auto bytes = std::as_bytes(std::span{data, size});
    const auto parse_result = custody::image::from_bytes(bytes);
    if (!parse_result) {
        require(parse_result.error() == custody::errc::invalid_image,
                "a rejected image fails with errc::invalid_image");
        return 0;
    }
    const custody::image& image = parse_result.value();
    if (image.kind() == custody::image_kind::ptx) {
        require(std::ranges::all_of(image.ptx(), [](char byte) { return byte > 0 && byte != '\r'; }),
                "PTX is normalized to ASCII with no carriage returns");
        require(custody::image::from_ptx(image.ptx()).value().ptx() == image.ptx(),
                "PTX normalization is idempotent");
        return 0;
    }
    require(std::ranges::equal(image.bytes(), bytes), "a binary image is not modified");
    const custody::mock::simulator gpu{{.memory_bytes = 1 << 24}};
    const auto context = custody::context::primary(gpu.driver()).value();
    static_cast<void>(context.load(image));
    static_cast<void>(context.make_linker().value().add(image));
    return 0;
}
