#include "simulator/driver_api/entry_points.hpp"
#include "simulator/model/call_dispatcher.hpp"
#include "simulator/model/exit_findings.hpp"

#include <custody/detail/context_teardown.hpp>
#include <custody/mock/simulator.hpp>

#include <bit>
#include <stdexcept>

namespace custody::mock {
namespace {

template <auto EntryPoint, call_id Id, class... Parameters>
void install_entry_point(driver_table& table, driver_call<Id, CUresult(Parameters...)> call,
                         call_dispatcher& dispatcher) {
    if (!dispatcher.supports_entry_point(get_call_description(Id).symbol,
                                         get_call_description(Id).abi_version))
        return;
    const auto forward_call = [](void* state, Parameters... arguments) {
        return static_cast<call_dispatcher*>(state)->dispatch<EntryPoint>(
            static_cast<api_id>(Id), default_stream::legacy, arguments...);
    };
    table.set(call, forward_call, &dispatcher);
}

driver create_simulated_driver(const std::shared_ptr<call_dispatcher>& dispatcher) {
    driver_table table;
#define CUSTODY_CALL(name, symbol, version, requirement, arity, parameters) \
    install_entry_point<entry_points::name>(table, call::name, *dispatcher);
#include <custody/driver_calls.def>
    return {table, dispatcher};
}

void record_host_access(driver_model& model, std::span<const std::byte> bytes, access_kind kind) {
    const auto address = std::bit_cast<std::uint64_t>(bytes.data());
    const allocation_ptr block = model.get_memory().find_nearest(address);
    if (!block || !block->is_host_visible()) return;
    const std::uint64_t offset = address - block->base;
    // Reading a value that a stream has signaled synchronizes the host with all work before that signal.
    const race_detector::access_record& last_write = block->get_last_write(offset);
    if (kind == access_kind::read && last_write.kind == access_kind::signal &&
        bytes.size() <= sizeof(std::uint64_t))
        model.get_queues().record_host_sync(*last_write.accessor);
    model.get_access_checker().record_access(*block, model.get_scheduler().create_host_operation(), kind,
                                             offset, std::min(offset + bytes.size(), block->size));
}

}  // namespace

call_dispatcher& get_call_dispatcher(const simulator& gpu) noexcept { return *gpu.dispatcher_; }

simulator::simulator(simulator_options options)
    : dispatcher_(call_dispatcher::create(std::move(options))),
      driver_(create_simulated_driver(dispatcher_)) {}

std::vector<finding> simulator::misuse() const {
    const locked_model model = dispatcher_->lock_model();
    model->get_scheduler().run_all_work();
    return model->get_findings().get_entries();
}

std::vector<finding> simulator::findings() const {
    dispatcher_->lock_model()->get_scheduler().run_all_work();
    // A callback may have destroyed the last object of a context. The teardown of that context makes driver
    // calls, so the model must be unlocked during this wait.
    detail::wait_for_context_teardown();
    const locked_model model = dispatcher_->lock_model();
    model->get_scheduler().run_all_work();
    std::vector<finding> all_findings = model->get_findings().get_entries();
    for (finding& entry : collect_exit_findings(*model)) all_findings.push_back(std::move(entry));
    return all_findings;
}

void simulator::replace_kernel(std::string name, kernel_stub stub) {
    dispatcher_->lock_model()->get_kernel_runner().set_stub(std::move(name), std::move(stub));
}

std::string simulator::take_printed() {
    const locked_model model = dispatcher_->lock_model();
    model->get_scheduler().run_all_work();
    return model->get_kernel_runner().take_output();
}

void simulator::host_reads(std::span<const std::byte> bytes) const {
    record_host_access(*dispatcher_->lock_model(), bytes, access_kind::read);
}

void simulator::host_writes(std::span<const std::byte> bytes) const {
    record_host_access(*dispatcher_->lock_model(), bytes, access_kind::write);
}

void simulator::fail(const fault_spec& spec) { dispatcher_->arm_fault(spec); }

bool simulator::was_fault_injected() const { return dispatcher_->get_first_failed_call().has_value(); }

void simulator::cap_memory(std::size_t limit_bytes) {
    dispatcher_->lock_model()->get_memory().set_usage_limit(limit_bytes);
}

std::size_t simulator::calls_made() const {
    return dispatcher_->lock_model()->get_call_tracker().get_call_count();
}

std::size_t simulator::calls_made(call_id call) const {
    return dispatcher_->lock_model()->get_call_tracker().get_call_count(static_cast<api_id>(call));
}

void simulator::reset_primary_context(int ordinal) {
    const CUresult status = dispatcher_->dispatch<entry_points::primary_ctx_reset>(
        api_id::primary_ctx_reset, default_stream::legacy, ordinal);
    if (status == CUDA_ERROR_INVALID_DEVICE)
        throw std::out_of_range{concatenate("device ordinal ", ordinal,
                                            " is out of range: the simulator has ",
                                            dispatcher_->get_options().devices, " devices")};
}

std::map<CUjit_option, std::uintptr_t> simulator::options_received(call_id call) const {
    return dispatcher_->lock_model()->get_diagnostics().received_jit_options[static_cast<api_id>(call)];
}

void simulator::write_timeline(std::ostream& out) const {
    if (!dispatcher_->get_options().records_timeline)
        throw std::logic_error{"write_timeline requires simulator_options::records_timeline to be true"};
    const locked_model model = dispatcher_->lock_model();
    model->get_scheduler().run_all_work();
    model->get_diagnostics().timeline.write_json(out);
}

}  // namespace custody::mock
