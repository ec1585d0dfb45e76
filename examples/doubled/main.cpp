// Doubles three numbers on the GPU, or on the simulator with --simulate. Run it in the directory that
// contains scale.ptx.
#include "doubled.hpp"

#include <custody/mock/simulator.hpp>

#include <cstdio>

int main(int argc, char** argv) {
    const bool use_simulator = argc > 1 && std::string_view{argv[1]} == "--simulate";
    const auto values =
        custody::and_then(use_simulator ? custody::mock::simulator{}.driver() : custody::driver::load(),
                          [](const custody::driver& cuda) {
                              return doubled(cuda, std::array{1.0F, 2.0F, 3.0F});
                          });
    if (!values) {
        std::fprintf(stderr, "%s\n", values.error().message().c_str());
        return 1;
    }
    for (const float value : values.value()) std::printf("%g ", double{value});
    std::puts("");
}
