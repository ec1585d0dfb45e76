#include "simulator/model/thread_registry.hpp"

#include "simulator/core/driver_error.hpp"

#include <atomic>

namespace custody::mock {

thread_state& thread_registry::get_current_thread() {
    static std::atomic<std::uint64_t> last_thread_id;
    thread_local const std::uint64_t thread_id = ++last_thread_id;
    thread_state& state = threads_[thread_id];
    state.id = thread_id;
    return state;
}

context_ptr thread_registry::get_top_context() {
    const auto& stack = get_current_thread().context_stack;
    require(!stack.empty(), CUDA_ERROR_INVALID_CONTEXT);
    return stack.back();
}

context_ptr thread_registry::get_current_context() {
    context_ptr context = get_top_context();
    require(context->is_active, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    return context;
}

}  // namespace custody::mock
