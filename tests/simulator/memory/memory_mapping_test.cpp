#include "simulator/memory/transfer.hpp"
#include "simulator/model/launch_memory.hpp"
#include "support/fixtures.hpp"

#include <array>

namespace custody::testing::aliasing {
namespace {

constexpr std::uint64_t mapping_size = 64;

/// Two mappings of one 128-byte `physical_memory`, at physical offsets 16 and 48. Offsets 32 to 64 of
/// `lower_mapping` therefore alias offsets 0 to 32 of `upper_mapping`.
struct aliased_memory_fixture {
    mock::allocation_ptr create_mapping(std::size_t number, std::uint64_t physical_offset) const {
        auto mapping = std::make_shared<mock::allocation>(
            mock::memory_kind::device, mock::memory_mapping{.base = number << 20,
                                                            .size = mapping_size,
                                                            .physical = physical,
                                                            .physical_offset = physical_offset});
        mapping->type_name = "allocation";
        mapping->number = number;
        physical->add_mapping();
        return mapping;
    }
    /// Creates an operation on a new queue, so that it is unordered with every other operation.
    mock::operation_ptr create_operation() {
        return queues.enqueue(queues.create_queue(), {"stream", 1}, {}, {}, {});
    }
    void fill_bytes(const mock::operation_ptr& writer, const mock::allocation_ptr& mapping,
                    std::uint64_t offset, std::uint64_t byte_count) {
        mock::fill_memory(checker, writer, {.address = mapping->base + offset, .block = mapping},
                          {byte_count}, 42, 1);
    }

    mock::call_tracker calls;
    mock::finding_log findings{calls, ""};
    mock::access_checker checker{findings};
    mock::work_queues queues;
    std::shared_ptr<mock::physical_memory> physical = std::make_shared<mock::physical_memory>(128, false);
    mock::allocation_ptr lower_mapping = create_mapping(1, 16);
    mock::allocation_ptr upper_mapping = create_mapping(2, 48);
};

}  // namespace

TEST_CASE_METHOD(aliased_memory_fixture, "memory_mapping aliases share their bytes", "[simulator][memory]") {
    fill_bytes(create_operation(), lower_mapping, 40, 8);
    CHECK(upper_mapping->data() == lower_mapping->data() + 32);
    CHECK(upper_mapping->data()[8] == std::byte{42});
    CHECK(upper_mapping->data()[16] != std::byte{42});
}

TEST_CASE_METHOD(aliased_memory_fixture, "memory_mapping aliases share their initialization state",
                 "[simulator][memory]") {
    fill_bytes(create_operation(), lower_mapping, 40, 8);
    CHECK(upper_mapping->is_initialized(8, 16));
    CHECK_FALSE(upper_mapping->is_initialized(7, 16));
    CHECK_FALSE(upper_mapping->is_initialized(8, 17));
    upper_mapping->mark_uninitialized(8, 12);
    CHECK_FALSE(lower_mapping->is_initialized(40, 44));
    CHECK(lower_mapping->is_initialized(44, 48));
}

TEST_CASE_METHOD(aliased_memory_fixture,
                 "access_checker reports unordered writes through two aliases as a race",
                 "[simulator][memory][sync]") {
    fill_bytes(create_operation(), lower_mapping, 40, 8);
    fill_bytes(create_operation(), upper_mapping, 12, 8);
    REQUIRE(findings.get_entries().size() == 1);
    CHECK(findings.get_entries()[0].kind == mock::finding_kind::race);
    CHECK(findings.get_entries()[0].text == contains_substring{"bytes 12 to 16 of allocation 2"});
}

TEST_CASE_METHOD(aliased_memory_fixture, "access_checker accepts ordered writes through two aliases",
                 "[simulator][memory][sync]") {
    const mock::operation_ptr first_writer = create_operation();
    const mock::operation_ptr second_writer = create_operation();
    second_writer->order_after(*first_writer);
    fill_bytes(first_writer, lower_mapping, 40, 8);
    fill_bytes(second_writer, upper_mapping, 12, 8);
    CHECK(findings.get_entries().empty());
}

TEST_CASE_METHOD(aliased_memory_fixture, "access_checker accepts unordered writes to disjoint physical bytes",
                 "[simulator][memory][sync]") {
    // Offset 16 is adjacent to the first write. Offset 40 equals its offset, but is in the other mapping.
    const std::uint64_t upper_offset = GENERATE(16U, 40U);
    fill_bytes(create_operation(), lower_mapping, 40, 8);
    fill_bytes(create_operation(), upper_mapping, upper_offset, 8);
    CHECK(findings.get_entries().empty());
}

TEST_CASE_METHOD(aliased_memory_fixture,
                 "launch_memory::find_block makes the initialized ranges relative to the mapping",
                 "[simulator][memory][kernel]") {
    // The first range starts before `upper_mapping`, and the second is inside it.
    lower_mapping->mark_written(28, 36);
    lower_mapping->mark_written(40, 48);
    mock::address_space addresses{calls, findings, queues, 0};
    const mock::object_registry objects{calls, findings};
    const std::array argument_allocations{upper_mapping};
    mock::launch_memory memory{addresses,
                               checker,
                               objects,
                               std::make_shared<mock::simulated_context>(),
                               create_operation(),
                               argument_allocations};

    const mock::ptx::memory_block& block = memory.find_block(upper_mapping->base, 1, false);
    CHECK(block.bytes == upper_mapping->data());
    for (std::uint64_t offset = 0; offset < mapping_size; ++offset) {
        CAPTURE(offset);
        CHECK(block.is_any_initialized(offset, offset + 1) == (offset < 4 || (offset >= 8 && offset < 16)));
    }
}

}  // namespace custody::testing::aliasing
