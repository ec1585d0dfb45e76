#include "commands/stream_sink.hpp"

#include "commands/pitched_region.hpp"

namespace custody::detail {

result<void> enqueue_memset(driver_state& cuda, CUstream stream,
                            const CUDA_MEMSET_NODE_PARAMS& parameters) noexcept {
    const auto enqueue_with = [&](auto value, auto call_1d, auto call_2d) {
        return parameters.height == 1 ? cuda.call(call_1d, parameters.dst, value, parameters.width, stream)
                                      : cuda.call(call_2d, parameters.dst, parameters.pitch, value,
                                                  parameters.width, parameters.height, stream);
    };
    switch (parameters.elementSize) {
        case 1:
            return enqueue_with(static_cast<unsigned char>(parameters.value), call::memset_d8_async,
                                call::memset_2d_d8_async);
        case 2:
            return enqueue_with(static_cast<unsigned short>(parameters.value), call::memset_d16_async,
                                call::memset_2d_d16_async);
        default: return enqueue_with(parameters.value, call::memset_d32_async, call::memset_2d_d32_async);
    }
}

result<void> stream_writer::add_pitched_copy(const pitched_region& destination,
                                             const pitched_region& source) {
    if (destination.context != nullptr) [[unlikely]] {
        const CUDA_MEMCPY3D_PEER parameters = make_peer_copy_parameters(destination, source);
        return enqueue(call::memcpy_3d_peer_async, &parameters);
    }
    const CUDA_MEMCPY3D parameters = make_copy_parameters(destination, source);
    return enqueue(call::memcpy_3d_async, &parameters);
}

[[gnu::flatten]] result<void> stream_sink::submit(operation_kind kind, std::span<access> accesses,
                                                  write_function write_commands) {
    return submit<write_function>(kind, accesses, write_commands);
}

result<void> locked_stream_sink::submit(operation_kind kind, std::span<access> accesses,
                                        write_function write_commands) {
    return stream.submit_locked(accesses, make_enqueue_function(stream, write_commands),
                                get_host_event_policy(kind));
}

}  // namespace custody::detail
