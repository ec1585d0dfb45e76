// User code (a deleter or the cleanup handler) runs with no lock held. Each test has the user code wait for
// a second thread whose call needs the lock in question.
#include "unit/intercepting_fixture.hpp"

#include <bit>
#include <future>

namespace custody::testing {
namespace {

struct user_code_fixture : intercepting_fixture {
    /// Runs `call` on a second thread, and records whether it returns within the timeout. Only the first call
    /// has an effect.
    void run_on_second_thread(std::function<void()> call) {
        if (was_second_thread_started.exchange(true)) return;
        second_thread = std::async(std::launch::async, std::move(call));
        did_second_thread_return = second_thread.wait_for(5s) == std::future_status::ready;
    }

    /// Joins the second thread, and returns whether it had returned while the user code was waiting for it.
    bool join_second_thread() {
        if (second_thread.valid()) second_thread.get();
        return did_second_thread_return;
    }

    /// Leaves a borrowed view in the deferred release queue, with its work completed. Releasing the view runs
    /// `deleter`.
    void defer_deleter(std::function<void()> deleter) {
        {
            const stream_blocker blocker{stream};
            require_value(unsafe_borrow<device_view<int>>(
                stream, std::bit_cast<int*>(external_memory.unsafe_handle()), external_memory.size(), {},
                std::shared_ptr<void>{this, [deleter = std::move(deleter)](void*) { deleter(); }}));
        }
        synchronize_raw_handle(stream);
    }

    /// Makes the next cuCtxPopCurrent take effect, but report a failure, as does its retry.
    void fail_next_context_restore() {
        intercept(call::ctx_pop_current, [this, attempt_count = std::make_shared<std::atomic<int>>(0)] {
            const int attempt = (*attempt_count)++;
            CUcontext popped_context = nullptr;
            if (attempt == 0) cuda.unsafe_table()(call::ctx_pop_current, &popped_context);
            return attempt < 2 ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
        });
    }

    buffer<int> external_memory = require_value(stream.allocate<int>(4));
    std::future<void> second_thread;
    std::atomic<bool> was_second_thread_started{false};
    bool did_second_thread_return = false;
};

}  // namespace

TEST_CASE_METHOD(user_code_fixture, "context::trim runs a deleter with no lock held", "[lifetime]") {
    defer_deleter([&] { run_on_second_thread([&] { static_cast<void>(context.trim()); }); });
    require_value(context.trim());
    CHECK(join_second_thread());
}

TEST_CASE_METHOD(user_code_fixture, "context::allocate_host runs a deleter with no lock held", "[lifetime]") {
    defer_deleter([&] { run_on_second_thread([&] { static_cast<void>(context.trim()); }); });
    const auto pinned_memory = require_value(context.allocate_host<int>(1));
    CHECK(join_second_thread());
}

TEST_CASE_METHOD(user_code_fixture, "context::trim runs the cleanup handler with no lock held",
                 "[lifetime]") {
    {
        auto pinned_memory = require_value(context.allocate_host<int>(4));
        const stream_blocker blocker{stream};
        require_value(stream.copy(external_memory, pinned_memory));
        require_value(pinned_memory.close());
    }
    may_leak = true;
    fail_call(call::mem_free_host, CUDA_ERROR_UNKNOWN, 1);
    intercepted.on_cleanup_failure(
        [&](const error&) { run_on_second_thread([&] { static_cast<void>(context.trim()); }); });
    require_value(context.trim());
    CHECK(join_second_thread());
}

TEST_CASE_METHOD(user_code_fixture, "recording::fill runs no deleter under its lock if a capture fails",
                 "[lifetime][graph]") {
    const auto recording = require_value(context.make_recording());
    auto target = require_value(stream.allocate<int>(4));
    defer_deleter([&] { run_on_second_thread([&] { static_cast<void>(recording.finish()); }); });
    fail_call(call::graph_add_memset_node, CUDA_ERROR_INVALID_VALUE);
    fail_call(call::stream_create, CUDA_ERROR_UNKNOWN);
    CHECK_FALSE(recording.fill(target, 7));
    require_value(stream.synchronize());
    CHECK(join_second_thread());
}

TEST_CASE_METHOD(user_code_fixture, "stream::wait reports a failed context restore with no lock held",
                 "[lifetime][stream]") {
    const auto other_context = open_context(1);
    const auto other_stream = require_value(other_context.make_stream());
    intercepted.on_cleanup_failure(
        [&](const error&) { run_on_second_thread([&] { static_cast<void>(stream.wait(other_stream)); }); });
    // The other stream's event is created under both streams' locks, with its context pushed.
    intercept(call::event_create, [&] {
        if (!was_second_thread_started) fail_next_context_restore();
        return CUDA_SUCCESS;
    });
    require_value(stream.wait(other_stream));
    CHECK(join_second_thread());
}

TEST_CASE_METHOD(user_code_fixture, "stream::replay reports a failed context restore with no lock held",
                 "[lifetime][graph]") {
    const auto other_context = open_context(1);
    auto other_memory = require_value(other_context.allocate_host<int>(4));
    const auto recording = require_value(context.make_recording());
    require_value(recording.copy(external_memory, other_memory));
    const auto graph = require_value(recording.finish());
    intercepted.on_cleanup_failure(
        [&](const error&) { run_on_second_thread([&] { static_cast<void>(graph.dot()); }); });
    // With a context current, the graph checks the other context by pushing it, under the graph's lock.
    const driver_table& table = cuda.unsafe_table();
    REQUIRE(table(call::ctx_set_current, context.unsafe_handle()) == CUDA_SUCCESS);
    fail_next_context_restore();
    require_value(stream.replay(graph));
    CHECK(join_second_thread());
    REQUIRE(table(call::ctx_set_current, nullptr) == CUDA_SUCCESS);
}

}  // namespace custody::testing
