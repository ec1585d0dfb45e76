// A library for LD_PRELOAD that delays threads randomly around mutex operations, so that rare interleavings
// become common. CUSTODY_JITTER selects the threads to delay: "main" for the main thread, or "others" for all
// other threads.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <random>
#include <string_view>
#include <thread>

namespace {

/// Constant-initialized, because a sanitizer locks mutexes before this library's constructor runs.
constinit enum class thread_group { none, main, others } delayed_threads = thread_group::none;

[[gnu::constructor]] void read_environment() {
    if (const char* const setting = std::getenv("CUSTODY_JITTER"))  // NOLINT(concurrency-mt-unsafe)
        delayed_threads = std::string_view{setting} == "main" ? thread_group::main : thread_group::others;
}

/// Sleeps with a probability that falls from 1/2 to 1/200, so that short-lived threads are delayed too.
void sleep_randomly() {
    if (delayed_threads == thread_group::none) return;
    thread_local const thread_group current_group =
        gettid() == getpid() ? thread_group::main : thread_group::others;
    if (current_group != delayed_threads) return;
    thread_local std::minstd_rand random{static_cast<unsigned>(gettid())};
    thread_local unsigned sleep_period = 2;
    if (random() % sleep_period != 0) return;
    sleep_period += sleep_period < 200 ? 1 : 0;
    std::this_thread::sleep_for(std::chrono::microseconds{random() % 2000});
}

auto* find_next_definition(const char* name) {
    return reinterpret_cast<int (*)(pthread_mutex_t*)>(dlsym(RTLD_NEXT, name));
}

}  // namespace

extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
    static auto* const lock = find_next_definition("pthread_mutex_lock");
    sleep_randomly();
    return lock(mutex);
}

extern "C" int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
    static auto* const unlock = find_next_definition("pthread_mutex_unlock");
    const int status = unlock(mutex);
    sleep_randomly();
    return status;
}
