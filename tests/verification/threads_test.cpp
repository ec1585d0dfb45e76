#include "support/fixtures.hpp"

#include <deque>
#include <mutex>
#include <random>
#include <thread>

namespace custody::testing {
namespace {

/// A queue through which threads pass objects to other threads, which destroy them.
class shared_object_pool {
public:
    template <class Object>
    void push(Object object) {
        const std::lock_guard lock{mutex_};
        items_.push_back(std::make_shared<Object>(std::move(object)));
    }
    void destroy_oldest() {
        std::shared_ptr<void> oldest;  // declared before the lock, so that it is destroyed after the unlock
        const std::lock_guard lock{mutex_};
        if (items_.empty()) return;
        oldest = std::move(items_.front());
        items_.pop_front();
    }

private:
    std::mutex mutex_;
    std::deque<std::shared_ptr<void>> items_;
};

}  // namespace

TEST_CASE_METHOD(context_fixture, "sixteen threads that share objects lose no update",
                 "[threads][sync][lifetime]") {
    constexpr int thread_count = 16;
    const int round_count = static_cast<int>(get_environment_number("CUSTODY_THREAD_ROUNDS", 30));
    cuda.tune(GENERATE(tuning{}, tuning::off()));
    const auto increment = require_value(stream.upload(std::vector{1}));
    const device_view<int> total = require_value(stream.allocate<int>(1));
    const host_view<int, 0> call_count = require_value(context.allocate_host<int, 0>({}));
    const auto count_call = [](int& count) { ++count; };
    const auto recorded_commands = require_value(context.make_recording());
    require_value(recorded_commands.launch(add, {1, 1}, increment, total, total, 1U));
    require_value(recorded_commands.call(uses{call_count}, count_call));
    const auto shared_graph = require_value(recorded_commands.finish());
    shared_object_pool object_pool;

    // Each round increments `total` and `call_count`, on either the thread's stream or the shared stream.
    const auto run_round = [&](std::mt19937& random) -> result<void> {
        CUSTODY_TRY_ASSIGN(auto thread_context, context::primary(cuda));
        CUSTODY_TRY_ASSIGN(auto thread_stream, thread_context.make_stream());
        const custody::stream& selected_stream = random() % 4 == 0 ? stream : thread_stream;
        CUSTODY_TRY_ASSIGN(auto pinned, thread_context.allocate_host<int>(1));
        CUSTODY_TRY_ASSIGN(auto addend, selected_stream.allocate<int>(1));
        CUSTODY_TRY(selected_stream.copy(increment, pinned));
        CUSTODY_TRY(thread_stream.copy(pinned, addend));
        if (random() % 2 == 0) {
            CUSTODY_TRY(selected_stream.replay(shared_graph));
        } else {
            CUSTODY_TRY(selected_stream.launch(add, {1, 1}, addend, total, total, 1U));
            CUSTODY_TRY(selected_stream.call(uses{call_count}, [=, released_by_callback = addend.view()](
                                                                   int& count) { count_call(count); }));
        }
        if (random() % 4 == 0)
            CUSTODY_TRY(map(pinned.read(), [&](auto guard) { object_pool.push(std::move(guard)); }));
        if (random() % 16 == 0) CUSTODY_TRY(thread_context.trim());
        object_pool.push(std::move(pinned));
        object_pool.push(std::move(thread_stream));
        object_pool.push(std::move(addend));
        for (int i = 0; i < 3; ++i) object_pool.destroy_oldest();
        return success();
    };

    std::vector<result<void>> thread_results(thread_count, success());
    {
        std::vector<std::jthread> threads;
        threads.reserve(thread_count);
        for (result<void>& thread_result : thread_results) {
            threads.emplace_back([&, random = std::mt19937{threads.size()}]() mutable {
                for (int i = 0; i < round_count && thread_result; ++i) thread_result = run_round(random);
            });
        }
    }
    for (const auto& thread_result : thread_results) require_value(thread_result);
    CHECK(require_value(stream.download(total)) == std::vector{thread_count * round_count});
    CHECK(*require_value(call_count.read()) == thread_count * round_count);
    require_value(context.synchronize());
}

}  // namespace custody::testing
