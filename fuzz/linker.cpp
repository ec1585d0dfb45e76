// Fuzzes sequences of linker calls, with moves and an injected driver failure. The simulator writes to the
// option arrays for as long as the real driver does, so ASan detects an array that is freed too early.
#include "link_options_reader.hpp"

#include <custody/custody.hpp>

namespace custody::fuzz {
namespace {

const std::vector<image>& get_input_images() {
    static const auto cached_images = [] {
        std::vector<image> images;
        for (const char* body : {".extern .func helper(); .visible .entry first() { call helper; }",
                                 ".visible .func helper() { ret; }", ".weak .func helper() { ret; }",
                                 ".visible .global .u32 counter = 1; .visible .entry second() { ret; }",
                                 ".visible .entry broken() { frobnicate; }"})
            images.push_back(
                image::from_ptx(std::string{".version 8.0\n.target sm_50\n.address_size 64\n"} + body)
                    .value());
        return images;
    }();
    return cached_images;
}

void run_linker_operations(const driver& cuda, input_reader& input) {
    const auto primary = context::primary(cuda);
    if (!primary) return;
    std::array<std::optional<linker>, 3> linkers;
    std::vector<image> linked_images;
    const auto read_options = [&] { return input.read_bool() ? read_link_options(input) : link_options{}; };
    const auto check_no_invalid_handle = [](const auto& call_result) {
        require(call_result || call_result.error().status() != CUDA_ERROR_INVALID_HANDLE,
                "no destroyed handle is passed to the driver");
    };
    while (input.has_remaining_bytes()) {
        std::optional<linker>& selected = input.pick_element(linkers);
        const std::size_t action = input.read_index(8);
        if (!selected || action == 0) {
            auto linker_result = primary.value().make_linker(read_options());
            require(linker_result || linker_result.error().status() != CUDA_ERROR_INVALID_VALUE,
                    "the driver accepts every option set that custody accepts");
            if (linker_result) selected = std::move(linker_result).value();
        } else if (action <= 2) {
            const image& input_image = input.pick_element(get_input_images());
            check_no_invalid_handle(selected->add(input_image, read_options()));
        } else if (action == 3) {
            const auto linked = selected->finish();
            check_no_invalid_handle(linked);
            if (linked || linked.error() == errc::link_failed)
                require(!selected->finish(), "a second linker::finish fails");
            if (linked) linked_images.push_back(linked.value());
        } else if (action == 4) {
            if (auto& other = input.pick_element(linkers); &other != &selected) other = std::move(*selected);
        } else if (action == 5) {
            check_no_invalid_handle(selected->report());
        } else if (action == 6) {
            check_no_invalid_handle(selected->close());
        } else if (!linked_images.empty()) {
            const auto loaded = primary.value().load(input.pick_element(linked_images));
            require(loaded || loaded.error().status() != CUDA_ERROR_INVALID_IMAGE,
                    "a linked image outlives its linker");
        }
    }
}

}  // namespace
}  // namespace custody::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    custody::fuzz::input_reader input{data, size};
    custody::mock::simulator gpu;
    custody::fuzz::configure_fault_injection(gpu, input);
    custody::fuzz::run_linker_operations(gpu.driver(), input);
    custody::fuzz::require_no_findings(gpu);
    return 0;
}
