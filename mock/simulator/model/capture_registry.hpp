#pragma once

#include "simulator/objects/stream.hpp"

#include <vector>

namespace custody::mock {

/// The stream captures that have begun and not ended.
class capture_registry {
public:
    const std::vector<std::shared_ptr<stream_capture>>& get_active_captures() const noexcept {
        return active_captures_;
    }

    /// Registers `capture`, and puts `origin` into capture mode.
    void begin_capture(const std::shared_ptr<stream_capture>& capture, simulated_stream& origin) {
        origin.capture_state.capture = active_captures_.emplace_back(capture);
    }

    /// Unregisters `capture`, and takes all of its streams out of capture mode. It does not destroy the
    /// graph. Pass a pointer that the caller owns, not the one in a stream, because this method resets those.
    void end_capture(const std::shared_ptr<stream_capture>& capture) {
        capture->has_ended = true;
        for (const auto& participant : capture->streams) {
            if (const stream_ptr stream = participant.lock()) stream->capture_state = {};
        }
        std::erase(active_captures_, capture);
    }

private:
    std::vector<std::shared_ptr<stream_capture>> active_captures_;
};

}  // namespace custody::mock
