#include "common/string_format.hpp"
#include "simulator/driver_api/entry_points.hpp"
#include "simulator/driver_api/module.hpp"

namespace custody::mock {
namespace {

void add_link_unit(simulated_link& link, toolchain& compiler, const compiled_unit& unit) {
    const auto fail_link = [&](CUresult status, const ptx::link_error& error) {
        link.state = link_state::input_failed;
        link.failure_status = status;
        compiler.fail_call(status, concatenate("error   : ", error.what()));
    };
    try {
        link.code.add_unit(unit.code);
        link.code.check_declarations();
    } catch (const ptx::variable_mismatch_error& error) {
        fail_link(CUDA_ERROR_UNKNOWN, error);
    } catch (const ptx::link_error& error) {
        fail_link(CUDA_ERROR_INVALID_SOURCE, error);
    }
    link.units.push_back(unit);
}

bool is_any_symbol_defined(const ptx::translation_unit& member, const std::set<std::string_view>& symbols) {
    const auto is_requested_definition = [&](const auto& declaration) {
        return declaration.visibility != ptx::linkage::internal &&
               declaration.visibility != ptx::linkage::external && symbols.contains(declaration.name);
    };
    return std::ranges::any_of(member.functions, is_requested_definition) ||
           std::ranges::any_of(member.variables, is_requested_definition);
}

void add_required_library_members(simulated_link& link, toolchain& compiler) {
    for (;;) {
        const auto undefined_symbols = link.code.find_undefined_symbols(true);
        const auto member = std::ranges::find_if(link.library_members, [&](const auto& candidate) {
            return is_any_symbol_defined(*candidate.code, undefined_symbols);
        });
        if (member == link.library_members.end()) return;
        add_link_unit(link, compiler, *member);
        link.library_members.erase(member);
    }
}

}  // namespace

void entry_points::link_create(driver_model& model, unsigned option_count, CUjit_option* keys, void** values,
                               CUlinkState* link) {
    const context_ptr context = model.get_threads().get_current_context();
    require(link != nullptr);
    const auto new_link = std::make_shared<simulated_link>(read_jit_options(
        model.get_diagnostics(), jit_request::option_target::link, option_count, keys, values));
    new_link->options.write_outputs();
    *link = model.get_objects().links.add(new_link, context);
}

void entry_points::link_add_data(driver_model& model, CUlinkState link, CUjitInputType type, void* data,
                                 std::size_t byte_count, const char* /*name*/, unsigned option_count,
                                 CUjit_option* keys, void** values) {
    simulated_link& linker = model.get_objects().links[link];
    require(linker.state != link_state::input_failed, linker.failure_status);
    require(linker.state == link_state::open && data != nullptr && byte_count != 0);
    const jit_request input_options = read_jit_options(
        model.get_diagnostics(), jit_request::option_target::link_input, option_count, keys, values);
    toolchain compiler{linker.options, model.get_devices().get_options().driver_version,
                       model.get_devices().get_architecture()};
    for (const compiled_unit& unit :
         compiler.read_link_input(type, {static_cast<const char*>(data), byte_count}, input_options)) {
        if (type == CU_JIT_INPUT_LIBRARY) {
            linker.library_members.push_back(unit);
        } else {
            add_link_unit(linker, compiler, unit);
        }
    }
    linker.options.write_outputs();
}

void entry_points::link_add_file(driver_model& model, CUlinkState link, CUjitInputType type, const char* path,
                                 unsigned option_count, CUjit_option* keys, void** values) {
    model.get_objects().links.validate(link);
    std::string contents = read_image_file(path);
    link_add_data(model, link, type, contents.data(), contents.size(), path, option_count, keys, values);
}

void entry_points::link_complete(driver_model& model, CUlinkState link, void** cubin,
                                 std::size_t* byte_count) {
    simulated_link& linker = model.get_objects().links[link];
    require(cubin != nullptr);
    require(linker.state != link_state::complete, CUDA_ERROR_INVALID_HANDLE);
    toolchain compiler{linker.options, model.get_devices().get_options().driver_version,
                       model.get_devices().get_architecture()};
    if (std::exchange(linker.state, link_state::failed) != link_state::open)
        compiler.fail_call(linker.failure_status, "");
    add_required_library_members(linker, compiler);
    const auto undefined_symbols = linker.code.find_undefined_symbols(true);
    for (const std::string_view name : undefined_symbols)
        linker.options.log_error(concatenate("error   : Undefined reference to '", name, "'"));
    if (!undefined_symbols.empty()) compiler.fail_call(CUDA_ERROR_INVALID_SOURCE, "");

    linker.linked_image = compiler.write_linked_image(linker.units, linker.code);
    linker.state = link_state::complete;
    linker.options.write_outputs();
    *cubin = linker.linked_image.data();
    if (byte_count != nullptr) *byte_count = linker.linked_image.size();
}

void entry_points::link_destroy(driver_model& model, CUlinkState link) {
    model.get_objects().links.remove(link);
}

}  // namespace custody::mock
