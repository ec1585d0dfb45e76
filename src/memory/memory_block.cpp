#include "memory/memory_block.hpp"

namespace custody::detail {

memory_block::~memory_block() {
    release_quota();
    if (keep_alive) assert_no_lock_held("the deleter of external memory");
}

result<progress> memory_block::try_release() {
    if (!tracker.poll_idle()) return progress::pending;
    if (free_memory != nullptr) CUSTODY_TRY(free_memory(device.cuda, address));
    return progress::done;
}

// The memory of a keep-alive object survives the context, and other contexts' work may still be using it.
result<progress> memory_block::try_release_after_loss() {
    return !keep_alive || tracker.poll_idle() ? progress::done : progress::pending;
}

leak_policy memory_block::get_leak_policy() noexcept {
    if (tracker.is_used_by_other_context(device)) return leak_policy::resource_and_context;
    return keep_alive ? leak_policy::resource : leak_policy::none;
}

void memory_block::release_quota() noexcept {
    if (const auto charged_quota = std::exchange(quota, nullptr)) charged_quota->release_bytes(bytes);
}

}  // namespace custody::detail
