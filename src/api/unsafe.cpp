#include "api/memory.hpp"
#include "graph/graph_state.hpp"
#include "jit/linker_state.hpp"
#include "memory/sampler_state.hpp"
#include "module/module_state.hpp"
#include "stream/event_state.hpp"

#include <custody/unsafe.hpp>

namespace custody {
namespace detail {
namespace {

/// Returns a public `Object` whose state is `make_state(context)`. Fails with `errc::invalid_argument` if
/// `handle` is null.
template <class Object, class MakeState>
result<Object> wrap_as(const context& parent, const void* handle, call_site site,
                       MakeState make_state) noexcept {
    const auto& context_pointer = private_access::get_state(parent);
    return with_context(context_pointer, site, [&](auto&) -> result<Object> {
        if (handle == nullptr) return error{errc::invalid_argument, "the handle is null"};
        CUSTODY_TRY_ASSIGN(auto state, make_state(context_pointer));
        return private_access::make<Object>(std::move(state));
    });
}

result<void> validate_unique_reference(const auto& reference) noexcept {
    if (reference.use_count() == 1) return success();
    return error{errc::busy, "the handle cannot be released while {} other objects hold a reference to it",
                 reference.use_count() - 1};
}

/// Returns the result of `release_handle(state)`, and closes `api_object` if it succeeds. Fails with
/// `errc::busy` if another object holds a reference to the state.
template <class State, class Release>
auto release_as(owner& api_object, call_site site, Release release_handle) noexcept {
    auto handle = with_state<State>(api_object, site, [&](State& state) -> decltype(release_handle(state)) {
        CUSTODY_TRY(validate_unique_reference(private_access::get_state(api_object)));
        return release_handle(state);
    });
    if (handle) private_access::get_mutable_state(api_object).reset();
    return handle;
}

}  // namespace

result<context> wrap_handle(const driver& cuda, CUcontext handle, ownership handle_ownership,
                            call_site site) noexcept {
    return with_driver(cuda, site, [&](driver_state& cuda_state) -> result<context> {
        if (handle == nullptr) return error{errc::invalid_argument, "the handle is null"};
        CUSTODY_TRY_ASSIGN(auto wrapped_context, open_external_context(cuda, handle));
        device_context& device = private_access::get_state(wrapped_context)->device;
        if (handle_ownership == ownership::borrowed) return wrapped_context;
        if (device.is_primary()) {
            // Custody has retained the primary context itself, so it releases the reference that it adopts. A
            // failed release counts as attempted, so it goes to the cleanup handler and not to the caller.
            if (const auto release_result =
                    cuda_state.call(call::primary_ctx_release, device.gpu.unsafe_handle());
                !release_result)
                cuda_state.cleanup.report(release_result.error());
        } else if (device.is_owned()) {
            return error{errc::invalid_argument,
                         "the context cannot be adopted, because custody already owns it"};
        } else {
            device.acquire_ownership();
        }
        return wrapped_context;
    });
}

result<stream> wrap_handle(const context& parent, CUstream handle, ownership handle_ownership,
                           call_site site) noexcept {
    return wrap_as<stream>(
        parent, handle, site, [&](const auto& context_pointer) -> result<std::shared_ptr<stream_state>> {
            if (handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD)
                return error{errc::invalid_argument,
                             "CU_STREAM_LEGACY and CU_STREAM_PER_THREAD cannot be wrapped, because they "
                             "refer to a different stream in each context or thread"};
            CUcontext stream_context = nullptr;
            CUSTODY_TRY(context_pointer->device.cuda.call(call::stream_get_ctx, handle, &stream_context));
            if (stream_context != context_pointer->device.get_handle())
                return error{errc::context_mismatch, "the stream handle does not belong to context {}",
                             context_pointer->id.number};
            return stream_state::wrap(context_pointer, handle, handle_ownership);
        });
}

result<event> wrap_handle(const context& parent, CUevent handle, ownership handle_ownership,
                          call_site site) noexcept {
    return wrap_as<event>(parent, handle, site,
                          [&](const auto& context_pointer) -> result<std::shared_ptr<event_state>> {
                              // Assume that the event has timing and has been recorded. Otherwise the driver
                              // reports the error.
                              auto state = std::make_shared<event_state>(context_pointer, true);
                              state->was_recorded = true;
                              state->handle.set(handle, handle_ownership);
                              return state;
                          });
}

result<custody::module> wrap_handle(const context& parent, CUmodule handle, ownership handle_ownership,
                                    call_site site) noexcept {
    return wrap_as<custody::module>(
        parent, handle, site, [&](const auto& context_pointer) -> result<std::shared_ptr<module_state>> {
            const auto opaque_image = std::make_shared<image_state>();
            opaque_image->may_have_unlisted_variables = true;
            auto state = std::make_shared<module_state>(context_pointer, to_image(opaque_image));
            CUSTODY_TRY(state->wrap(handle, handle_ownership));
            return state;
        });
}

result<linker> wrap_handle(const context& parent, CUlinkState handle, ownership handle_ownership,
                           call_site site) noexcept {
    return wrap_as<linker>(parent, handle, site,
                           [&](const auto& context_pointer) -> result<std::shared_ptr<linker_state>> {
                               auto state = std::make_shared<linker_state>(context_pointer, link_options{});
                               CUSTODY_TRY(state->wrap(handle, handle_ownership));
                               return state;
                           });
}

result<pool> wrap_handle(const context& parent, CUmemoryPool handle, ownership handle_ownership,
                         call_site site) noexcept {
    return wrap_as<pool>(parent, handle, site,
                         [&](const auto& context_pointer) -> result<std::shared_ptr<pool_state>> {
                             auto state = std::make_shared<pool_state>(context_pointer);
                             state->wrap(handle, handle_ownership);
                             return state;
                         });
}

result<graph> wrap_handle(const context& parent, CUgraphExec handle, std::span<const access> accesses,
                          ownership handle_ownership, call_site site) noexcept {
    return wrap_as<graph>(parent, handle, site,
                          [&](const auto& context_pointer) -> result<std::shared_ptr<graph_state>> {
                              auto state = std::make_shared<graph_state>(context_pointer);
                              CUSTODY_TRY(validate_all_reachable(*state, accesses));
                              state->wrap(handle, accesses, handle_ownership);
                              return state;
                          });
}

memory_result wrap_memory(const stream& ordering_stream, const void* handle,
                          const allocation_request& request, const pitches& requested_pitches,
                          ownership handle_ownership, const std::shared_ptr<void>& keep_alive,
                          call_site site) noexcept {
    return with_state<stream_state>(ordering_stream, site, [&](auto& self) -> memory_result {
        if (request.space == memory_space::array && (requested_pitches.row || requested_pitches.slice))
            return error{errc::invalid_argument,
                         "an array has no pitch, so pitches::row and pitches::slice must be unset"};
        CUSTODY_TRY_ASSIGN(const layout shape,
                           layout::create(request.size, request.element_bytes, request.alignment,
                                          requested_pitches.row, requested_pitches.slice));
        auto memory = std::make_shared<allocation>(self.context, request.space, shape);
        const external_memory external{handle, handle_ownership, keep_alive};
        CUSTODY_TRY(memory->allocate_from(get_context_state(*self.context).resources.external,
                                          {.buffer = request,
                                           .bytes = shape.get_footprint_bytes(),
                                           .stream = &self,
                                           .external = &external}));
        return memory_result{std::move(memory)};
    });
}

result<void> release_memory_ownership(owner& buffer, const void* container, call_site site) noexcept {
    return release_as<allocation>(buffer, site,
                                  [&](allocation& memory) { return memory.release_ownership(container); });
}

}  // namespace detail

using detail::release_as;

result<CUcontext> unsafe_release(context& released_object, call_site site) noexcept {
    auto& state = detail::private_access::get_mutable_state(released_object);
    auto handle = detail::with_context(state, site, [&](auto&) -> result<CUcontext> {
        CUSTODY_TRY(detail::validate_unique_reference(state));
        state->device.release_ownership();
        return state->device.get_handle();
    });
    if (handle) state.reset();
    return handle;
}

result<CUstream> unsafe_release(stream& released_object, call_site site) noexcept {
    return release_as<detail::stream_state>(released_object, site, [](auto& self) -> result<CUstream> {
        CUSTODY_TRY(synchronize_stream(*self.timeline));
        return self.timeline->release_handle();
    });
}

result<CUevent> unsafe_release(event& released_object, call_site site) noexcept {
    return release_as<detail::event_state>(
        released_object, site, [](auto& self) -> result<CUevent> { return self.handle.release_handle(); });
}

result<CUmodule> unsafe_release(custody::module& released_object, call_site site) noexcept {
    return release_as<detail::module_state>(released_object, site, [](auto& self) -> result<CUmodule> {
        CUSTODY_TRY(wait_for_all(self.context->streams.get_pending_submissions()));
        CUSTODY_TRY(self.module_handle.wait_for_memory_accesses());
        return self.module_handle.release_handle();
    });
}

result<released_link> unsafe_release(linker& released_object, call_site site) noexcept {
    return release_as<detail::linker_state>(
        released_object, site, [](auto& self) -> result<released_link> { return self.release_handle(); });
}

result<CUmemoryPool> unsafe_release(pool& released_object, call_site site) noexcept {
    return release_as<detail::pool_state>(released_object, site, [](auto& self) -> result<CUmemoryPool> {
        self.release_deferred_blocks(detail::blocking_policy::allowed);
        if (const std::size_t used = self.get_quota().used_bytes; used != 0)
            return error{errc::busy, "the pool cannot be released while its buffers hold {} bytes", used};
        CUSTODY_TRY(wait_for_all(self.context->streams.get_pending_submissions()));
        return self.handle.release_handle();
    });
}

result<CUgraphExec> unsafe_release(graph& released_object, call_site site) noexcept {
    return release_as<detail::graph_state>(released_object, site, [](auto& self) -> result<CUgraphExec> {
        CUSTODY_TRY(wait_for_all(self.context->streams.get_pending_submissions()));
        return self.release_handle();
    });
}

result<unsigned long long> unsafe_release(detail::sampler& released_object, call_site site) noexcept {
    return release_as<detail::sampler_state>(
        released_object, site, [](auto& self) -> result<unsigned long long> {
            CUSTODY_TRY(wait_for_all(self.context->streams.get_pending_submissions()));
            return self.texture.release_handle() | self.surface.release_handle();
        });
}

}  // namespace custody
