#pragma once

#include "simulator/objects/context.hpp"

#include <unordered_map>
#include <vector>

namespace custody::mock {

/// The driver's state for one host thread.
struct thread_state {
    /// A nonzero id that, unlike an operating system's thread id, is never reused.
    std::uint64_t id = 0;
    /// A destroyed context stays on the stack, even if another context reuses its handle.
    std::vector<context_ptr> context_stack;
    CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
};

/// The state of each thread that has called the driver.
class thread_registry {
public:
    thread_state& get_current_thread();
    /// Returns the top of the calling thread's context stack, even if that context has been destroyed. Fails
    /// the call with `CUDA_ERROR_INVALID_CONTEXT` if the stack is empty.
    context_ptr get_top_context();
    /// Returns the calling thread's current context. Fails the call with `CUDA_ERROR_INVALID_CONTEXT` if
    /// there is none, and with `CUDA_ERROR_CONTEXT_IS_DESTROYED` if it is not active.
    context_ptr get_current_context();
    /// Fails the call as `get_current_context` does.
    void require_current_context() { get_current_context(); }

private:
    std::unordered_map<std::uint64_t, thread_state> threads_;
};

}  // namespace custody::mock
