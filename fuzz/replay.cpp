// Replaces the fuzzing engine in a non-fuzzing build: fuzz_TARGET [--random COUNT] [PATH...]. Runs each file,
// and each file under each directory. With `--random`, first runs COUNT inputs from a fixed seed.
#include "fuzzing.hpp"

#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>

namespace {

/// Runs `count` pseudorandom inputs. Zero bytes select the common cases, so most inputs contain many.
void run_random_inputs(std::size_t count) {
    std::mt19937 random{1};
    for (std::size_t i = 0; i < count; ++i) {
        std::vector<std::uint8_t> bytes(random() % 400);
        const auto nonzero_period = 1 + random() % 6;
        for (std::uint8_t& byte : bytes)
            byte = static_cast<std::uint8_t>(random() % nonzero_period == 0 ? random() : 0);
        LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
    }
}

}  // namespace

int main(int argc, char** argv) {
    std::size_t replayed_count = 0;
    const auto replay_file = [&](const std::filesystem::path& path) {
        std::ifstream file{path, std::ios::binary};
        custody::fuzz::require(file.is_open(), "the input file is readable");
        const std::vector<std::uint8_t> bytes{std::istreambuf_iterator<char>{file}, {}};
        LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
        ++replayed_count;
    };
    auto arguments = std::span{argv, static_cast<std::size_t>(argc)}.subspan(1);
    if (arguments.size() >= 2 && arguments[0] == std::string_view{"--random"}) {
        run_random_inputs(std::stoul(arguments[1]));
        arguments = arguments.subspan(2);
    }
    for (const char* const path : arguments) {
        if (std::filesystem::is_directory(path)) {
            for (const auto& entry : std::filesystem::recursive_directory_iterator{path}) {
                if (entry.is_regular_file()) replay_file(entry);
            }
        } else {
            replay_file(path);
        }
    }
    std::cout << "replayed " << replayed_count << " inputs\n";
    return replayed_count == 0 ? 1 : 0;
}
