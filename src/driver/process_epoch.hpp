#pragma once

#include <atomic>

namespace custody::detail {

/// True while the calling thread runs one of custody's stream callbacks.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool is_running_callback = false;

/// The period of a process's life in which a driver may be called. It expires when the process begins to
/// exit, and in the child of a fork.
class process_epoch {
public:
    process_epoch() noexcept;

    bool is_expired() const noexcept { return current_epoch.load(std::memory_order_relaxed) != epoch_; }

    /// Registers an exit handler that expires the epoch. Exit handlers run in reverse order, so the epoch
    /// expires before any library that is already initialized shuts down.
    static void register_exit_handler() noexcept;

private:
    static void expire_current_epoch() noexcept { ++current_epoch; }

    static inline constinit std::atomic<unsigned> current_epoch{0};
    unsigned epoch_ = current_epoch.load();
};

}  // namespace custody::detail
