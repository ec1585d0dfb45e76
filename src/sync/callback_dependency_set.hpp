#pragma once

#include "support/spin_mutex.hpp"
#include "sync/callback_dispatcher.hpp"

namespace custody::detail {

/// The callbacks on which a stream, an event or an allocation may depend. Work propagates these sets, so that
/// a callback's failure is returned only by a wait whose data the callback may have affected.
///
/// `inherit` takes no lock if the other set is empty or the two sets share one list.
class callback_dependency_set {
public:
    /// Adds the tasks of `source` whose callback indices are at most `max_callback_index`.
    void add(const std::shared_ptr<callback_source>& source, std::uint64_t max_callback_index);
    /// Adds every dependency of `other`.
    void inherit(const callback_dependency_set& other) {
        const entry_list* const other_list = other.get_list_address();
        if (other_list != nullptr && other_list != get_list_address()) [[unlikely]]
            merge_list(other.get_list());
    }
    /// Replaces the dependencies with those of `other`.
    void assign(const callback_dependency_set& other) noexcept {
        if (other.get_list_address() != get_list_address()) [[unlikely]]
            replace_list(other.get_list());
    }
    void clear() noexcept {
        if (get_list_address() != nullptr) [[unlikely]]
            replace_list(nullptr);
    }

    /// Removes and returns a stored failure of any callback in the set. Each failure is returned once.
    result<void> take_failure() const noexcept {
        if (!callback_dispatcher::is_any_failure_stored()) [[likely]]
            return success();
        return search_and_take_failure();
    }

private:
    struct entry {
        /// Expires when the source can report no more failures.
        std::weak_ptr<callback_source> source;
        std::uint64_t max_callback_index;
    };
    /// One entry for each source, sorted by `owner_before`. A list is immutable once it is shared.
    using entry_list = std::vector<entry>;
    using shared_list = std::shared_ptr<const entry_list>;

    const entry_list* get_list_address() const noexcept {
        return list_address_.load(std::memory_order_relaxed);
    }
    shared_list get_list() const noexcept;
    void replace_list(shared_list new_list) noexcept;
    void merge_list(const shared_list& other_list);
    result<void> search_and_take_failure() const noexcept;

    /// Equals `list_.get()`, and can be read without the lock.
    std::atomic<const entry_list*> list_address_{nullptr};
    mutable ranked_mutex<spin_mutex, lock_rank::callback_dependency_set> mutex_;
    shared_list list_;
};

}  // namespace custody::detail
