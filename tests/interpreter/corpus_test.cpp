// Runs the kernels in kernels/correct and kernels/faulty, which TestData.cmake compiles with nvcc in several
// build variants.
#include "interpreter/kernels/kernel_parameters.h"
#include "support/fixtures.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>
#include <sstream>

template <>
inline constexpr bool custody::enable_device_copy<kernel_parameters> = true;

namespace custody::testing {
namespace {

using word_vector = std::vector<std::uint32_t>;

/// A kernel's source file. Its first line specifies the launch configuration, the output size and the
/// comparison:
///
///     // grid=2,1,1 block=64,1,1 shared=0 output=512 compare=float32 rel=2e-5 abs=2e-6
struct corpus_kernel {
    explicit corpus_kernel(const std::filesystem::path& path) : name(path.stem()), source(read_text(path)) {
        std::string first_line = source.substr(0, source.find('\n'));
        std::ranges::replace_if(
            first_line, [](char character) { return character == '=' || character == ','; }, ' ');
        std::istringstream fields{first_line};
        std::string key;
        fields >> key >> key >> config.grid.x >> config.grid.y >> config.grid.z >> key >> config.block.x >>
            config.block.y >> config.block.z >> key >> config.shared_bytes >> key >> output_word_count >>
            key >> comparison >> key >> relative_tolerance >> key >> absolute_tolerance;
    }

    /// Runs the PTX of `build_variant` on a fixed pseudorandom input, and returns the output.
    result<word_vector> run_variant(const context_fixture& fixture, const std::string& build_variant) const {
        const kernel_parameters parameters{.output_word_count = output_word_count};
        word_vector input(parameters.input_word_count);
        std::uint64_t random_state = 1;
        for (auto& word : input) {
            random_state = random_state * 6364136223846793005U + 1442695040888963407U;
            word = static_cast<std::uint32_t>(random_state >> 32);
        }
        const auto loaded_module = require_value(
            fixture.context.load_file(get_data_path("kernels") / (name + '.' + build_variant + ".ptx")));
        const auto test_kernel = require_value(
            loaded_module.kernel<void(const std::uint32_t*, std::uint32_t*, kernel_parameters)>("run"));
        auto output = require_value(fixture.stream.upload(word_vector(output_word_count, 0xdeadbeef)));
        require_value(fixture.stream.launch(test_kernel, config, require_value(fixture.stream.upload(input)),
                                            output, parameters));
        return fixture.stream.download(output);
    }

