#include "dropin/session.hpp"

#include "common/string_format.hpp"
#include "simulator/model/exit_findings.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

namespace custody::mock::dropin {
namespace {

session* active_session = nullptr;

const char* get_environment_variable(const char* name) {
    return std::getenv(name);  // NOLINT(concurrency-mt-unsafe): as safe as in the real driver
}

/// Counts the distinct ordinals in `visible_devices`, a value of CUDA_VISIBLE_DEVICES. The first invalid one
/// ends the list.
std::size_t count_visible_devices(const char* visible_devices, std::size_t device_count) {
    std::istringstream input{visible_devices};
    std::set<std::size_t> ordinals;
    for (std::size_t ordinal = 0; input >> ordinal && ordinal < device_count; input.ignore())
        ordinals.insert(ordinal);
    return ordinals.size();
}

void print_error_line(const std::string& line) { std::fprintf(stderr, "custody-sim: %s\n", line.c_str()); }

[[gnu::destructor]] void finalize_session() {
    if (active_session != nullptr) active_session->finalize();
}

}  // namespace

session& session::get_instance() {
    static session& instance = *(active_session = new session);
    return instance;
}

session::session() {
    try {
        const char* const options = get_environment_variable(options_variable_name);
        settings_ = parse_settings(split_arguments(options != nullptr ? options : ""));
    } catch (const exit_request& request) {
        print_error_line(concatenate("cannot start with the options in ", options_variable_name));
        std::_Exit(request.status);
    }
    create_dispatcher();
    if (settings_.fault) dispatcher_->arm_fault(*settings_.fault);
}

void session::create_dispatcher() {
    dispatcher_ = call_dispatcher::create(settings_.simulator_config, driver_phase::uninitialized);
    const locked_model model = dispatcher_->lock_model();
    model->get_findings().set_listener([this](const finding& reported) { print_finding(reported); });
    model->get_kernel_runner().set_output_sink(
        [](std::string_view line) { std::fwrite(line.data(), 1, line.size(), stdout); });
}

void session::initialize_process_state() {
    if (const char* const visible_devices = get_environment_variable("CUDA_VISIBLE_DEVICES")) {
        const locked_model model = dispatcher_->lock_model();
        device_model& devices = model->get_devices();
        devices.set_device_count(count_visible_devices(visible_devices, devices.get_device_count()));
    }
    std::atexit([] { get_instance().get_dispatcher().deinitialize(); });
    // A forked child leaks the parent's dispatcher without accessing it, because its mutex may be locked.
    pthread_atfork(nullptr, nullptr, [] {
        static auto* const inherited_dispatchers = new std::vector<std::shared_ptr<call_dispatcher>>;
        session& child = get_instance();
        inherited_dispatchers->push_back(child.dispatcher_);
        child.is_forked_ = true;
        child.create_dispatcher();
    });
}

CUresult session::prepare_call(api_id call) {
    // The loader resolves a missing call that the program links to directly, so the call must fail instead.
    if (!settings_.simulator_config.missing_calls.empty() &&
        !dispatcher_->supports_entry_point(get_call_traits(call).symbol, 0))
        return CUDA_ERROR_NOT_SUPPORTED;
    if (call != api_id::init) return CUDA_SUCCESS;
    if (is_forked_) return CUDA_ERROR_NOT_INITIALIZED;
    std::call_once(process_state_flag_, [this] { initialize_process_state(); });
    return CUDA_SUCCESS;
}

void session::finish_call(api_id call, std::span<const traced_argument> arguments, CUresult status) {
    if (settings_.is_tracing_enabled) print_error_line(format_call(call, arguments, status));
    if (!settings_.fault || status == CUDA_SUCCESS || has_reported_fault_) return;
    if (const auto failed_call = dispatcher_->get_first_failed_call();
        failed_call && !has_reported_fault_.exchange(true))
        write_record(record_kind::failed_call, std::to_string(static_cast<unsigned>(*failed_call)));
}

CUresult session::reject_call(CUresult status, finding_kind kind, const std::string& message) {
    dispatcher_->lock_model()->get_findings().report(kind, message);
    return status;
}

// Each record is a single write in append mode, so that several processes can share the report file.
void session::write_record(record_kind kind, const std::string& contents) const {
    if (settings_.report_path.empty()) return;
    const std::string record = static_cast<char>(kind) + contents + '\0';
    const int file = open(settings_.report_path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file < 0 || write(file, record.data(), record.size()) < 0)
        print_error_line("cannot write to --report-file " + settings_.report_path);
    if (file >= 0) close(file);
}

void session::print_finding(const finding& reported) const {
    if (settings_.ignored_kinds.contains(reported.kind)) return;
    print_error_line(concatenate(reported));
    write_record(record_kind::finding, concatenate(reported));
}

void session::finalize() {
    if (dispatcher_->get_phase() == driver_phase::uninitialized) return;
    const locked_model model = dispatcher_->lock_model();
    model->get_scheduler().run_ready_device_work();
    for (const finding& exit_finding : collect_exit_findings(*model)) print_finding(exit_finding);
    if (settings_.timeline_path.empty()) return;
    std::ofstream file{settings_.timeline_path};
    model->get_diagnostics().timeline.write_json(file);
    if (!file.flush()) print_error_line("cannot write to --timeline " + settings_.timeline_path);
}

}  // namespace custody::mock::dropin
