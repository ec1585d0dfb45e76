#include "support/spin_mutex.hpp"

#include "support/polling.hpp"

namespace custody::detail {

void spin_mutex::lock_contended() noexcept {
    wait_until([&] { return !is_locked_.load(std::memory_order_relaxed) && try_lock(); });
}

}  // namespace custody::detail
