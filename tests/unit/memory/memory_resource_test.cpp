// The contract of memory_resource, checked for every resource that allocates.
#include "context/context_state.hpp"
#include "memory/pool_state.hpp"
#include "unit/intercepting_fixture.hpp"

namespace custody::testing {
namespace {

enum class resource_kind { pool, user_pool, device_cache, unpooled, pinned, pinned_cache, managed, array };

resource_kind generate_resource_kind() {
    using enum resource_kind;
    return GENERATE(pool, user_pool, device_cache, unpooled, pinned, pinned_cache, managed, array);
}

struct memory_resource_fixture : intercepting_fixture {
    static constexpr std::size_t block_bytes = 256;

    memory_resource_fixture() { intercepted.tune({.copy_threads = 0}); }

    detail::memory_resource& get_resource() const {
        detail::context_resources& resources = state.resources;
        const auto& user_pool = static_cast<detail::pool_state&>(*detail::private_access::get_state(pool));
        const std::array<detail::memory_resource*, 8> by_kind{
            &resources.pool,   &user_pool.get_resource(), &resources.device_cache, &resources.unpooled,
            &resources.pinned, &resources.pinned_cache,   &resources.managed,      &resources.arrays};
        return *by_kind.at(static_cast<std::size_t>(kind));
    }

    detail::allocation_request make_request(std::size_t bytes) const {
        using detail::allocation_request;
        const extent size{bytes};
        if (kind == resource_kind::pinned || kind == resource_kind::pinned_cache)
            return allocation_request::create<std::uint8_t, memory_space::host>(size, {});
        if (kind == resource_kind::managed)
            return allocation_request::create<std::uint8_t, memory_space::managed>(size, {});
        if (kind == resource_kind::array)
            return allocation_request::create<std::uint8_t, memory_space::array>(size, {});
        return allocation_request::create<std::uint8_t, memory_space::device>(size, {});
    }

    detail::block_result allocate(std::size_t bytes = block_bytes) const {
        const detail::allocation_request request = make_request(bytes);
        return state.device.run([&] {
            return get_resource().allocate({request, bytes, &internal_stream, true});
        });
    }

    /// Makes every driver call that allocates memory fail.
    void fail_allocation_calls() {
        for (const call_id call : allocation_calls) fail_call(call, CUDA_ERROR_OUT_OF_MEMORY);
    }

    std::size_t count_calls(std::initializer_list<call_id> call_ids) {
        std::size_t call_count = 0;
        for (const call_id call : call_ids) call_count += get_call_count(call);
        return call_count;
    }
    std::size_t count_frees() {
        return count_calls({call::mem_free, call::mem_free_async, call::mem_free_host, call::array_destroy});
    }

    static constexpr std::initializer_list<call_id> allocation_calls{
        call::mem_alloc_from_pool_async, call::mem_alloc, call::mem_host_alloc, call::mem_alloc_managed,
        call::array_create};

    const resource_kind kind = generate_resource_kind();
    const custody::pool pool = require_value(context.make_pool({.max_bytes = 2 * block_bytes}));
    detail::context_state& state = detail::get_context_state(get_context_core(context));
    const detail::stream_state& internal_stream =
        static_cast<detail::stream_state&>(*detail::private_access::get_state(stream));
};

}  // namespace

TEST_CASE_METHOD(memory_resource_fixture, "memory_resource::allocate returns distinct blocks of the size",
                 "[memory]") {
    CAPTURE(kind);
    auto first = require_value(allocate());
    auto second = require_value(allocate());
    CHECK(first->bytes == block_bytes);
    CHECK(first->address != 0);
    CHECK(first->address != second->address);
    get_resource().deallocate(std::move(first));
    get_resource().deallocate(std::move(second));
}

TEST_CASE_METHOD(memory_resource_fixture, "memory_resource::allocate does not allocate zero bytes",
                 "[memory]") {
    CAPTURE(kind);
    get_resource().deallocate(require_value(allocate(0)));
    require_value(context.trim());
    CHECK(count_calls(allocation_calls) == 0);
    CHECK(count_frees() == 0);
}

TEST_CASE_METHOD(memory_resource_fixture, "memory_resource::allocate can be repeated after a failure",
                 "[memory]") {
    CAPTURE(kind);
    fail_allocation_calls();
    for (int attempt = 0; attempt < 3; ++attempt) {
        const error failure = require_error(allocate());
        CHECK(failure.status() == CUDA_ERROR_OUT_OF_MEMORY);
        CHECK(failure.message() == contains_substring{"256 bytes"});
    }
    stop_intercepting();
    get_resource().deallocate(require_value(allocate()));
}

TEST_CASE_METHOD(memory_resource_fixture, "memory_resource::deallocate does not wait for pending accesses",
                 "[memory]") {
    CAPTURE(kind);
    auto block = require_value(allocate());
    const stream_blocker blocker{stream};
    require_value(state.device.run([&] {
        return internal_stream.submit_initial_write(block->tracker, block_bytes,
                                                    [](CUstream) -> result<void> { return success(); });
    }));
    get_resource().deallocate(std::move(block));
    CHECK(count_calls({call::mem_free, call::mem_free_host, call::array_destroy}) == 0);
    CHECK(require_value(stream.query()) == progress::pending);
}

TEST_CASE_METHOD(memory_resource_fixture, "memory_resource::trim lets every deallocated block be freed",
                 "[memory]") {
    CAPTURE(kind);
    get_resource().deallocate(require_value(allocate()));
    require_value(state.device.run([&] { return get_resource().trim(); }));
    require_value(stream.synchronize());
    CHECK(count_frees() == 1);
}

TEST_CASE_METHOD(memory_resource_fixture, "memory_resource::disown leaves the memory allocated", "[memory]") {
    CAPTURE(kind);
    auto block = require_value(allocate());
    const CUdeviceptr address = block->address;
    require_value(stream.synchronize());
    get_resource().disown(std::move(block));
    require_value(context.trim());
    CHECK(count_frees() == 0);
    const auto free_memory = detail::get_free_function(make_request(block_bytes).space);
    CHECK(state.device.run([&] { return free_memory(state.device.cuda, address); }));
}

}  // namespace custody::testing
