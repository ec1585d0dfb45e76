#include "support/lock_order_checker.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>

namespace custody::detail {
namespace {

constinit thread_local held_lock* newest_held_lock = nullptr;

}  // namespace

void held_lock::check_order() const noexcept {
    if (newest_held_lock == nullptr || newest_held_lock->max_position_ < position_) return;
    const position held_position = newest_held_lock->max_position_;
    std::fprintf(stderr,
                 "custody: lock order violation: locking rank %d (key %" PRIu64
                 ") while holding rank %d (key %" PRIu64 ")\n",
                 static_cast<int>(position_.first), position_.second, static_cast<int>(held_position.first),
                 held_position.second);
    std::abort();
}

void held_lock::link() noexcept {
    older_ = std::exchange(newest_held_lock, this);
    newer_ = nullptr;
    max_position_ = older_ == nullptr ? position_ : std::max(position_, older_->max_position_);
    if (older_ != nullptr) older_->newer_ = this;
}

void held_lock::unlink() noexcept {
    if (older_ != nullptr) older_->newer_ = newer_;
    (newer_ != nullptr ? newer_->older_ : newest_held_lock) = older_;
}

void held_lock::check_none_held(const char* user_code) noexcept {
    if (newest_held_lock == nullptr) return;
    std::fprintf(stderr, "custody: %s can run while a lock of rank %d is held\n", user_code,
                 static_cast<int>(newest_held_lock->position_.first));
    std::abort();
}

}  // namespace custody::detail
