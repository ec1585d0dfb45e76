#include "module/module_state.hpp"

#include "jit/jit_support.hpp"
#include "jit/ptx_version.hpp"

#include <algorithm>

namespace custody::detail {
namespace {

/// Returns the `names` that match `query` exactly or, if there are none, those that `query` abbreviates.
std::vector<const symbol_name*> find_matching_names(const std::vector<symbol_name>& names,
                                                    std::string_view query) {
    std::vector<const symbol_name*> matches;
    for (const auto predicate : {&symbol_name::is_exact_match, &symbol_name::is_abbreviated_match}) {
        for (const symbol_name& name : names) {
            if ((name.*predicate)(query)) matches.push_back(&name);
        }
        if (!matches.empty()) break;
    }
    return matches;
}

/// Formats the detail of a lookup error: `query`, followed by the first few `candidates`.
template <class Names, class Formatter>
std::string format_candidates(std::string_view query, const Names& candidates, Formatter format_name) {
    constexpr std::size_t max_listed_count = 12;
    std::string text = '"' + std::string{query} + "\"; candidates:";
    for (std::size_t i = 0; i < std::min(candidates.size(), max_listed_count); ++i)
        text += (i == 0 ? " " : ", ") + format_name(candidates[i]);
    return text + (candidates.empty() ? " none" : candidates.size() > max_listed_count ? ", ..." : "");
}

/// Formats the detail of a lookup error, including the parameter types of each candidate.
std::string format_candidate_signatures(std::string_view query,
                                        const std::vector<const symbol_name*>& candidates) {
    return format_candidates(query, candidates,
                             [](const symbol_name* name) { return demangle(name->symbol.c_str()); });
}

/// Returns an error that lists `names`, starting with other instantiations of the template in `query`.
error make_kernel_not_found_error(std::string_view query, std::vector<symbol_name> names) {
    const std::string_view template_name = query.substr(0, query.find('<'));
    std::stable_partition(names.begin(), names.end(),
                          [&](const symbol_name& name) { return name.is_abbreviated_match(template_name); });
    return error{errc::not_found, "module has no kernel with this name"}.with_detail(
        format_candidates(query, names, [](const symbol_name& name) { return name.qualified_name; }));
}

error make_ambiguous_name_error(std::string_view query, const std::vector<const symbol_name*>& candidates) {
    return error{errc::not_found, "name is ambiguous"}.with_detail(
        format_candidate_signatures(query, candidates));
}

}  // namespace

module_state::module_state(std::shared_ptr<context_core> parent, const image& code)
    : object_state("module", std::move(parent)),
      module_handle(*context, handle_usage::any_submission),
      image_(code) {}

result<void> module_state::wrap(CUmodule external_handle, ownership handle_ownership) {
    CUSTODY_TRY_ASSIGN(limits_, launch_limits::query(context->device.gpu));
    track_writable_variables();
    module_handle.set(external_handle, handle_ownership);
    return success();
}

void module_state::track_writable_variables() {
    const auto is_writable = [](const image_variable& variable) {
        return !variable.is_constant && !is_toolkit_constant(variable.symbol);
    };
    const image_state& code = get_state(image_);
    if (!code.may_have_unlisted_variables && std::ranges::none_of(code.variables, is_writable)) return;
    writable_variables_placeholder_ =
        std::make_unique<variable_state>(context, false, module_handle.add_tracker());
    writable_variables_placeholder_->bytes = 1;
    tracked_variables_ = writable_variables_placeholder_.get();
}

result<void> module_state::load(const link_options& options) {
    if (image_.kind() == image_kind::object || image_.kind() == image_kind::library)
        return error{errc::invalid_image,
                     "an object or library image cannot be loaded; pass it to a linker first"};
    CUSTODY_TRY_ASSIGN(limits_, launch_limits::query(context->device.gpu));
    CUSTODY_TRY_ASSIGN(auto environment, query_jit_environment(context->device, jit_operation::load, true));
    track_writable_variables();
    const auto load_image = [&](const image& code) -> result<void> {
        environment.has_ptx = get_state(code).has_ptx;
        CUSTODY_TRY_ASSIGN(const auto jit, jit_options::marshal(options, environment));
        const auto handle = context->device.cuda.get(call::module_load_data, get_state(code).bytes.c_str(),
                                                     jit->size(), jit->get_keys(), jit->get_values());
        if (!handle) return attach_error_log(handle.error(), *jit);
        module_handle.set(handle.value());
        report_ = jit->read_report();
        return success();
    };
    auto load_result = load_image(image_);
    const auto& recompile_to_cubin = get_state(image_).recompile_to_cubin;
    if (load_result || load_result.error().status() != CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
        !recompile_to_cubin)
        return load_result;

    // The driver rejected the PTX of a newer NVRTC. It accepts a cubin from that NVRTC if the major version
    // is the same, so recompile the source, unless `options` require PTX.
    environment.has_ptx = false;
    const bool requires_ptx = has_newer_major_ptx_version(environment.driver_version, image_) ||
                              !validate_link_options(options, environment);
    return requires_ptx ? load_image(clamp_ptx_version(environment.driver_version, image_))
                        : and_then(recompile_to_cubin(environment.device_architecture), load_image);
}

std::string_view module_state::resolve_name_expression(std::string_view name) const noexcept {
    const auto& symbols = get_state(image_).symbols_by_expression;
    const auto entry = symbols.find(name);
    return entry == symbols.end() ? name : entry->second;
}

result<void> module_state::enumerate_kernels() {
    if (kernel_names_) return success();
    driver_state& cuda = context->device.cuda;
    CUSTODY_TRY_ASSIGN(const unsigned kernel_count, cuda.get(call::module_get_function_count, get_handle()));
    std::vector<CUfunction> functions(kernel_count);
    if (kernel_count != 0)
        CUSTODY_TRY(
            cuda.call(call::module_enumerate_functions, functions.data(), kernel_count, get_handle()));
    std::vector<symbol_name> names;
    for (CUfunction function : functions) {
        CUSTODY_TRY_ASSIGN(const char* const symbol, cuda.get(call::func_get_name, function));
        names.emplace_back(symbol);
    }
    std::ranges::sort(names, {}, &symbol_name::symbol);
    kernel_names_ = std::move(names);
    return success();
}

result<kernel_state*> module_state::get_or_create_kernel(const symbol_name& name) {
    auto& cached_kernel = kernels_[name.symbol];
    if (!cached_kernel) {
        auto new_kernel = std::make_unique<kernel_state>(*this, context, name, limits_);
        CUSTODY_TRY(new_kernel->initialize(get_handle()));
        cached_kernel = std::move(new_kernel);
    }
    return cached_kernel.get();
}

result<kernel_state*> module_state::find_kernel(
    std::string_view name, std::optional<std::span<const parameter_type>> declared_types) {
    const std::lock_guard lock{mutex_};
    CUSTODY_TRY(enumerate_kernels());
    std::vector<const symbol_name*> viable_candidates;
    std::optional<error> signature_error;
    const auto candidates = find_matching_names(*kernel_names_, resolve_name_expression(name));
    for (const symbol_name* candidate : candidates) {
        CUSTODY_TRY_ASSIGN(const kernel_state* const candidate_state, get_or_create_kernel(*candidate));
        const auto signature_result =
            declared_types
                ? candidate_state->validate_signature(*declared_types, kernel_state::const_matching::exact)
                : success();
        if (signature_result) {
            viable_candidates.push_back(candidate);
        } else {
            signature_error = signature_result.error();
        }
    }
    if (viable_candidates.size() == 1) return get_or_create_kernel(*viable_candidates.front());
    if (!viable_candidates.empty()) return make_ambiguous_name_error(name, viable_candidates);
    if (signature_error && candidates.size() == 1) return *signature_error;
    if (signature_error)
        return error{errc::signature_mismatch, "no overload has the declared parameter types"}.with_detail(
            format_candidate_signatures(name, candidates));
    return make_kernel_not_found_error(name, *kernel_names_);
}

result<std::vector<kernel_state*>> module_state::get_all_kernels() {
    const std::lock_guard lock{mutex_};
    CUSTODY_TRY(enumerate_kernels());
    std::vector<kernel_state*> kernels;
    kernels.reserve(kernel_names_->size());
    for (const symbol_name& name : *kernel_names_) {
        CUSTODY_TRY_ASSIGN(kernels.emplace_back(), get_or_create_kernel(name));
    }
    return kernels;
}

result<image_variable> module_state::resolve_variable(std::string_view name) const {
    if (name.empty() || name.find('\0') != std::string_view::npos)
        return error{errc::not_found, "variable name is empty or contains a NUL byte"};
    // The map removes duplicates: a fatbin lists each variable once for each architecture.
    std::map<std::string, bool> is_constant_by_symbol;
    for (const image_variable& variable : get_state(image_).variables)
        is_constant_by_symbol[variable.symbol] = variable.is_constant;
    std::vector<symbol_name> names;
    names.reserve(is_constant_by_symbol.size());
    for (const auto& entry : is_constant_by_symbol) names.emplace_back(entry.first);

    const auto matches = find_matching_names(names, resolve_name_expression(name));
    if (matches.size() > 1) return make_ambiguous_name_error(name, matches);
    if (matches.size() == 1)
        return image_variable{matches.front()->symbol, is_constant_by_symbol[matches.front()->symbol]};
    // The variable may be in a compressed fatbin entry, which only the driver can read. Treating it as
    // writable is conservative.
    return image_variable{mangle_variable_name(name), false};
}

result<variable_state*> module_state::find_variable(std::string_view name) {
    const std::lock_guard lock{mutex_};
    CUSTODY_TRY_ASSIGN(const image_variable resolved, resolve_variable(name));
    auto& cached_variable = variables_[resolved.symbol];
    if (!cached_variable) {
        CUdeviceptr address = 0;
        std::size_t size_bytes = 0;
        const auto lookup_result = context->device.cuda.call(call::module_get_global, &address, &size_bytes,
                                                             get_handle(), resolved.symbol.c_str());
        if (!lookup_result && (lookup_result.error() == errc::not_found ||
                               lookup_result.error().status() == CUDA_ERROR_INVALID_VALUE))
            return lookup_result.error()
                .with_kind(errc::not_found, "module has no variable with this name")
                .with_detail(std::string{name});
        CUSTODY_TRY(lookup_result);
        auto variable =
            std::make_unique<variable_state>(context, resolved.is_constant, module_handle.add_tracker());
        variable->address = address;
        variable->bytes = size_bytes;
        variable->shape = layout::make_linear(size_bytes);
        variable->next = tracked_variables_;
        tracked_variables_ = variable.get();
        cached_variable = std::move(variable);
    }
    if (!cached_variable->has_recorded_earlier_launches) record_earlier_launches(*cached_variable);
    return cached_variable.get();
}

void module_state::record_earlier_launches(variable_state& variable) const {
    const std::lock_guard lock{*variable.tracker};
    for (const submission_ref& submission : context->streams.get_pending_submissions())
        variable.tracker->record_earlier_access(submission, variable.get_launch_access());
    variable.has_recorded_earlier_launches = true;
}

}  // namespace custody::detail
