// Tests the behavior of owners after they are moved from or closed.
#include "support/fixtures.hpp"

namespace custody::testing {

TEST_CASE_METHOD(context_fixture, "moving a buffer transfers its id and leaves the source empty",
                 "[memory][lifetime]") {
    auto data = require_value(stream.allocate<float>(4));
    const auto id = data.id();
    const auto new_owner = std::move(data);
    CHECK(new_owner.id() == id);
    CHECK(to_string(id) == contains_substring{"buffer "});
    // NOLINTBEGIN(bugprone-use-after-move)
    CHECK(data.empty());
    CHECK(data.unsafe_handle() == 0);
    // NOLINTEND(bugprone-use-after-move)
}

TEST_CASE_METHOD(context_fixture, "operations on a moved-from buffer fail with errc::closed",
                 "[memory][lifetime]") {
    auto data = require_value(stream.allocate<float>(4));
    const auto new_owner = std::move(data);
    // NOLINTBEGIN(bugprone-use-after-move)
    CHECK(require_error(stream.download(data)) == errc::closed);
    CHECK(require_error(stream.upload(data)) == errc::closed);
    CHECK(require_error(stream.launch(scale, {1, 1}, data, 1.0F, 0U)) == errc::closed);
    CHECK(require_error(data.slice(0, 0)) == errc::closed);
    CHECK(require_error(data.device()) == errc::closed);
    CHECK(require_error(data.close()) == errc::closed);
    // NOLINTEND(bugprone-use-after-move)
}

TEST_CASE_METHOD(context_fixture, "a view stays valid after its buffer is moved from", "[memory][lifetime]") {
    auto data = require_value(stream.allocate<float>(4));
    const auto view = data.view();
    const auto new_owner = std::move(data);
    CHECK(require_value(stream.download(view)).size() == 4);
}

TEST_CASE_METHOD(context_fixture,
                 "host_buffer::read fails with errc::closed for a default-constructed buffer",
                 "[host_memory][lifetime]") {
    CHECK(require_error(host_buffer<int>{}.read()) == errc::closed);
}

TEST_CASE_METHOD(context_fixture, "event::query and stream::wait fail with errc::closed for a closed event",
                 "[event][lifetime]") {
    auto sync_event = require_value(context.make_event());
    require_value(sync_event.close());
    CHECK(require_error(sync_event.query()) == errc::closed);
    CHECK(require_error(stream.wait(sync_event)) == errc::closed);
}

TEST_CASE_METHOD(context_fixture, "module::kernels fails with errc::closed after close",
                 "[module][lifetime]") {
    require_value(common_module.close());
    CHECK(require_error(common_module.kernels()) == errc::closed);
}

TEST_CASE_METHOD(context_fixture, "stream::synchronize fails with errc::closed after close",
                 "[stream][lifetime]") {
    require_value(stream.close());
    CHECK(require_error(stream.synchronize()) == errc::closed);
}

TEST_CASE_METHOD(context_fixture, "a closed context has no id, and make_stream fails with errc::closed",
                 "[context][lifetime]") {
    require_value(context.close());
    CHECK(require_error(context.make_stream()) == errc::closed);
    CHECK(to_string(context.id()) == "closed object");
}

}  // namespace custody::testing
