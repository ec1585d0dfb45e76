#include "jit/linker_state.hpp"

#include "jit/jit_support.hpp"
#include "jit/ptx_version.hpp"

namespace custody::detail {
namespace {

CUjitInputType to_jit_input_type(image_kind kind) noexcept {
    switch (kind) {
        case image_kind::ptx: return CU_JIT_INPUT_PTX;
        case image_kind::cubin: return CU_JIT_INPUT_CUBIN;
        case image_kind::fatbin: return CU_JIT_INPUT_FATBINARY;
        case image_kind::object: return CU_JIT_INPUT_OBJECT;
        case image_kind::library: break;
    }
    return CU_JIT_INPUT_LIBRARY;
}

error make_link_finished_error() noexcept {
    return error{errc::closed, "linker::finish was already called on this linker"};
}

}  // namespace

/// Owns the link handle, and the inputs and options that the driver points into until the link is destroyed.
struct linker_state::linker_resource final : driver_resource {
    explicit linker_resource(driver_state& state) noexcept : cuda(state) {}

    result<progress> try_release() override {
        CUSTODY_TRY(cuda.call(call::link_destroy, handle));
        return progress::done;
    }

    driver_state& cuda;
    CUlinkState handle = nullptr;
    std::unique_ptr<jit_options> options;
    std::vector<std::pair<image, std::unique_ptr<jit_options>>> inputs;
};

linker_state::linker_state(std::shared_ptr<context_core> parent, const link_options& options)
    : object_state("linker", std::move(parent)),
      options_(options),
      resource_(std::make_unique<linker_resource>(context->device.cuda)) {}

linker_state::~linker_state() {
    if (is_owned_) context->releases.retire(std::move(resource_));
}

CUlinkState linker_state::get_handle() const noexcept { return resource_->handle; }

result<void> linker_state::marshal_options() {
    CUSTODY_TRY_ASSIGN(environment_, query_jit_environment(context->device, jit_operation::link, true));
    CUSTODY_TRY_ASSIGN(resource_->options, jit_options::marshal(options_, environment_));
    return success();
}

result<void> linker_state::open() {
    CUSTODY_TRY(marshal_options());
    jit_options& jit = *resource_->options;
    CUSTODY_TRY(resource_->cuda.call(call::link_create, jit.size(), jit.get_keys(), jit.get_values(),
                                     &resource_->handle));
    is_owned_ = true;
    return success();
}

result<void> linker_state::wrap(CUlinkState external_handle, ownership handle_ownership) {
    CUSTODY_TRY(marshal_options());
    resource_->handle = external_handle;
    is_owned_ = handle_ownership == ownership::owned;
    return success();
}

released_link linker_state::release_handle() {
    released_link released{get_handle(), std::move(resource_)};
    is_owned_ = false;
    return released;
}

error linker_state::attach_unreported_log(const error& failure) {
    const std::size_t log_size = resource_->options->read_report().errors.text.size();
    return attach_error_log(failure, *resource_->options,
                            std::min(log_size, std::exchange(reported_log_bytes_, log_size)));
}

result<void> linker_state::add(const image& input, const link_options& options) {
    const std::lock_guard lock{mutex_};
    if (is_finished_) return make_link_finished_error();
    // Recompiling to a cubin is not an alternative here: the linker also rejects the cubin of a newer NVRTC.
    const image code = clamp_ptx_version(environment_.driver_version, input);
    const image_state& input_state = get_state(code);
    CUSTODY_TRY_ASSIGN(
        auto marshaled,
        jit_options::marshal(options, {jit_operation::link_input, input_state.has_ptx,
                                       environment_.driver_version, environment_.device_architecture}));
    CUSTODY_TRY(validate_combined_options(options_, options));
    jit_options* const jit = resource_->inputs.emplace_back(code, std::move(marshaled)).second.get();
    symbols_by_expression_.insert(input_state.symbols_by_expression.begin(),
                                  input_state.symbols_by_expression.end());

    // The data parameter of cuLinkAddData is not const, but the driver only reads through it.
    const auto add_result =
        resource_->cuda.call(call::link_add_data, get_handle(), to_jit_input_type(input_state.kind),
                             const_cast<char*>(input_state.bytes.c_str()),
                             input_state.bytes.size() + (input_state.kind == image_kind::ptx ? 1 : 0),
                             input_state.name.c_str(), jit->size(), jit->get_keys(), jit->get_values());
    if (!add_result) return attach_unreported_log(add_result.error());
    if (const auto thread_count = jit->read_report().threads_per_block)
        input_threads_per_block_ = thread_count;
    return success();
}

result<image> linker_state::finish() {
    const std::lock_guard lock{mutex_};
    if (std::exchange(is_finished_, true)) return make_link_finished_error();
    void* cubin = nullptr;
    std::size_t cubin_size = 0;
    if (const auto link_result = resource_->cuda.call(call::link_complete, get_handle(), &cubin, &cubin_size);
        !link_result)
        return attach_error_log(link_result.error(), *resource_->options);
    // Copy the cubin, because the driver frees its buffer when the link is destroyed.
    CUSTODY_TRY_ASSIGN(auto linked_state,
                       image_state::create({static_cast<const char*>(cubin), cubin_size}, "linked image"));
    linked_state->symbols_by_expression = std::move(symbols_by_expression_);
    return to_image(std::move(linked_state));
}

link_report linker_state::get_report() const {
    const std::lock_guard lock{mutex_};
    link_report report = resource_->options->read_report();
    if (input_threads_per_block_) report.threads_per_block = input_threads_per_block_;
    return report;
}

}  // namespace custody::detail
