#include "unit/intercepting_fixture.hpp"

namespace custody::testing {

TEST_CASE_METHOD(context_fixture, "linker::add_file fails with errc::file_error for a missing file",
                 "[jit]") {
    CHECK(require_error(require_value(context.make_linker()).add_file("missing.ptx")) == errc::file_error);
}

TEST_CASE_METHOD(intercepting_fixture, "linker::report includes threads_per_block if an input requested it",
                 "[jit]") {
    const auto image_linker = require_value(context.make_linker());
    require_value(image_linker.add(get_common_kernels(), {.min_threads_per_block = 64}));
    CHECK(require_value(image_linker.report()).threads_per_block);
}

TEST_CASE_METHOD(intercepting_fixture, "linker::finish is not retried after it runs out of memory",
                 "[jit][error]") {
    const auto image_linker = require_value(context.make_linker());
    require_value(image_linker.add(get_common_kernels(), {.min_threads_per_block = 64}));
    fail_call(call::link_complete, CUDA_ERROR_OUT_OF_MEMORY);
    const error failure = require_error(image_linker.finish());
    CHECK(failure == errc::out_of_memory);
    CHECK(failure.partly_queued());  // which prevents the retry
}

}  // namespace custody::testing
