// Which callbacks' failures a callback_dependency_set returns, and which sources it keeps allocated.
#include "sync/callback_dependency_set.hpp"
#include "support/fixtures.hpp"

#include <memory_resource>

namespace custody::testing {
namespace {

using detail::callback_dependency_set;

/// Counts the blocks that are still allocated.
struct counting_resource final : std::pmr::memory_resource {
    void* do_allocate(std::size_t bytes, std::size_t alignment) override {
        ++block_count;
        return std::pmr::new_delete_resource()->allocate(bytes, alignment);
    }
    void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override {
        --block_count;
        std::pmr::new_delete_resource()->deallocate(block, bytes, alignment);
    }
    bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

    int block_count = 0;
};

struct callback_source_fixture : driver_fixture {
    using source_pointer = std::shared_ptr<detail::callback_source>;

    source_pointer make_source() {
        return std::allocate_shared<detail::callback_source>(
            std::pmr::polymorphic_allocator<>{&source_memory}, dispatcher);
    }
    /// Runs failing tasks with callback indices 1 to 3 for each of `sources`. Returns one digit for each
    /// source, such as "201": the highest index whose failure `dependencies` returned.
    std::string probe_max_indices(const callback_dependency_set& dependencies) const {
        std::string digits;
        for (const source_pointer& source : sources) {
            digits += '0';
            for (const std::uint64_t callback_index : {1U, 2U, 3U}) {
                const auto task = detail::make_host_task([] { throw 1; });
                task->callback_index = callback_index;
                dispatcher->run_task(*task, source);
                const bool was_failure_returned = !dependencies.take_failure();
                if (was_failure_returned) {
                    ++digits.back();
                } else {
                    REQUIRE_FALSE(dispatcher->take_failure());
                }
            }
        }
        return digits;
    }

    counting_resource source_memory;
    std::shared_ptr<detail::callback_dispatcher> dispatcher =
        std::make_shared<detail::callback_dispatcher>(cuda);
    std::array<source_pointer, 3> sources{make_source(), make_source(), make_source()};
};

/// Provides a set that has inherited from another. Each test runs for every pair of initial sets in which
/// each source has a maximum index of 0 (absent), 1 or 2.
struct inherited_set_fixture : callback_source_fixture {
    inherited_set_fixture() {
        // Each base-3 digit is the maximum index of one source.
        unsigned derived_digits = GENERATE(range(0U, 27U));
        unsigned base_digits = GENERATE(range(0U, 27U));
        for (const source_pointer& source : sources) {
            const unsigned derived_index = std::exchange(derived_digits, derived_digits / 3) % 3;
            const unsigned base_index = std::exchange(base_digits, base_digits / 3) % 3;
            if (derived_index != 0) derived_set.add(source, derived_index);
            if (base_index != 0) base_set.add(source, base_index);
            base_indices += std::to_string(base_index);
            merged_indices += std::to_string(std::max(derived_index, base_index));
        }
        derived_set.inherit(base_set);
    }

    callback_dependency_set derived_set;
    callback_dependency_set base_set;
    /// Both have the format that `probe_max_indices` returns.
    std::string base_indices;
    std::string merged_indices;
};

}  // namespace

TEST_CASE_METHOD(inherited_set_fixture,
                 "callback_dependency_set::inherit keeps the higher index of each source",
                 "[sync][callback]") {
    CHECK(probe_max_indices(derived_set) == merged_indices);
    CHECK(probe_max_indices(base_set) == base_indices);
}

TEST_CASE_METHOD(inherited_set_fixture, "callback_dependency_set::assign replaces the dependencies",
                 "[sync][callback]") {
    derived_set.assign(base_set);
    CHECK(probe_max_indices(derived_set) == base_indices);
}

TEST_CASE_METHOD(inherited_set_fixture, "callback_dependency_set::clear removes every dependency",
                 "[sync][callback]") {
    derived_set.clear();
    CHECK(probe_max_indices(derived_set) == "000");
    CHECK_FALSE(detail::callback_dispatcher::is_any_failure_stored());
}

TEST_CASE_METHOD(callback_source_fixture,
                 "callback_dependency_set::add erases the entries of expired sources", "[sync][callback]") {
    callback_dependency_set dependencies;
    dependencies.add(sources[0], 1);
    for (int i = 0; i < 100; ++i) dependencies.add(make_source(), 1);
    CHECK(source_memory.block_count == 4);  // `sources`, and the one that was added last
    CHECK(probe_max_indices(dependencies) == "100");
}

TEST_CASE_METHOD(callback_source_fixture,
                 "callback_source::take_failure succeeds after its dispatcher is destroyed",
                 "[sync][callback]") {
    dispatcher.reset();
    CHECK(sources[0]->take_failure());
}

}  // namespace custody::testing
