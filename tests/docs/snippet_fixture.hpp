#pragma once

#include <custody/custody.hpp>
#include <custody/mock/catch2.hpp>
#include <custody/mock/simulator.hpp>

#include <algorithm>
#include <iostream>

using trompeloeil::_;

/// The variables that the manual's code blocks use without declaring them.
struct snippet_fixture {
    custody::driver cuda;
    custody::mock::simulator gpu;
    custody::context context;
    custody::stream stream;
    custody::module code;
    custody::kernel<void(float*, float, std::size_t)> scale;
    custody::buffer<float> data;
    custody::host_buffer<float> pinned;
    std::string source;
    std::vector<float> input;
    std::vector<float> expected;
};
