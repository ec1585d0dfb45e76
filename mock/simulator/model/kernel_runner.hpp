#pragma once

#include "simulator/memory/access_checker.hpp"
#include "simulator/memory/address_space.hpp"
#include "simulator/model/device_model.hpp"
#include "simulator/model/object_registry.hpp"

#include <custody/mock/kernel_stub.hpp>

#include <atomic>
#include <thread>
#include <utility>

namespace custody::mock {

/// Executes kernel launches, with the PTX interpreter or with a `kernel_stub`, and collects their printf
/// output.
class kernel_runner {
public:
    using output_sink = std::function<void(std::string_view)>;

    kernel_runner(const device_model& devices, const object_registry& objects, address_space& memory,
                  access_checker& checker, work_queues& queues, finding_log& findings) noexcept
        : devices_(devices),
          objects_(objects),
          memory_(memory),
          checker_(checker),
          queues_(queues),
          findings_(findings) {}

    /// Returns the task that executes a validated launch. Fails the call if the kernel has no stub and the
    /// interpreter cannot run it, or if the parameters of its stub do not match.
    task create_task(const kernel_call& call);

    /// Makes later launches of the kernels that match `name` run `stub`.
    void set_stub(std::string name, kernel_stub stub);
    /// Sends printf output to `sink` instead of buffering it.
    void set_output_sink(output_sink sink) { output_sink_ = std::move(sink); }
    /// Returns the buffered printf output and clears the buffer.
    std::string take_output() { return std::exchange(buffered_output_, {}); }

    /// Returns true if the calling thread is executing a kernel, which means that the caller is a stub. This
    /// is the only method that does not require the dispatcher's mutex.
    bool is_running_on_current_thread() const noexcept {
        return running_thread_ == std::this_thread::get_id();
    }

private:
    using report_function = std::function<void(finding_kind, const std::string&)>;

    std::shared_ptr<const kernel_stub> find_stub(const simulated_kernel& kernel) const;
    void run_kernel(const kernel_call& call, const kernel_stub* stub,
                    std::span<const allocation_ptr> argument_allocations, const operation_ptr& launch);
    void interpret_kernel(const kernel_call& call, ptx::global_memory& memory, const report_function& report);

    const device_model& devices_;
    const object_registry& objects_;
    address_space& memory_;
    access_checker& checker_;
    work_queues& queues_;
    finding_log& findings_;

    std::map<std::string, std::shared_ptr<const kernel_stub>> stubs_;
    output_sink output_sink_;
    std::string buffered_output_;
    /// The thread that is executing a kernel. It holds the dispatcher's mutex while it does.
    std::atomic<std::thread::id> running_thread_;
};

}  // namespace custody::mock
