#include "simulator/model/exit_findings.hpp"

namespace custody::mock {

std::string describe_leak(const driver_object& object) {
    return concatenate(object, ", created by ", object.created_by, ", was never released");
}

std::vector<finding> collect_exit_findings(driver_model& model) {
    std::vector<finding> findings;
    for (const operation_ptr& wait : model.get_scheduler().list_blocked_value_waits())
        findings.push_back({finding_kind::deadlock,
                            concatenate(*wait, " is still waiting, and no pending operation satisfies it")});

    const object_registry& objects = model.get_objects();
    const bool are_waits_disabled = model.get_diagnostics().are_waits_disabled;
    const auto add_leak = [&](auto /*handle*/, const driver_object& object) {
        findings.push_back({finding_kind::leak, describe_leak(object)});
    };
    objects.contexts.for_each([&](CUcontext handle, const simulated_context& context) {
        const bool is_retained =
            !context.is_primary || model.get_devices().get_device(context.device).primary_retain_count > 0;
        const bool may_be_in_use = are_waits_disabled && context.live_object_count != 0;
        if (is_retained && !may_be_in_use) add_leak(handle, context);
    });
    objects.links.for_each(add_leak);
    objects.graphs.for_each(add_leak);
    if (!are_waits_disabled) {
        objects.pools.for_each([&](CUmemoryPool handle, const simulated_pool& pool) {
            if (!pool.is_default) add_leak(handle, pool);
        });
        objects.executable_graphs.for_each(add_leak);
        objects.streams.for_each(add_leak);
        objects.events.for_each(add_leak);
        objects.modules.for_each(add_leak);
        objects.arrays.for_each(add_leak);
        objects.textures.for_each(add_leak);
        objects.surfaces.for_each(add_leak);
        for (const allocation_ptr& block : model.get_memory().list_live_allocations()) {
            const bool is_owned_by_object = block->kind == memory_kind::variable ||
                                            block->kind == memory_kind::constant ||
                                            block->kind == memory_kind::array;
            if (!is_owned_by_object) add_leak(nullptr, *block);
        }
    }
    for (finding& entry : findings) entry.text += model.get_findings().get_replay_note();
    return findings;
}

}  // namespace custody::mock
