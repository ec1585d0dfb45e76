#include "simulator/model/kernel_runner.hpp"

#include "simulator/model/launch_memory.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

namespace custody::mock {
namespace {

/// Returns true if `stub_name` is the kernel's symbol, its demangled name, or that name without its parameter
/// list and optionally without namespaces or template arguments.
bool is_matching_stub_name(const simulated_kernel& kernel, const std::string& stub_name) {
    if (stub_name == kernel.symbol || stub_name == kernel.demangled_name) return true;
    const std::string name = "::" + kernel.demangled_name;
    const std::string pattern = "::" + stub_name;
    // The qualified name ends at the first bracket that is not part of a namespace.
    constexpr std::string_view anonymous_namespace = "(anonymous namespace)";
    std::size_t name_end = name.find_first_of("(<");
    while (name_end != std::string::npos &&
           name.compare(name_end, anonymous_namespace.size(), anonymous_namespace) == 0)
        name_end = name.find_first_of("(<", name_end + 1);
    for (std::size_t match = name.find(pattern); match < name_end; match = name.find(pattern, match + 1)) {
        const std::size_t match_end = match + pattern.size();
        if (match_end >= name_end && (name[match_end] == '(' || name[match_end] == '<')) return true;
    }
    return false;
}

/// The `kernel_launch` that a stub receives.
class stub_launch final : public kernel_launch {
public:
    stub_launch(const launch_config& config, const ptx::function& code, std::span<const std::byte> arguments,
                ptx::global_memory& memory) noexcept
        : kernel_launch(config), code_(code), arguments_(arguments), memory_(memory) {}
    virtual ~stub_launch() = default;

    [[noreturn]] void trap() override {
        throw ptx::kernel_fault{finding_kind::trap, CUDA_ERROR_LAUNCH_FAILED, "traps"};
    }
    const std::byte* get_argument(std::size_t index) const override {
        return &arguments_[code_.variables[index].offset];
    }

    std::byte* translate_address(std::uint64_t address, std::size_t byte_count, bool is_write) override {
        ptx::memory_block& block = memory_.find_block(address, byte_count, is_write);
        const std::uint64_t offset = address - block.base;
        if (!is_write && !first_uninitialized_read && !block.is_any_initialized(offset, offset + byte_count))
            first_uninitialized_read = concatenate("reads ", byte_count, " uninitialized bytes at offset ",
                                                   offset, " of ", memory_.get_block_name(block));
        (is_write ? block.written_ranges : block.read_ranges).add(offset, offset + byte_count);
        return block.bytes + offset;
    }

