// Tests owners in static and thread-local storage, which outlive main: custody_process_exit
// [normal|fork|fault]. The program must exit with status 0 and print only "exited".
#include <custody/custody.hpp>
#include <custody/mock/simulator.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

namespace {

void require(bool condition, const char* expectation) {
    if (condition) return;
    std::fprintf(stderr, "check failed: %s\n", expectation);
    _exit(1);
}

/// One object of each owner type, with work queued on them.
struct owned_objects {
    explicit owned_objects(const custody::driver& cuda) : context(custody::context::primary(cuda).value()) {
        const auto recording = context.make_recording().value();
        recording.copy(data, pinned).value();
        graph = recording.finish().value();
        stream.replay(graph).value();
        for (int i = 0; i < 2; ++i) stream.allocate<int>(7).value();  // populates the block cache
    }

    custody::context context;
    custody::stream stream = context.make_stream().value();
    custody::event event = context.make_event().value();
    custody::pool pool = context.make_pool().value();
    custody::buffer<int> data = pool.allocate<int>(stream, 4).value();
    custody::pinned<std::vector<int>> pinned = context.pin(std::vector<int>(4)).value();
    custody::managed_buffer<int> managed = stream.allocate_managed<int>(4).value();
    custody::host_guard<int> guard = context.allocate_host<int>(4).value().write().value();
    custody::texture texture = custody::texture::over(stream.allocate_array<int>(4).value()).value();
    custody::module loaded_module =
        context
            .load(custody::image::from_ptx(
                      ".version 8.0 .target sm_75 .address_size 64 .visible .entry fail() { trap; }")
                      .value())
            .value();
    custody::graph graph;
};

/// Constructed before the driver is loaded, and therefore destroyed after the driver's own exit handlers run.
struct static_destructor_client {
    ~static_destructor_client() {
        require(objects->stream.synchronize().error() == custody::errc::not_permitted,
                "a call during exit fails with errc::not_permitted");
        objects.reset();
        std::puts("exited");
    }
    std::optional<owned_objects> objects;
} destroyed_last;

thread_local std::optional<owned_objects> thread_objects;

void start_copy_threads(const owned_objects& objects) {
    const std::vector<char> large_input(std::size_t{32} << 20);
    auto destination = objects.stream.upload(large_input).value();
    while (objects.context.cached().value().copy_threads == 0)
        objects.stream.copy(large_input, destination).value();
}

void exit_in_child() {
    const pid_t child = fork();
    if (child == 0) {
        require(thread_objects->stream.allocate<int>(7).error() == custody::errc::not_permitted,
                "a call in a forked child fails with errc::not_permitted");
        require(freopen("/dev/null", "w", stdout) != nullptr,
                "the child's stdout is redirected to /dev/null");
        std::exit(0);  // NOLINT(concurrency-mt-unsafe): the child has one thread
    }
    int status = 1;
    require(waitpid(child, &status, 0) == child && status == 0, "the child exits with status 0");
    require(thread_objects->stream.download(thread_objects->data).has_value(),
            "the parent can use its objects after the fork");
}

}  // namespace

int main(int argc, char** argv) {
    const std::string_view mode = argc > 1 ? argv[1] : "normal";
    const char* const driver_name = std::getenv("CUSTODY_TEST_DRIVER");  // NOLINT(concurrency-mt-unsafe)
    const bool is_gpu_driver = driver_name != nullptr && driver_name == std::string_view{"gpu"};
    const custody::driver cuda =
        is_gpu_driver ? custody::driver::load().value() : custody::mock::simulator{}.driver();
    cuda.tune({.copy_threads = 2});
    cuda.on_cleanup_failure([](const custody::error& failure) { require(false, failure.message().c_str()); });

    destroyed_last.objects.emplace(cuda);
    static const owned_objects destroyed_first{cuda};
    thread_objects.emplace(cuda);
    std::thread{[&] { thread_objects.emplace(cuda); }}.join();
    start_copy_threads(destroyed_first);

    if (mode == "fork") exit_in_child();
    if (mode == "fault") {
        destroyed_first.stream.launch(destroyed_first.loaded_module.kernel<void()>("fail").value(), {1, 1})
            .value();
        require(destroyed_first.stream.synchronize().error() == custody::errc::device_fault,
                "synchronize reports errc::device_fault");
    }
}
