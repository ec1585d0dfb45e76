// The lock order checker. It aborts, so each violation runs in a child process.
#include "support/ranked_mutex.hpp"
#include "support/child_process.hpp"
#include "unit/intercepting_fixture.hpp"

#include <thread>

namespace custody::testing {
namespace {

using detail::lock_rank;

struct checked_mutex_fixture {
    /// Returns what the checker prints if it aborts `body`, and otherwise an empty string.
    static std::string get_violation(const std::function<void()>& body) {
        const child_process_result child = run_in_child_process([&] {
            body();
            return true;
        });
        REQUIRE(child.aborted != child.succeeded);
        return child.aborted ? child.stderr_text : "";
    }

    /// Blocks on each of `mutexes` in turn, and returns what the checker prints.
    static std::string lock_in_order(auto&... mutexes) {
        return get_violation([&] {
            (mutexes.lock(), ...);
            (mutexes.unlock(), ...);
        });
    }

    detail::checked_mutex<std::mutex, lock_rank::recording> low_rank;
    detail::checked_mutex<std::mutex, lock_rank::access_tracker> first_key{1};
    detail::checked_mutex<std::mutex, lock_rank::access_tracker> second_key{2};
    detail::checked_mutex<std::mutex, lock_rank::cleanup_handler> high_rank;
};

}  // namespace

TEST_CASE_METHOD(checked_mutex_fixture, "checked_mutex::lock accepts increasing ranks and keys", "[sync]") {
    CHECK(lock_in_order(low_rank, first_key, second_key, high_rank).empty());
}

TEST_CASE_METHOD(checked_mutex_fixture, "checked_mutex::lock aborts on a decreasing rank", "[sync]") {
    CHECK(lock_in_order(high_rank, low_rank) == contains_substring{"lock order violation"});
}

TEST_CASE_METHOD(checked_mutex_fixture, "checked_mutex::lock aborts on a decreasing key", "[sync]") {
    CHECK(lock_in_order(second_key, first_key) == contains_substring{"(key 1) while holding"});
}

TEST_CASE_METHOD(checked_mutex_fixture, "checked_mutex::lock aborts instead of deadlocking on itself",
                 "[sync]") {
    CHECK(lock_in_order(low_rank, low_rank) == contains_substring{"lock order violation"});
}

TEST_CASE_METHOD(checked_mutex_fixture, "checked_mutex::try_lock is permitted in any order", "[sync]") {
    const std::lock_guard lock{high_rank};
    CHECK(std::unique_lock{low_rank, std::try_to_lock}.owns_lock());
}

TEST_CASE_METHOD(checked_mutex_fixture, "checked_mutex::lock compares with the highest rank held", "[sync]") {
    CHECK(get_violation([&] {
              const std::lock_guard lock{high_rank};
              const std::unique_lock newest_lock{low_rank, std::try_to_lock};
              first_key.lock();
          }) == contains_substring{"lock order violation"});
}

TEST_CASE_METHOD(checked_mutex_fixture, "held_lock::check_none_held aborts while a mutex is held", "[sync]") {
    CHECK(get_violation([&] {
              low_rank.lock();
              high_rank.lock();
              low_rank.unlock();
              detail::held_lock::check_none_held("a deleter");
          }) == contains_substring{"a deleter can run while a lock"});
}

TEST_CASE_METHOD(checked_mutex_fixture, "held_lock::check_none_held ignores other threads' locks", "[sync]") {
    const std::lock_guard lock{low_rank};
    bool did_return = false;
    std::jthread{[&] {
        detail::held_lock::check_none_held("a deleter");
        did_return = true;
    }}.join();
    CHECK(did_return);
}

TEST_CASE("unchecked_mutex adds no state to its mutex", "[sync]") {
    STATIC_REQUIRE(sizeof(detail::unchecked_mutex<std::mutex>) == sizeof(std::mutex));
}

#ifdef CUSTODY_CHECK_LOCK_ORDER
TEST_CASE_METHOD(checked_mutex_fixture, "stream::unsafe_scope aborts if its function would run under a lock",
                 "[sync][unsafe]") {
    CHECK(get_violation([&] {
              const intercepting_fixture gpu;
              const std::lock_guard lock{low_rank};
              static_cast<void>(gpu.stream.unsafe_scope(uses{}, [](CUstream) {}));
          }) == contains_substring{"the function of an unsafe_scope can run while a lock"});
}

TEST_CASE_METHOD(checked_mutex_fixture, "callback_dispatcher::run_task aborts if a lock is held",
                 "[sync][callback]") {
    CHECK(get_violation([&] {
              const intercepting_fixture gpu;
              const std::lock_guard lock{low_rank};
              get_context_core(gpu.context).callbacks->run_task(*detail::make_host_task([] {}), nullptr);
          }) == contains_substring{"a stream callback can run while a lock"});
}
#endif

}  // namespace custody::testing
