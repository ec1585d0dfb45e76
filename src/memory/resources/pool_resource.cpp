#include "memory/resources/pool_resource.hpp"

#include <custody/managed.hpp>

namespace custody::detail {
namespace {

/// A pool's memory belongs to the device, so it must be freed even after the context is lost, and it stays
/// valid for other contexts when this one is destroyed.
class pool_block final : public memory_block {
public:
    using memory_block::memory_block;

    // While several streams use the block it stays deferred: a free on one would make that wait for the
    // others.
    result<progress> try_release() override {
        const auto only_stream = tracker.find_only_stream();
        if (!only_stream) return progress::pending;
        stream_timeline* const timeline = only_stream->get();
        if (timeline == nullptr) return free_immediately();
        if (!timeline->accepts_internal_work(device) || device.is_lost())
            return tracker.poll_idle() ? free_immediately() : progress::pending;
        return free_on_stream(*timeline);
    }
    result<progress> try_release_after_loss() override { return try_release(); }
    context_requirement get_context_requirement() const noexcept override {
        return context_requirement::current_or_none;
    }
    leak_policy get_leak_policy() noexcept override { return leak_policy::none; }

private:
    result<progress> free_immediately() noexcept {
        const auto free_result = device.cuda.call(call::mem_free, address);
        release_quota();  // after the free, because this permits the pool's destruction
        CUSTODY_TRY(free_result);
        return progress::done;
    }

    result<progress> free_on_stream(stream_timeline& timeline) noexcept {
        sequence_number sequence = 0;
        const auto free_result = timeline.submit(
            [&](CUstream stream) { return device.cuda.call(call::mem_free_async, address, stream); },
            event_policy::lazy, sequence);
        if (!free_result && free_result.error() == errc::closed)
            return progress::pending;  // another thread has just closed the idle stream
        release_quota();
        CUSTODY_TRY(free_result);
        timeline.sequences.set_last_free(sequence);
        return progress::done;
    }
};

}  // namespace

result<std::size_t> get_default_release_threshold(const custody::device& gpu) noexcept {
    return map(gpu.total_memory(), [](std::size_t total_bytes) { return total_bytes / 16; });
}

result<CUmemoryPool> create_driver_pool(device_context& device) noexcept {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = location{device.gpu}.unsafe_handle();
    return device.cuda.get(call::mem_pool_create, &properties);
}

result<void> set_release_threshold(device_context& device, CUmemoryPool pool,
                                   std::optional<std::size_t> threshold_bytes) noexcept {
    CUSTODY_TRY_ASSIGN(cuuint64_t value, threshold_bytes ? result<std::size_t>{*threshold_bytes}
                                                         : get_default_release_threshold(device.gpu));
    return device.cuda.call(call::mem_pool_set_attribute, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &value);
}

block_result pool_resource::allocate(const block_request& request) {
    std::unique_ptr<memory_block> block =
        request.bytes == 0
            ? make_block(request)
            : std::make_unique<pool_block>(context_.device, memory_space::device, request.bytes);
    block->granted_devices = &granted_devices_;
    if (request.bytes == 0) return block;

    CUSTODY_TRY_ASSIGN(CUmemoryPool pool, get_pool());
    const auto enqueue = [&](CUstream stream) {
        return add_size_to_error(context_.device.cuda.call(call::mem_alloc_from_pool_async, &block->address,
                                                           request.bytes, pool, stream),
                                 request.bytes);
    };
    CUSTODY_TRY(request.stream->submit_initial_write(block->tracker, request.bytes, enqueue));
    return block;
}

// The driver may accept a grant to a device that cannot be a peer, and fail a later allocation instead.
result<void> pool_resource::grant_access(const custody::device& peer) {
    CUSTODY_TRY_ASSIGN(CUmemoryPool pool, get_pool());
    device_context& device = context_.device;
    CUSTODY_TRY_ASSIGN(const peer_access support, peer.query_peer_access(device.gpu));
    if (support == peer_access::unsupported || get_device_bit(peer.ordinal()) == 0)
        return error{errc::unsupported, "device {} cannot be a peer of device {}", peer.ordinal(),
                     device.gpu.ordinal()};
    if (peer != device.gpu) {
        const CUmemAccessDesc grant{location{peer}.unsafe_handle(), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        CUSTODY_TRY(device.cuda.call(call::mem_pool_set_access, pool, &grant, std::size_t{1}));
    }
    granted_devices_ |= get_device_bit(peer.ordinal());
    return success();
}

context_pool_resource::~context_pool_resource() {
    if (pool_ == nullptr) return;
    const auto destroy_pool = [&]() -> result<progress> {
        CUSTODY_TRY(context_.device.cuda.call(call::mem_pool_destroy, pool_));
        return progress::done;
    };
    context_.device.release(destroy_pool, destroy_pool);  // a pool survives the loss of its context
}

block_result context_pool_resource::allocate(const block_request& request) {
    if (request.bytes != 0) context_.releases.release_completed();
    return pool_resource::allocate(request);
}

result<CUmemoryPool> context_pool_resource::get_pool() {
    if (is_ready_.load(std::memory_order_acquire)) return pool_;
    return context_.device.run([&]() -> result<CUmemoryPool> {
        const std::lock_guard lock{mutex_};
        if (pool_ == nullptr) {
            CUSTODY_TRY_ASSIGN(pool_, create_driver_pool(context_.device));
        }
        CUSTODY_TRY(set_release_threshold(context_.device, pool_, std::nullopt));
        is_ready_.store(true, std::memory_order_release);
        return pool_;
    });
}

result<void> context_pool_resource::trim() noexcept {
    if (!is_ready_.load(std::memory_order_acquire)) return success();
    return context_.device.cuda.call(call::mem_pool_trim_to, pool_, std::size_t{0});
}

}  // namespace custody::detail
