// Objects that are closed, default-constructed or moved from.
#include "support/fixtures.hpp"

namespace custody::testing {
namespace {

template <class... Objects>
bool are_default_handles_null() {
    return ((Objects{}.unsafe_handle() == nullptr) && ...);
}

}  // namespace

TEST_CASE("unsafe_handle is null for a default-constructed object", "[lifetime][unsafe]") {
    CHECK(are_default_handles_null<context, stream, event, custody::module, any_kernel, graph, pool,
                                   array_buffer<int>>());
}

TEST_CASE_METHOD(context_fixture, "linker::unsafe_handle is null after close", "[lifetime][jit]") {
    auto image_linker = require_value(context.make_linker());
    CHECK(image_linker.unsafe_handle() != nullptr);
    require_value(image_linker.close());
    CHECK(image_linker.unsafe_handle() == nullptr);
}

TEST_CASE("a closed any_kernel has no name, symbol or parameters", "[lifetime][kernel]") {
    CHECK(any_kernel{}.name().empty());
    CHECK(any_kernel{}.symbol().empty());
    CHECK(any_kernel{}.parameters().empty());
}

TEST_CASE("id is the same for every closed object", "[lifetime]") { CHECK(event{}.id() == context{}.id()); }

TEST_CASE_METHOD(context_fixture, "context::is_open is true for a new context", "[lifetime][context]") {
    CHECK(context.is_open());
}

TEST_CASE_METHOD(context_fixture, "every operation fails with errc::closed for a closed object or operand",
                 "[lifetime][error]") {
    const custody::context closed_context;
    const custody::stream closed_stream;
    const buffer<int> closed_buffer;
    auto data = require_value(stream.allocate<float>(1));
    auto array = require_value(stream.allocate_array<int>(1));
    kernel_argument moved_argument{1.0F};
    const std::array arguments{kernel_argument{data}, std::move(moved_argument),
                               kernel_argument{std::size_t{1}}};
    // NOLINTNEXTLINE(bugprone-use-after-move)
    const std::array incomplete_arguments{arguments[0], moved_argument, arguments[2]};

    for (const error& failure :
         {require_error(context.grant_access(closed_context)),
          require_error(require_value(context.make_pool()).grant_access(closed_context)),
          require_error(require_value(context.make_event()).since(event{})),
          require_error(closed_stream.fill(array, 1)), require_error(closed_stream.upload_value(1)),
          require_error(stream.prefetch(managed_buffer<int>{}, location::host())),
          require_error(stream.launch_dynamic(any_kernel{}, {1, 1}, arguments)),
          require_error(stream.launch_dynamic(scale, {1, 1}, incomplete_arguments)),
          require_error(stream.fill(buffer<int>{}, 1)),
          require_error(stream.fill(buffer<int>{}.slice(0, 0), 1)), require_error(closed_buffer.as<char>()),
          require_error(closed_context.allocate_host<int>(1)), require_error(closed_stream.allocate<int>(1)),
          require_error(pinned<std::vector<int>>{}.unpin()), require_error(recording{}.finish()),
          require_error(linker{}.finish())})
        CHECK(failure == errc::closed);
}

}  // namespace custody::testing
