// instruction_results.txt has one line for each case: its PTX code, a tab, and the result recorded on a GPU.
// The result is a hash of all samples or, for an approximate instruction, the values of a subset of the
// samples.
#include "interpreter/instructions/instruction_kernel.hpp"
#include "support/fixtures.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <map>
#include <sstream>
#include <utility>

namespace custody::testing {
namespace {

/// The bits of one operand or result in each sample.
using sample_values = std::vector<std::uint64_t>;

/// The number of samples that are recorded for an approximate instruction.
constexpr std::size_t recorded_sample_count = 128;

/// Returns the sample index of the recorded value `value_index`. The recorded samples are the edge values of
/// the first operand, followed by pseudorandom operands.
constexpr std::size_t get_recorded_sample_index(std::size_t value_index) {
    return value_index < edge_value_count ? value_index : samples_per_case - value_index;
}

/// Runs every case on the driver `cuda`, and returns the results of each.
std::vector<sample_values> run_instruction_cases(const driver& cuda) {
    constexpr std::size_t max_batch_size = 50;
    const auto primary_context = require_value(context::primary(cuda));
    const auto work_stream = require_value(primary_context.make_stream());
    // A cache of the uploaded operands, keyed by type and operand index.
    std::map<std::pair<std::string, std::size_t>, buffer<std::uint64_t>> operand_rows;
    std::vector<sample_values> results;
    for (std::span remaining{get_instruction_cases()}; !remaining.empty();) {
        const auto batch = remaining.first(std::min(max_batch_size, remaining.size()));
        remaining = remaining.subspan(batch.size());
        auto operands =
            require_value(work_stream.allocate<std::uint64_t>(4 * batch.size() * samples_per_case));
        for (std::size_t case_index = 0; case_index < batch.size(); ++case_index) {
            const auto& types = batch[case_index].types;
            for (std::size_t operand_index = 0; operand_index + 1 < types.size(); ++operand_index) {
                const std::string& type = types[operand_index + 1];
                auto& row = operand_rows[{type, operand_index}];
                if (!row.is_open()) {
                    sample_values values(samples_per_case);
                    for (std::size_t sample_index = 0; sample_index < values.size(); ++sample_index)
                        values[sample_index] = generate_operand_bits(type, operand_index, sample_index);
                    row = require_value(work_stream.upload(values));
                }
                const std::size_t row_offset = (4 * case_index + operand_index) * samples_per_case;
                require_value(
                    work_stream.copy(row, require_value(operands.slice(row_offset, samples_per_case))));
            }
        }
        auto output = require_value(work_stream.allocate<std::uint64_t>(batch.size() * samples_per_case));
        const auto batch_module = require_value(
            primary_context.load(require_value(image::from_ptx(generate_instruction_ptx(batch)))));
        const auto batch_kernel =
            require_value(batch_module.kernel<void(const std::uint64_t*, std::uint64_t*)>("run"));
        require_value(work_stream.launch(batch_kernel, cover(samples_per_case, 256), operands, output));
        for (std::size_t case_index = 0; case_index < batch.size(); ++case_index)
            results.push_back(require_value(work_stream.download(
                require_value(output.slice(case_index * samples_per_case, samples_per_case)))));
    }
    return results;
}

/// Returns true if the two results of the sample `sample_index` are identical or, for an approximate
/// instruction, differ by no more than its error bounds.
bool is_within_tolerance(const instruction_case& test_case, std::size_t sample_index,
                         std::uint64_t actual_bits, std::uint64_t expected_bits) {
    if (actual_bits == expected_bits || !test_case.is_approximate()) return actual_bits == expected_bits;
    const std::string& type = test_case.types[0];
    if (test_case.max_operand_magnitude != 0) {
        const double operand = decode_float(type, generate_operand_bits(type, 0, sample_index));
        if (!(std::abs(operand) <= test_case.max_operand_magnitude)) return true;
    }
    // At the limits of the type's range, an error of one ulp can turn a finite value into zero or infinity.
    const double min_normal = type == "f64" ? 0x1p-1022 : 0x1p-126;
    const double overflow_limit = type == "f64"   ? std::numeric_limits<double>::max()
                                  : type == "f16" ? 0x1p16
                                                  : 0x1p128;
    const double actual = std::clamp(decode_float(type, actual_bits), -overflow_limit, overflow_limit);
    const double expected = std::clamp(decode_float(type, expected_bits), -overflow_limit, overflow_limit);
    return (std::isnan(actual) && std::isnan(expected)) ||
           std::abs(actual - expected) <=
               test_case.absolute_tolerance + test_case.relative_tolerance * std::abs(expected) + min_normal;
}

/// Reduces the `results` of `test_case` to the values that instruction_results.txt stores.
std::vector<std::uint64_t> summarize_results(const instruction_case& test_case,
                                             const sample_values& results) {
    if (!test_case.is_approximate()) return {hash_bytes(std::as_bytes(std::span{results}))};
    std::vector<std::uint64_t> summary;
    for (std::size_t i = 0; i < recorded_sample_count; ++i)
        summary.push_back(results[get_recorded_sample_index(i)]);
    return summary;
}

}  // namespace

TEST_CASE_METHOD(driver_fixture, "each arithmetic instruction matches the result recorded on a GPU",
                 "[interpreter][slow]") {
    const auto results = run_instruction_cases(cuda);
    std::istringstream lines{read_text(get_data_path("instruction_results.txt"))};
    for (std::size_t case_index = 0; case_index < results.size(); ++case_index) {
        const instruction_case& test_case = get_instruction_cases()[case_index];
        std::string code;
        std::getline(lines >> std::ws, code, '\t');
        REQUIRE(code == test_case.code);
        const auto actual = summarize_results(test_case, results[case_index]);
        for (std::size_t i = 0; i < actual.size(); ++i) {
            std::uint64_t expected = 0;
            lines >> std::hex >> expected;
            CAPTURE(code, i, actual[i], expected);
            CHECK(is_within_tolerance(test_case, get_recorded_sample_index(i), actual[i], expected));
        }
    }
}

// Writes instruction_results.txt to the current directory, and reports the operands for which the simulator
// differs from the GPU. It has no component tag, because selecting that tag would run it.
TEST_CASE("record the instruction results on a GPU", "[.record]") {
    constexpr int max_reported_mismatches = 40;
    const auto gpu_results = run_instruction_cases(require_value(driver::load()));
    const auto simulator_results = run_instruction_cases(mock::simulator{}.driver());
    std::ofstream results_file{"instruction_results.txt"};
    for (std::size_t case_index = 0; case_index < gpu_results.size(); ++case_index) {
        const instruction_case& test_case = get_instruction_cases()[case_index];
        results_file << test_case.code << std::hex;
        for (char separator = '\t';
             const std::uint64_t value : summarize_results(test_case, gpu_results[case_index]))
            results_file << std::exchange(separator, ' ') << value;
        results_file << '\n';

        std::ostringstream mismatches;
        int mismatch_count = 0;
        for (std::size_t sample_index = 0; sample_index < samples_per_case; ++sample_index) {
            const std::uint64_t gpu_bits = gpu_results[case_index][sample_index];
            const std::uint64_t simulator_bits = simulator_results[case_index][sample_index];
            if (is_within_tolerance(test_case, sample_index, simulator_bits, gpu_bits) ||
                ++mismatch_count > max_reported_mismatches)
                continue;
            mismatches << "operands" << std::hex;
            for (std::size_t i = 1; i < test_case.types.size(); ++i)
                mismatches << ' ' << generate_operand_bits(test_case.types[i], i - 1, sample_index);
            mismatches << ": GPU result " << gpu_bits << ", simulator result " << simulator_bits << '\n';
        }
        if (mismatch_count != 0)
            FAIL_CHECK(test_case.code << " differs in " << mismatch_count << " samples\n"
                                      << mismatches.str());
    }
    CHECK(results_file.flush());
}

}  // namespace custody::testing