    /// The message for the finding, if the stub has read uninitialized memory.
    std::optional<std::string> first_uninitialized_read;

private:
    const ptx::function& code_;
    std::span<const std::byte> arguments_;
    ptx::global_memory& memory_;
};

/// Formats the size of each element of `parameters` as a list, such as "(8, 4)".
template <class Range, class Projection>
std::string format_sizes(const Range& parameters, Projection get_size) {
    std::string list;
    for (const auto& parameter : parameters)
        list += concatenate(list.empty() ? "" : ", ", std::invoke(get_size, parameter));
    return '(' + list + ')';
}

std::string describe_unsupported_feature(const ptx::unsupported_error& feature) {
    return concatenate("the simulator cannot run ", feature.what(),
                       "; register a kernel stub with simulator::replace_kernel");
}

void decode_kernel(finding_log& findings, simulated_kernel& kernel) {
    const simulated_module& parent_module = *kernel.parent_module;
    try {
        kernel.decoded = std::make_unique<ptx::kernel>(
            parent_module.code, kernel.code,
            [&](const ptx::variable& variable) { return parent_module.variables.at(&variable)->base; });
    } catch (const ptx::unsupported_error& feature) {
        findings.fail_unmodeled_call(
            concatenate("launches ", kernel.demangled_name, ", but ", describe_unsupported_feature(feature)));
    }
}

/// Returns the live allocations that any aligned 64-bit word of `arguments` points into.
std::vector<allocation_ptr> find_argument_allocations(const address_space& memory,
                                                      std::span<const std::byte> arguments) {
    std::vector<allocation_ptr> blocks;
    for (std::uint64_t word = 0; arguments.size() >= sizeof word;
         arguments = arguments.subspan(sizeof word)) {
        std::memcpy(&word, arguments.data(), sizeof word);
        if (allocation_ptr block = memory.find_live(word)) blocks.push_back(std::move(block));
    }
    return blocks;
}

}  // namespace

void kernel_runner::set_stub(std::string name, kernel_stub stub) {
    stubs_[std::move(name)] = std::make_shared<const kernel_stub>(std::move(stub));
}

std::shared_ptr<const kernel_stub> kernel_runner::find_stub(const simulated_kernel& kernel) const {
    const auto match = std::ranges::find_if(
        stubs_, [&](const auto& entry) { return is_matching_stub_name(kernel, entry.first); });
    if (match == stubs_.end()) return nullptr;
    const ptx::function& code = *kernel.code.node;
    const std::span parameters{code.variables.data(), code.parameters.size()};
    const std::span stub_sizes = match->second->get_parameter_sizes();
    if (!std::ranges::equal(stub_sizes, parameters, {}, {}, &ptx::variable::size)) {
        findings_.fail_call(
            CUDA_ERROR_INVALID_VALUE, finding_kind::invalid_call,
            concatenate("launches ", kernel.demangled_name, ", whose parameter sizes in bytes are ",
                        format_sizes(parameters, &ptx::variable::size), ", but those of its kernel stub are ",
                        format_sizes(stub_sizes, std::identity{})));
    }
    return match->second;
}

void kernel_runner::interpret_kernel(const kernel_call& call, ptx::global_memory& memory,
                                     const report_function& report) {
    const auto multiprocessor_count =
        static_cast<unsigned>(std::max(devices_.get_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), 1));
    const std::size_t fifo_size = *get_owning_context(*call.kernel)->limits[CU_LIMIT_PRINTF_FIFO_SIZE];
    const auto print = [&](std::string_view line) {
        if (output_sink_) return output_sink_(line);
        buffered_output_.append(line);
        if (buffered_output_.size() > 2 * fifo_size)
            buffered_output_.erase(0, buffered_output_.size() - fifo_size);
    };
    call.kernel->decoded->run({call.config, call.arguments, memory, devices_.get_options().step_budget,
                               multiprocessor_count, report, print});
}

void kernel_runner::run_kernel(const kernel_call& call, const kernel_stub* stub,
                               std::span<const allocation_ptr> argument_allocations,
                               const operation_ptr& launch) {
    launch_memory memory{
        memory_, checker_, objects_, get_owning_context(*call.kernel), launch, argument_allocations};
    const auto report = [&](finding_kind kind, const std::string& message) {
        findings_.report(kind, concatenate(*launch, ' ', message));
    };
    const auto handle_fault = [&](const ptx::kernel_fault& fault) {
        report(fault.kind, fault.message);
        queues_.set_sticky_error(fault.status);
    };
    checker_.record_object_access(*call.kernel->parent_module, launch, access_kind::read);
    running_thread_ = std::this_thread::get_id();
    try {
        if (stub != nullptr) {
            stub_launch stub_state{call.config, *call.kernel->code.node, call.arguments, memory};
            (*stub)(stub_state);
            if (stub_state.first_uninitialized_read)
                report(finding_kind::uninitialized_read, *stub_state.first_uninitialized_read);
        } else {
            interpret_kernel(call, memory, report);
        }
    } catch (const ptx::kernel_fault& fault) {
        handle_fault(fault);
    } catch (const ptx::unsupported_error& feature) {
        handle_fault({finding_kind::not_modelled, CUDA_ERROR_NOT_SUPPORTED,
                      "stops, because " + describe_unsupported_feature(feature)});
    } catch (const std::exception& exception) {
        handle_fault({finding_kind::trap, CUDA_ERROR_LAUNCH_FAILED,
                      concatenate("throws an exception: ", exception.what())});
    } catch (...) {
        handle_fault({finding_kind::trap, CUDA_ERROR_LAUNCH_FAILED, "throws an exception"});
    }
    running_thread_ = std::thread::id{};
    memory.commit_accesses();
}

task kernel_runner::create_task(const kernel_call& call) {
    auto stub = find_stub(*call.kernel);
    if (!stub && !call.kernel->decoded) decode_kernel(findings_, *call.kernel);
    auto run = [this, call, stub = std::move(stub),
                argument_allocations =
                    find_argument_allocations(memory_, call.arguments)](const operation_ptr& launch) {
        run_kernel(call, stub.get(), argument_allocations, launch);
    };
    return {.run = std::move(run),
            .detail = " of " + call.kernel->demangled_name,
            .required_objects = {call.kernel->parent_module}};
}

}  // namespace custody::mock