    std::string name;
    std::string source;
    launch_config config{0, 0};
    std::uint32_t output_word_count = 0;
    /// "exact", "float32" or "float64". The tolerances apply to the last two.
    std::string comparison;
    double relative_tolerance = 0;
    double absolute_tolerance = 0;
};

/// Returns the result of `kernel_name` that was recorded on an H200: one hash if the comparison is "exact",
/// and otherwise every output value. The vector is empty if no result was recorded.
std::vector<std::string> read_expected_result(const std::string& kernel_name) {
    std::istringstream lines{read_text(get_data_path("kernels/correct/expected_results.txt"))};
    for (std::string line; std::getline(lines, line);) {
        std::istringstream fields{line};
        if (std::string name; fields >> name && name == kernel_name)
            return {std::istream_iterator<std::string>{fields}, {}};
    }
    return {};
}

/// Requires that `output`, read as an array of `Float`, matches `expected_values` within the tolerances of
/// `kernel`.
template <class Float>
void require_within_tolerance(const corpus_kernel& kernel, const word_vector& output,
                              const std::vector<std::string>& expected_values) {
    std::vector<Float> values(output.size() * sizeof output[0] / sizeof(Float));
    std::memcpy(values.data(), output.data(), values.size() * sizeof(Float));
    REQUIRE(values.size() == expected_values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
        const double actual = values[i];
        const double expected = std::strtod(expected_values[i].c_str(), nullptr);
        if (actual == expected || (std::isnan(actual) && std::isnan(expected))) continue;
        CAPTURE(i, actual, expected);
        REQUIRE(std::abs(actual - expected) <=
                kernel.absolute_tolerance + kernel.relative_tolerance * std::abs(expected));
    }
}

}  // namespace

TEST_CASE_METHOD(context_fixture, "each correct corpus kernel matches the result recorded on a GPU",
                 "[interpreter][kernel]") {
    const std::string build_variant = GENERATE("release", "debug", "variant");
    int kernel_count = 0;
    for (const auto& file : std::filesystem::directory_iterator{get_data_path("kernels/correct")}) {
        if (file.path().extension() != ".cu") continue;
        const corpus_kernel kernel{file};
        CAPTURE(kernel.name, build_variant);
        const word_vector output = require_value(kernel.run_variant(*this, build_variant));
        const auto expected = read_expected_result(kernel.name);
        REQUIRE_FALSE(expected.empty());
        if (kernel.comparison == "float32") require_within_tolerance<float>(kernel, output, expected);
        if (kernel.comparison == "float64") require_within_tolerance<double>(kernel, output, expected);
        if (kernel.comparison == "exact")
            CHECK(hash_bytes(std::as_bytes(std::span{output})) == std::stoull(expected[0], nullptr, 16));
        ++kernel_count;
    }
    CHECK(kernel_count >= 25);
}

TEST_CASE("each faulty corpus kernel causes a finding at the faulty source line",
          "[interpreter][kernel][simulator]") {
    using mock::finding_kind;
    struct faulty_kernel_case {
        const char* kernel_name;
        finding_kind expected_finding;
        CUresult expected_status;
        const char* expected_text;
    };
    const std::string build_variant = GENERATE("lines", "debug");
    const faulty_kernel_case test_case =
        GENERATE(faulty_kernel_case{"divergent_barrier", finding_kind::divergent_barrier,
                                    CUDA_ERROR_LAUNCH_TIMEOUT, "thread (1, 0, 0)"},
                 faulty_kernel_case{"failed_assert", finding_kind::failed_assertion, CUDA_ERROR_ASSERT,
                                    "thread (31, 0, 0)"},
                 faulty_kernel_case{"global_overrun", finding_kind::out_of_bounds, CUDA_ERROR_ILLEGAL_ADDRESS,
                                    "block (1, 0, 0), thread (36, 0, 0)"},
                 faulty_kernel_case{"misaligned_load", finding_kind::misaligned,
                                    CUDA_ERROR_MISALIGNED_ADDRESS, "2 past a multiple of 4"},
                 faulty_kernel_case{"missing_barrier", finding_kind::shared_memory_race, CUDA_SUCCESS,
                                    "no barrier in between"},
                 faulty_kernel_case{"null_pointer", finding_kind::out_of_bounds, CUDA_ERROR_ILLEGAL_ADDRESS,
                                    "null pointer"},
                 faulty_kernel_case{"shared_overrun", finding_kind::out_of_bounds, CUDA_ERROR_ILLEGAL_ADDRESS,
                                    "thread (63, 0, 0)"},
                 faulty_kernel_case{"uninitialized_shared", finding_kind::uninitialized_read, CUDA_SUCCESS,
                                    "these bytes are uninitialized"});
    CAPTURE(test_case.kernel_name, build_variant);
    // Always use the simulator: on a GPU, a faulty kernel may never terminate.
    context_fixture fixture{mock::simulator_options{}};
    fixture.expected_findings = {test_case.expected_finding};
    const corpus_kernel kernel{get_data_path("kernels/faulty") /
                               (std::string{test_case.kernel_name} + ".cu")};
    const auto run_result = kernel.run_variant(fixture, build_variant);
    CHECK((run_result ? CUDA_SUCCESS : run_result.error().status()) == test_case.expected_status);

    const auto faulty_line =
        1 + std::ranges::count(kernel.source.substr(0, kernel.source.find("// FAULT")), '\n');
    const std::string finding_text = fixture.simulator->misuse().at(0).text;
    CHECK(finding_text == contains_substring{kernel.name + ".cu:" + std::to_string(faulty_line)});
    CHECK(finding_text == contains_substring{"of run"});
    CHECK(finding_text == contains_substring{"PTX line"});
    CHECK(finding_text == contains_substring{test_case.expected_text});
}

}  // namespace custody::testing
