// Tests compiling images and loading them as modules.
#include "integration/sample_module.hpp"
#include "support/fixtures.hpp"

namespace custody::testing {
namespace {

/// Returns `text` with each occurrence of `pattern` replaced by `replacement`.
std::string replace_all(std::string text, std::string_view pattern, std::string_view replacement) {
    for (std::size_t position = 0; (position = text.find(pattern, position)) != std::string::npos;
         position += replacement.size())
        text.replace(position, pattern.size(), replacement);
    return text;
}

struct sample_module_fixture : context_fixture {
    /// Runs the kernel `weigh` of `loaded_module` on five elements, and returns them.
    std::vector<float> run_weigh_kernel(const custody::module& loaded_module) const {
        auto data = require_value(stream.upload(std::vector(5, 2.0F)));
        require_value(stream.launch(require_value(loaded_module.kernel<void(float*, unsigned)>("weigh")),
                                    {1, 64}, data, 5U));
        return require_value(stream.download(data));
    }

    /// The correct result of `run_weigh_kernel`.
    const std::vector<float> expected_values{2, 4, 6, 8, 2};
};

/// Returns true if the device can load the cubins in data/images, which target compute capability 9.x.
bool can_load_sample_cubins(const context& target_context) {
    return require_value(require_value(target_context.device()).compute_capability()).major == 9;
}

}  // namespace

TEST_CASE_METHOD(sample_module_fixture,
                 "context::load accepts PTX with any line ending, byte order mark or terminator",
                 "[module][image]") {
    const std::string original_ptx{get_sample_image().ptx()};
    for (const std::string& ptx_variant :
         {original_ptx, original_ptx + '\0', replace_all(original_ptx, "\n", "\r\n"),
          "\xef\xbb\xbf" + original_ptx, "// caf\xc3\xa9\n/* \xe9 */" + original_ptx,
          original_ptx + ".file 1 \"/home/zo\xc3\xab/k.cu\"",
          original_ptx.substr(0, original_ptx.rfind('}') + 1)}) {
        CHECK(run_weigh_kernel(require_value(context.load(require_value(image::from_ptx(ptx_variant))))) ==
              expected_values);
        CHECK(run_weigh_kernel(require_value(context.load_file(temporary_file{ptx_variant}.path))) ==
              expected_values);
    }
}

TEST_CASE_METHOD(sample_module_fixture, "context::load returns the driver's error log for invalid PTX",
                 "[module][jit][error]") {
    const auto invalid_image = require_value(
        image::from_ptx(replace_all(std::string{get_sample_image().ptx()}, "bar.sync", "frobnicate")));
    const error failure = require_error(context.load(invalid_image));
    CHECK(failure == errc::compile_failed);
    CHECK(failure.detail() == contains_substring{"frobnicate"});
}

TEST_CASE_METHOD(sample_module_fixture, "context::load reports that an error log exceeded error_log_bytes",
                 "[module][jit][error]") {
    const auto invalid_image = require_value(
        image::from_ptx(replace_all(std::string{get_sample_image().ptx()}, "bar.sync", "frobnicate")));
    CHECK(require_error(context.load(invalid_image, {.error_log_bytes = 20})).detail() ==
          contains_substring{"log truncated"});
}

TEST_CASE_METHOD(sample_module_fixture,
                 "context::load returns the driver's status for an unsupported PTX version",
                 "[module][jit][error]") {
    CHECK(require_error(context.load(require_value(image::from_ptx(".version 99.0\n.target sm_75\n"))))
              .status() == CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
}

TEST_CASE_METHOD(sample_module_fixture, "context::load_file loads fatbins from CUDA 12.4 and 13.0",
                 "[module][image]") {
    const std::filesystem::path image_directory = get_data_path("images") / GENERATE("12.4", "13.0");
    CAPTURE(image_directory);
    for (const char* name : {"plain.fatbin", "compressed.fatbin"}) {
        const auto loaded_module = require_value(
            context.load_file(image_directory / name, {.fallback = fallback_strategy::prefer_ptx}));
        CHECK(run_weigh_kernel(loaded_module) == expected_values);
        CHECK(require_value(stream.download(
                  require_value(loaded_module.variable<const int>("filter::calls")))) == std::vector{1});
    }
}

TEST_CASE_METHOD(sample_module_fixture, "context::load_file loads cubins from CUDA 12.4 and 13.0",
                 "[module][image]") {
    const std::filesystem::path image_directory = get_data_path("images") / GENERATE("12.4", "13.0");
    CAPTURE(image_directory);
    if (!can_load_sample_cubins(context)) return;
    const auto cubin_module = require_value(context.load_file(image_directory / "sample.cubin"));
    const auto mixed = require_value(cubin_module.kernel<void(char, double, short, double*)>("mixed"));
    CHECK(mixed.parameters()[2] == parameter_layout{16, 2});
    CHECK(require_value(stream.download(require_value(cubin_module.variable<float>("taps")))) ==
          std::vector<float>{1, 2, 3, 4});
}

TEST_CASE_METHOD(sample_module_fixture, "context::load_file rejects a compilation option for a cubin",
                 "[module][image][jit]") {
    const std::filesystem::path image_directory = get_data_path("images") / GENERATE("12.4", "13.0");
    CAPTURE(image_directory);
    if (!can_load_sample_cubins(context)) return;
    CHECK(
        require_error(context.load_file(image_directory / "sample.cubin", {.max_registers = 32})).message() ==
        contains_substring{"max_registers"});
}

TEST_CASE_METHOD(sample_module_fixture,
                 "context::load_file rejects an object file, which requires the linker", "[module][image]") {
    const std::filesystem::path image_directory = get_data_path("images") / GENERATE("12.4", "13.0");
    CAPTURE(image_directory);
    CHECK(require_error(context.load_file(image_directory / "helper.o")).message() ==
          contains_substring{"linker"});
}

TEST_CASE_METHOD(context_fixture, "image::from_bytes rejects every truncation of a binary image", "[image]") {
    const auto path = get_data_path("images") / GENERATE("12.4", "13.0") /
                      GENERATE("sample.cubin", "plain.fatbin", "compressed.fatbin", "helper.o");
    const std::string contents = read_text(path);
    std::size_t rejected_count = 0;
    for (std::size_t length = 0; length < contents.size(); ++length) {
        const auto truncated_image = image::from_bytes(std::as_bytes(std::span{contents}.first(length)));
        if (!truncated_image && truncated_image.error() == errc::invalid_image) ++rejected_count;
    }
    CHECK(rejected_count == contents.size());
}

TEST_CASE_METHOD(context_fixture,
                 "compile applies the target, debug level, macros and headers of compile_options", "[jit]") {
    const auto loaded_module = compile_and_load(
        "\xef\xbb\xbf#include \"factor.h\"\r\n__global__ void run(int* out) { *out = factor * OFFSET; }  // "
        "\xc3\xa9",
        {.target = architecture{7, 5},
         .debug = debug_level::lines,
         .macros = {{"OFFSET", "(3 + 4)"}},
         .headers = {{"factor.h", "constexpr int factor = 6;"}}});
    auto output = require_value(stream.allocate<int>(1));
    require_value(stream.launch(require_value(loaded_module.kernel<void(int*)>("run")), {1, 1}, output));
    CHECK(require_value(stream.download(output)) == std::vector{42});
}

TEST_CASE_METHOD(context_fixture, "module_loading_mode reports lazy or eager loading", "[module][driver]") {
    const loading_mode mode = require_value(module_loading_mode(cuda));
    CHECK((mode == loading_mode::lazy || mode == loading_mode::eager));
}

TEST_CASE_METHOD(context_fixture,
                 "context::load falls back to machine code if the driver rejects NVRTC's PTX version",
                 "[module][jit]") {
    int rejection_count = 0;
    const driver older_driver =
        cuda.with(call::module_load_data, [&](CUmodule* module_handle, const void* bytes, auto... options) {
            if (*static_cast<const char*>(bytes) == '\177')
                return cuda.unsafe_table()(call::module_load_data, module_handle, bytes, options...);
            ++rejection_count;
            return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
        });
    const auto loaded_module =
        require_value(require_value(context::primary(older_driver)).load(get_sample_image()));
    CHECK(rejection_count == 1);
    CHECK(require_value(loaded_module.kernel<void(float*, unsigned)>("weigh")).parameters().size() == 2);
}

}  // namespace custody::testing
