#include "driver/process_epoch.hpp"

#include <pthread.h>

#include <cstdlib>

namespace custody::detail {

process_epoch::process_epoch() noexcept {
    [[maybe_unused]] static const bool are_handlers_registered = [] {
        register_exit_handler();
        return pthread_atfork(nullptr, nullptr, expire_current_epoch) == 0;
    }();
}

void process_epoch::register_exit_handler() noexcept { std::atexit(expire_current_epoch); }

}  // namespace custody::detail
