#include "simulator/driver_api/context.hpp"

#include "common/saturating_math.hpp"
#include "simulator/driver_api/array.hpp"
#include "simulator/driver_api/capture.hpp"
#include "simulator/driver_api/entry_points.hpp"
#include "simulator/driver_api/memory.hpp"
#include "simulator/driver_api/module.hpp"
#include "simulator/model/exit_findings.hpp"

namespace custody::mock {
namespace {

void check_context_flags(unsigned flags) {
    require((flags & ~unsigned{CU_CTX_FLAGS_MASK}) == 0 && std::popcount(flags & CU_CTX_SCHED_MASK) <= 1);
}

std::optional<std::size_t>& limit_of(simulated_context& context, const CUlimit& limit) {
    require(read_enum_value(limit) < context.limits.size());
    require(context.limits[read_enum_value(limit)].has_value(), CUDA_ERROR_UNSUPPORTED_LIMIT);
    return context.limits[read_enum_value(limit)];
}

context_ptr given_or_current(const object_registry& objects, thread_registry& threads, CUcontext handle) {
    if (handle == nullptr) return threads.get_current_context();
    context_ptr context = objects.contexts.find(handle);
    require(context && context->is_active, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    return context;
}

context_ptr add_context(object_registry& objects, CUdevice device) {
    auto context = std::make_shared<simulated_context>();
    context->device = device;
    context->id = objects.generate_id();
    context->handle = objects.contexts.add(context);
    return context;
}

void end_members(driver_model& model, const context_ptr& context, bool are_leaks) {
    const auto belongs = [&](const driver_object& object) {
        if (object.context == context && are_leaks)
            model.get_findings().report(finding_kind::leak, describe_leak(object));
        return object.context == context;
    };
    const auto end_each = [&](const auto& table, auto end) {
        table.for_each([&](auto handle, const driver_object& object) {
            if (belongs(object)) end(model, handle);
        });
    };
    end_each(model.get_objects().modules, destroy_module);
    end_each(model.get_objects().streams, entry_points::stream_destroy);
    end_each(model.get_objects().events, entry_points::event_destroy);
    end_each(model.get_objects().links, entry_points::link_destroy);
    end_each(model.get_objects().textures, entry_points::tex_object_destroy);
    end_each(model.get_objects().surfaces, entry_points::surf_object_destroy);
    end_each(model.get_objects().arrays, destroy_array);
    for (const allocation_ptr& block : model.get_memory().list_live_allocations()) {
        if (belongs(*block))
            free_immediately(model.get_memory(), model.get_scheduler(), model.get_access_checker(), block);
    }
}

/// Ends all that lives in a context. Unless it is a reset, what was still alive is a leak.
void tear_down(driver_model& model, const context_ptr& context, bool is_reset) {
    wait_for_context(model.get_scheduler(), context, sync_guarantee::documented);
    if (context->live_object_count != 0)
        end_members(model, context, !is_reset && !model.get_diagnostics().are_waits_disabled);
    auto& defaults = model.get_objects().default_streams;
    for (auto next = defaults.lower_bound({context->id, 0});
         next != defaults.end() && next->first.first == context->id; next = defaults.erase(next))
        abort_capture(model.get_objects(), model.get_captures(), model.get_memory(), *next->second);
    context->is_active = false;
    context->used_heap_bytes = 0;
    context->peer_context_ids.clear();
    context->limits = h200::default_limits;
    context->cache_preference = CU_FUNC_CACHE_PREFER_NONE;
}

void synchronize(const capture_registry& captures, scheduler& work_scheduler, const context_ptr& context) {
    reject_matching_captures(captures, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                             [&](const simulated_stream& stream) { return stream.context == context; });
    wait_for_context(work_scheduler, context, sync_guarantee::documented);
    work_scheduler.count_synchronization();
}

}  // namespace

void wait_for_context(scheduler& work_scheduler, const context_ptr& context, sync_guarantee guarantee) {
    std::vector<operation_ptr> queued;
    for (const queue_id lane : context->busy_queues)
        queued.push_back(work_scheduler.get_queues().get_last_operation(lane));
    for (const operation_ptr& last : queued)
        guarantee == sync_guarantee::documented ? work_scheduler.synchronize(last)
                                                : work_scheduler.wait_without_host_sync(last);
    std::erase_if(context->busy_queues,
                  [&](queue_id lane) { return !work_scheduler.get_queues().get_last_operation(lane); });
}

void entry_points::primary_ctx_retain(driver_model& model, CUcontext* context, CUdevice device) {
    simulated_device& owner = model.get_devices().get_device(device);
    require(context != nullptr);
    const bool is_active =
        owner.primary_context != nullptr && model.get_objects().contexts[owner.primary_context].is_active;
    require(is_active || model.get_scheduler().get_sticky_error() == CUDA_SUCCESS,
            model.get_scheduler().get_sticky_error());
    if (owner.primary_context == nullptr)
        owner.primary_context = add_context(model.get_objects(), device)->handle;
    simulated_context& primary = model.get_objects().contexts[owner.primary_context];
    if (!primary.is_active) primary.id = model.get_objects().generate_id();
    primary.is_primary = primary.is_active = true;
    ++owner.primary_retain_count;
    *context = owner.primary_context;
}

void entry_points::primary_ctx_release(driver_model& model, CUdevice device) {
    simulated_device& owner = model.get_devices().get_device(device);
    if (owner.primary_retain_count == 0)
        model.get_findings().fail_call(CUDA_ERROR_INVALID_CONTEXT, finding_kind::double_free,
                                       "releases a primary context that is not retained");
    const context_ptr primary = model.get_objects().contexts.get_shared(owner.primary_context);
    // While this waits, another thread may retain it.
    if (owner.primary_retain_count == 1)
        wait_for_context(model.get_scheduler(), primary, sync_guarantee::documented);
    if (--owner.primary_retain_count > 0) return;
    tear_down(model, primary, false);
    owner.primary_flags = 0;
}

void entry_points::primary_ctx_reset(driver_model& model, CUdevice device) {
    simulated_device& owner = model.get_devices().get_device(device);
    if (owner.primary_context != nullptr)
        tear_down(model, model.get_objects().contexts.get_shared(owner.primary_context), true);
    owner.primary_flags = 0;
}

void entry_points::primary_ctx_get_state(driver_model& model, CUdevice device, unsigned* flags, int* active) {
    const simulated_device& owner = model.get_devices().get_device(device);
    require_pointee(flags) = owner.primary_flags;
    require_pointee(active) =
        owner.primary_context != nullptr && model.get_objects().contexts[owner.primary_context].is_active ? 1
                                                                                                          : 0;
}

void entry_points::primary_ctx_set_flags(driver_model& model, CUdevice device, unsigned flags) {
    simulated_device& owner = model.get_devices().get_device(device);
    check_context_flags(flags);
    require((flags & CU_CTX_MAP_HOST) == 0);
    owner.primary_flags = flags;
}

void entry_points::ctx_create(driver_model& model, CUcontext* context, unsigned flags, CUdevice device) {
    model.get_devices().validate_device(device);
    check_context_flags(flags);
    require(context != nullptr);
    const context_ptr created = add_context(model.get_objects(), device);
    created->flags = flags;
    *context = model.get_threads().get_current_thread().context_stack.emplace_back(created)->handle;
}

// Execution affinity needs MPS.
void entry_points::ctx_create_v3(driver_model& model, CUcontext* context, CUexecAffinityParam* affinities,
                                 int count, unsigned flags, CUdevice device) {
    require(affinities == nullptr || count == 0, CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY);
    ctx_create(model, context, flags, device);
}

#if CUDA_VERSION >= 12050
void entry_points::ctx_create_v4(driver_model& model, CUcontext* context, CUctxCreateParams* parameters,
                                 unsigned flags, CUdevice device) {
    const CUctxCreateParams given = parameters != nullptr ? *parameters : CUctxCreateParams{};
    if (given.cigParams != nullptr)
        model.get_findings().fail_unmodeled_call("shares a context with graphics");
    ctx_create_v3(model, context, given.execAffinityParams, given.numExecAffinityParams, flags, device);
}
#endif

void entry_points::ctx_destroy(driver_model& model, CUcontext context) {
    require(context != nullptr);
    const context_ptr ending = model.get_objects().contexts.get_shared(context, finding_kind::double_free);
    require(!ending->is_primary, CUDA_ERROR_INVALID_CONTEXT);
    tear_down(model, ending, false);
    model.get_objects().contexts.remove(context);
    auto& stack = model.get_threads().get_current_thread().context_stack;
    if (!stack.empty() && stack.back() == ending) stack.pop_back();
}

void entry_points::ctx_get_id(driver_model& model, CUcontext context, unsigned long long* id) {
    require_pointee(id) = given_or_current(model.get_objects(), model.get_threads(), context)->id;
}

void entry_points::ctx_get_current(driver_model& model, CUcontext* context) {
    const auto& stack = model.get_threads().get_current_thread().context_stack;
    require_pointee(context) = stack.empty() ? nullptr : stack.back()->handle;
}

// It replaces the top of the stack, or with null removes it.
void entry_points::ctx_set_current(driver_model& model, CUcontext context) {
    if (!model.get_threads().get_current_thread().context_stack.empty())
        model.get_threads().get_current_thread().context_stack.pop_back();
    if (context != nullptr) ctx_push_current(model, context);
}

void entry_points::ctx_push_current(driver_model& model, CUcontext context) {
    require(context != nullptr);
    context_ptr pushed = model.get_objects().contexts.find(context);
    if (!pushed) {
        model.get_findings().report_current_call(finding_kind::stale_handle,
                                                 "is given a context that was destroyed");
        pushed = std::make_shared<simulated_context>();
        pushed->handle = context;
        pushed->is_active = false;
    }
    model.get_threads().get_current_thread().context_stack.push_back(std::move(pushed));
}

void entry_points::ctx_pop_current(driver_model& model, CUcontext* context) {
    auto& stack = model.get_threads().get_current_thread().context_stack;
    require(!stack.empty(), CUDA_ERROR_INVALID_CONTEXT);
    write_optional_output(context, stack.back()->handle);
    stack.pop_back();
}

void entry_points::ctx_get_device(driver_model& model, CUdevice* device) {
    require_pointee(device) = model.get_threads().get_top_context()->device;
}

void entry_points::ctx_get_flags(driver_model& model, unsigned* flags) {
    const context_ptr context = model.get_threads().get_top_context();
    require_pointee(flags) =
        context->is_primary ? model.get_devices().get_device(context->device).primary_flags | CU_CTX_MAP_HOST
                            : context->flags;
}

void entry_points::ctx_set_flags(driver_model& model, unsigned flags) {
    const context_ptr context = model.get_threads().get_current_context();
    check_context_flags(flags);
    (context->is_primary ? model.get_devices().get_device(context->device).primary_flags : context->flags) =
        flags & ~unsigned{CU_CTX_MAP_HOST};
}

void entry_points::ctx_get_api_version(driver_model& model, CUcontext context, unsigned* version) {
    const context_ptr asked = context == nullptr ? model.get_threads().get_top_context()
                                                 : model.get_objects().contexts.find(context);
    require(asked && asked->is_active, CUDA_ERROR_INVALID_CONTEXT);
    require_pointee(version) = 3020;
}

void entry_points::ctx_get_limit(driver_model& model, std::size_t* value, CUlimit limit) {
    require_pointee(value) = *limit_of(*model.get_threads().get_current_context(), limit);
}

void entry_points::ctx_set_limit(driver_model& model, CUlimit limit, std::size_t value) {
    const context_ptr context = model.get_threads().get_current_context();
    auto& kept = limit_of(*context, limit);
    require(read_enum_value(limit) < h200::limit_ranges.size(), CUDA_ERROR_NOT_PERMITTED);
    const h200::limit_range& range = h200::limit_ranges[limit];
    require(value <= range.max_value);
    wait_for_context(model.get_scheduler(), context, sync_guarantee::undocumented);
    kept = round_up(std::max(value, range.min_value), range.granularity);
}

void entry_points::ctx_get_cache_config(driver_model& model, CUfunc_cache* preference) {
    require_pointee(preference) = model.get_threads().get_current_context()->cache_preference;
}

void entry_points::ctx_set_cache_config(driver_model& model, CUfunc_cache preference) {
    const context_ptr context = model.get_threads().get_current_context();
    require(read_enum_value(preference) <= CU_FUNC_CACHE_PREFER_EQUAL);
    context->cache_preference = preference;
}

// No cache is modelled, so no line persists.
void entry_points::ctx_reset_persisting_l2_cache(driver_model& model) {
    model.get_threads().require_current_context();
}

void entry_points::ctx_get_stream_priority_range(driver_model& model, int* least, int* greatest) {
    model.get_threads().require_current_context();
    write_optional_output(least, 0);
    write_optional_output(greatest, h200::greatest_stream_priority);
}

void entry_points::ctx_synchronize(driver_model& model) {
    synchronize(model.get_captures(), model.get_scheduler(), model.get_threads().get_current_context());
}

#if CUDA_VERSION >= 13000
void entry_points::ctx_get_device_v2(driver_model& model, CUdevice* device, CUcontext context) {
    require_pointee(device) =
        (context == nullptr ? model.get_threads().get_top_context()
                            : given_or_current(model.get_objects(), model.get_threads(), context))
            ->device;
}

void entry_points::ctx_synchronize_v2(driver_model& model, CUcontext context) {
    synchronize(model.get_captures(), model.get_scheduler(),
                given_or_current(model.get_objects(), model.get_threads(), context));
}
#endif

void entry_points::ctx_enable_peer_access(driver_model& model, CUcontext peer, unsigned flags) {
    const context_ptr context = model.get_threads().get_current_context();
    const simulated_context& other = model.get_objects().contexts[peer];
    require(flags == 0);
    require(model.get_devices().are_peers(context->device, other.device), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    require(context->peer_context_ids.insert(other.id).second, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
}

// Queued work was issued with the access.
void entry_points::ctx_disable_peer_access(driver_model& model, CUcontext peer) {
    const context_ptr context = model.get_threads().get_current_context();
    const unsigned long long other = model.get_objects().contexts[peer].id;
    require(context->peer_context_ids.contains(other), CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
    wait_for_context(model.get_scheduler(), context, sync_guarantee::undocumented);
    context->peer_context_ids.erase(other);
}

}  // namespace custody::mock
