#pragma once

#include "support/fixtures.hpp"

namespace custody::testing {

/// Adds the primary context of simulated device 1. Neither context has granted access to the other.
struct two_device_fixture : context_fixture {
    explicit two_device_fixture(const mock::simulator_options& options = {.devices = 2})
        : context_fixture(options) {}

    /// Returns the options for two devices that cannot be peers.
    static mock::simulator_options make_non_peer_options() {
        return {.devices = 2, .peers = std::vector<std::pair<int, int>>{}};
    }

    custody::context remote_context = require_value(context::primary(cuda, 1));
    custody::stream remote_stream = require_value(remote_context.make_stream());
    kernel<void(float*, float, std::size_t)> remote_scale =
        require_value(require_value(remote_context.load(get_common_kernels()))
                          .kernel<void(float*, float, std::size_t)>("scale"));
    /// On device 0.
    buffer<float> data = require_value(stream.upload(std::vector{1.0F, 2.0F}));
};

}  // namespace custody::testing
