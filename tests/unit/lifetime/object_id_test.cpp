#include "support/fixtures.hpp"
#include "support/unique_number.hpp"

#include <set>
#include <sstream>
#include <thread>

namespace custody::testing {

TEST_CASE_METHOD(context_fixture, "make_object_id returns distinct numbers on different threads",
                 "[lifetime]") {
    std::set<std::uint64_t> numbers;
    for (int thread_index = 0; thread_index < 3; ++thread_index) {
        std::jthread{[&] {
            // Each thread reserves 1024 numbers at a time, so this needs a second reservation.
            for (int i = 0; i < 1100; ++i) numbers.insert(context.make_event().value().id().number);
        }}.join();
    }
    CHECK(numbers.size() == 3300);
}

TEST_CASE_METHOD(context_fixture, "operator<< prints the kind of an object_id", "[lifetime]") {
    std::ostringstream output;
    output << context.id();
    CHECK(output.str() == contains_substring{"context "});
}

TEST_CASE("generate_unique_number returns consecutive numbers from a thread's batch", "[lifetime]") {
    struct counter_tag {};
    CHECK(detail::generate_unique_number<counter_tag>() == 1);
    CHECK(detail::generate_unique_number<counter_tag>() == 2);
}

}  // namespace custody::testing
