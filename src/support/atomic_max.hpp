#pragma once

#include <atomic>

namespace custody::detail {

/// Atomically sets `maximum` to the greater of its current value and `value`.
template <class Number>
void atomic_store_max(std::atomic<Number>& maximum, Number value) noexcept {
    Number current = maximum.load(std::memory_order_relaxed);
    while (current < value && !maximum.compare_exchange_weak(current, value, std::memory_order_release)) {
    }
}

}  // namespace custody::detail
