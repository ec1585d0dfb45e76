#include "support/fixtures.hpp"

namespace custody::testing {
namespace {

/// Returns a relocatable unit whose kernel calls `triple`, which it does not define.
const image& get_caller_unit() {
    static const image compiled_image =
        require_value(compile(R"(
        extern "C" __device__ int triple(int value);
        template <int N> __global__ void run(int* output) { *output = triple(N); })",
                              {.relocatable = true, .instantiate = {"run<7 * 2>"}}));
    return compiled_image;
}

/// Returns a relocatable unit that defines `triple`.
const image& get_helper_unit() {
    static const image compiled_image =
        require_value(compile(read_text(get_data_path("images/helper.cu")), {.relocatable = true}));
    return compiled_image;
}

struct link_fixture : context_fixture {
    /// Loads `linked_image`, launches its kernel `run<7 * 2>` and returns the value that the kernel writes.
    int run_linked_kernel(const image& linked_image) const {
        auto output = require_value(stream.allocate<int>(1));
        require_value(stream.launch(
            require_value(require_value(context.load(linked_image)).kernel<void(int*)>("run<7 * 2>")), {1, 1},
            output));
        return require_value(stream.download(output))[0];
    }
};

/// Provides a linker to which the caller unit has been added.
struct partial_link_fixture : link_fixture {
    partial_link_fixture() { require_value(jit_linker.add(get_caller_unit())); }

    linker jit_linker = require_value(context.make_linker());
};

}  // namespace

TEST_CASE_METHOD(link_fixture, "linker::finish returns a cubin that outlives the linker", "[jit][lifetime]") {
    const image linked_image = [&] {
        auto original_linker = require_value(context.make_linker());
        require_value(original_linker.add(get_caller_unit()));
        const auto jit_linker = std::move(original_linker);
        require_value(jit_linker.add(get_helper_unit(), {.optimization = optimization_level::o1}));
        const image finished_image = require_value(jit_linker.finish());
        CHECK(require_value(jit_linker.report()).errors.text.empty());
        return finished_image;
    }();
    CHECK(linked_image.kind() == image_kind::cubin);
    CHECK(run_linked_kernel(linked_image) == 42);
}

TEST_CASE_METHOD(partial_link_fixture, "linker::add and linker::finish fail with errc::closed after finish",
                 "[jit]") {
    require_value(jit_linker.add(get_helper_unit()));
    require_value(jit_linker.finish());
    CHECK(require_error(jit_linker.finish()) == errc::closed);
    CHECK(require_error(jit_linker.add(get_helper_unit())) == errc::closed);
    CHECK(require_value(jit_linker.report()).errors.text.empty());
}

TEST_CASE_METHOD(partial_link_fixture, "linker::add_file accepts fatbins, objects, libraries and cubins",
                 "[jit][image]") {
    const auto path = get_data_path("images") / GENERATE("12.4", "13.0") /
                      GENERATE("helper.fatbin", "helper.o", "libhelper.a", "helper.cubin");
    CAPTURE(path);
    const bool is_machine_code = path.extension() == ".cubin";
    // The cubins contain machine code for compute capability 9.x, which the simulator cannot run.
    if (is_machine_code && require_value(require_value(context.device()).compute_capability()).major != 9)
        return;
    require_value(jit_linker.add_file(path));
    const image linked_image = require_value(jit_linker.finish());
    if (is_machine_code && simulator) {
        CHECK(require_value(require_value(context.load(linked_image)).kernel_count()) == 1);
    } else {
        CHECK(run_linked_kernel(linked_image) == 42);
    }
}

TEST_CASE_METHOD(partial_link_fixture, "linker::finish reports an undefined symbol", "[jit][error]") {
    const error failure = require_error(jit_linker.finish());
    CHECK(failure == errc::link_failed);
    CHECK(failure.detail() == contains_substring{"Undefined reference to 'triple'"});
}

