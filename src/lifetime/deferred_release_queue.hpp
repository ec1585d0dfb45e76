#pragma once

#include "lifetime/driver_resource.hpp"

namespace custody::detail {

/// A thread-safe FIFO queue that owns resources. It is intrusive, so it never allocates. Its destructor
/// destroys the remaining resources without releasing their handles.
class deferred_release_queue {
public:
    deferred_release_queue() = default;
    deferred_release_queue(const deferred_release_queue&) = delete;
    deferred_release_queue& operator=(const deferred_release_queue&) = delete;
    ~deferred_release_queue() {
        while (front_ != nullptr) delete std::exchange(front_, front_->next_in_queue_);
    }

    std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }

    void push_back(std::unique_ptr<driver_resource> resource) noexcept {
        const std::lock_guard lock{mutex_};
        driver_resource*& link = front_ == nullptr ? front_ : back_->next_in_queue_;
        link = back_ = resource.release();
        ++size_;
    }

    /// Removes and returns the oldest resource, or null if the queue is empty.
    std::unique_ptr<driver_resource> pop_front() noexcept {
        const std::lock_guard lock{mutex_};
        std::unique_ptr<driver_resource> resource{front_};
        if (resource) {
            front_ = std::exchange(resource->next_in_queue_, nullptr);
            --size_;
        }
        return resource;
    }

    /// Removes each resource in turn and passes it to `visit(std::unique_ptr<driver_resource>&)`, with no
    /// lock held. The resource returns to the queue unless `visit` takes it.
    template <class Visitor>
    void visit_each(Visitor visit) noexcept {
        for (std::size_t remaining_count = size(); remaining_count > 0; --remaining_count) {
            auto resource = pop_front();
            if (!resource) break;
            visit(resource);
            if (resource) push_back(std::move(resource));
        }
    }

    /// Keeps `resource`, and the host data that it owns, until the process exits. Takes no lock.
    static void leak(std::unique_ptr<driver_resource> resource) noexcept {
        // The list keeps the resources reachable, so that leak checkers do not report them.
        static constinit std::atomic<driver_resource*> leaked_list{nullptr};
        driver_resource* const leaked = resource.release();
        leaked->next_in_queue_ = leaked_list.exchange(leaked);
    }
    /// Leaks every resource. Takes no lock, so no other thread may be using the queue.
    void leak_all() noexcept {
        while (front_ != nullptr)
            leak(std::unique_ptr<driver_resource>{std::exchange(front_, front_->next_in_queue_)});
    }

private:
    ranked_mutex<std::mutex, lock_rank::deferred_release_queue> mutex_;
    driver_resource* front_ = nullptr;
    driver_resource* back_ = nullptr;
    std::atomic<std::size_t> size_{0};
};

}  // namespace custody::detail
