// custody_probe | custody_score EXPECTED_RESULTS DIFFERENCES
//
// Succeeds if the input differs from the real driver's results in exactly the observations listed in
// DIFFERENCES. Observations that depend on NVIDIA's compiler (register counts, a log's wording and length) or
// on undefined behavior (stale handles, anything after a crash of the real driver) are not compared.
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <regex>
#include <set>

namespace {

using observations = std::vector<std::string>;

std::string strip_compiler_details(std::string line) {
    static const std::pair<std::regex, const char*> rules[] = {
        {std::regex{R"(regs:\d+/threads:\d+)"}, "loaded"},
        {std::regex{"/differs"}, ""},
        {std::regex{R"-(([=:])"[^"]{8,}")-"}, "$1text"},
        {std::regex{R"((touched|nul|slot):(1[7-9]|[2-9]\d|\d{3,}))"}, "$1:long"}};
    for (const auto& [detail, replacement] : rules) line = std::regex_replace(line, detail, replacement);
    return line;
}

std::map<std::string, observations> read_cases(std::istream& input) {
    std::map<std::string, observations> cases;
    for (std::string name, line; std::getline(input, name, '\t') && std::getline(input, line);) {
        std::istringstream tokens{strip_compiler_details(line)};
        cases[name].assign(std::istream_iterator<std::string>{tokens}, {});
    }
    return cases;
}

/// Returns the key of each known difference: a case name, a tab and a label.
std::set<std::string> read_differences(std::istream& input) {
    std::set<std::string> known_differences;
    for (std::string line; std::getline(input, line);)
        known_differences.insert(line.substr(0, line.rfind('\t')));
    return known_differences;
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    std::ifstream expected_file{argv[1]};
    std::ifstream differences_file{argv[2]};
    std::set<std::string> known_differences = read_differences(differences_file);
    auto actual_cases = read_cases(std::cin);
    std::size_t compared_count = 0;
    std::size_t matched_count = 0;
    std::size_t unexpected_count = 0;
    for (const auto& [name, expected] : read_cases(expected_file)) {
        if (name.starts_with("stale.") || name == "jit.disk_cache") continue;
        observations& actual = actual_cases[name];
        actual.resize(expected.size(), "<missing>");
        for (std::size_t i = 0; i < expected.size() && expected[i].find("CRASH(") == std::string::npos; ++i) {
            ++compared_count;
            if (actual[i] == expected[i]) {
                ++matched_count;
            } else if (known_differences.erase(name + '\t' + expected[i].substr(0, expected[i].find('='))) ==
                       0) {
                std::cout << name << ": expected " << expected[i] << ", got " << actual[i] << '\n';
                ++unexpected_count;
            }
        }
    }
    for (const std::string& entry : known_differences)
        std::cout << entry << ": listed as a difference, but matches the expected result\n";
    std::cout << matched_count << " of " << compared_count << " observations match\n";
    return compared_count != 0 && unexpected_count == 0 && known_differences.empty() ? 0 : 1;
}