TEST_CASE_METHOD(partial_link_fixture, "linker::add reports a duplicate symbol, after which finish fails",
                 "[jit][error]") {
    require_value(jit_linker.add(get_helper_unit()));
    const error failure = require_error(jit_linker.add(get_helper_unit()));
    CHECK(failure == errc::link_failed);
    CHECK(failure.detail() == contains_substring{"Multiple definition of 'triple'"});
    CHECK(require_error(jit_linker.finish()) == errc::link_failed);
}

TEST_CASE_METHOD(partial_link_fixture,
                 "linker::add reports only the current input's invalid PTX and remains usable",
                 "[jit][error]") {
    const auto make_invalid_ptx = [](const std::string& instruction) {
        return require_value(image::from_ptx(".version 8.0\n.target sm_75\n.address_size 64\n.func f() { " +
                                             instruction + "; }"));
    };
    CHECK(require_error(jit_linker.add(make_invalid_ptx("first"))).detail() == contains_substring{"first"});
    const error second_failure = require_error(jit_linker.add(make_invalid_ptx("second")));
    CHECK(second_failure.detail() == contains_substring{"second"});
    CHECK(second_failure.detail() != contains_substring{"first"});
    require_value(jit_linker.add(get_helper_unit()));
    CHECK(run_linked_kernel(require_value(jit_linker.finish())) == 42);
}

TEST_CASE_METHOD(partial_link_fixture, "linker::add_file rejects code that is not relocatable",
                 "[jit][error]") {
    CHECK(require_error(jit_linker.add_file(get_data_path("images/13.0/sample.cubin"))).message() ==
          contains_substring{"-rdc=true"});
}

TEST_CASE_METHOD(partial_link_fixture, "linker::add rejects an option that applies only to the whole link",
                 "[jit][error]") {
    CHECK(require_error(jit_linker.add(get_helper_unit(), {.error_log_bytes = 100})).message() ==
          contains_substring{"error_log_bytes"});
}

TEST_CASE_METHOD(link_fixture, "a linker handle can be released, borrowed and adopted", "[jit][unsafe]") {
    auto original_linker = require_value(context.make_linker());
    require_value(original_linker.add(get_helper_unit()));
    const released_link released = require_value(unsafe_release(original_linker));
    CHECK(!original_linker.is_open());
    CHECK(require_value(unsafe_borrow(context, released.handle)).unsafe_handle() == released.handle);

    const auto adopted_linker = require_value(unsafe_adopt(context, released.handle));
    require_value(adopted_linker.add(get_caller_unit()));
    CHECK(run_linked_kernel(require_value(adopted_linker.finish())) == 42);
    CHECK(require_value(adopted_linker.report()).errors.text.empty());
}

TEST_CASE_METHOD(link_fixture, "linker resolves an extern __shared__ array to another unit's definition",
                 "[jit]") {
    const auto jit_linker = require_value(context.make_linker());
    require_value(jit_linker.add(require_value(compile(
        "__shared__ int elements[4]; __device__ void store() { elements[1] = 5; }", {.relocatable = true}))));
    require_value(
        jit_linker.add(require_value(compile(R"(
        extern __shared__ int elements[4];
        __device__ void store();
        template <int> __global__ void run(int* output) { store(); *output = elements[1]; })",
                                             {.relocatable = true, .instantiate = {"run<7 * 2>"}}))));
    CHECK(run_linked_kernel(require_value(jit_linker.finish())) == 5);
}

TEST_CASE_METHOD(link_fixture, "linker::add reports a variable size mismatch without losing the context",
                 "[jit][error]") {
    const auto jit_linker = require_value(context.make_linker());
    require_value(jit_linker.add(require_value(compile("__device__ double level;", {.relocatable = true}))));
    const auto referencing_unit =
        require_value(compile("extern __device__ int level; __global__ void get(int* out) { *out = level; }",
                              {.relocatable = true}));
    const error failure = require_error(jit_linker.add(referencing_unit));
    CHECK(failure == errc::link_failed);
    CHECK(failure.message() == contains_substring{"Size doesn't match for 'level'"});
    require_value(stream.synchronize());
}

}  // namespace custody::testing
