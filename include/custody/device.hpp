#pragma once

#include <custody/architecture.hpp>
#include <custody/driver.hpp>

#include <string>

namespace custody {

/// A key for `device::get`, together with the type of its value. For an attribute that the `attribute`
/// namespace does not list, write `device_attribute<int>{CU_DEVICE_ATTRIBUTE_...}`.
template <class Value>
struct device_attribute {
    CUdevice_attribute key;  ///< The driver's identifier for the attribute.
};

/// Commonly used keys for `device::get`.
namespace attribute {
/// An attribute whose value is a number.
using count = device_attribute<unsigned>;
/// An attribute whose value is a size in bytes.
using bytes = device_attribute<std::size_t>;
/// An attribute whose value is true or false.
using flag = device_attribute<bool>;

/// The number of streaming multiprocessors.
inline constexpr count multiprocessors{CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT};
/// The number of threads in a warp.
inline constexpr count warp_size{CU_DEVICE_ATTRIBUTE_WARP_SIZE};
/// The maximum number of threads in a block.
inline constexpr count max_threads_per_block{CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK};
/// The maximum number of resident threads on one multiprocessor.
inline constexpr count max_threads_per_multiprocessor{CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR};
/// The maximum number of 32-bit registers that a block can use.
inline constexpr count max_registers_per_block{CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK};
/// The maximum x dimension of a block, in threads.
inline constexpr count max_block_x{CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X};
/// The maximum y dimension of a block, in threads.
inline constexpr count max_block_y{CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y};
/// The maximum z dimension of a block, in threads.
inline constexpr count max_block_z{CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z};
/// The maximum x dimension of a grid, in blocks.
inline constexpr count max_grid_x{CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X};
/// The maximum y dimension of a grid, in blocks.
inline constexpr count max_grid_y{CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y};
/// The maximum z dimension of a grid, in blocks.
inline constexpr count max_grid_z{CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z};
/// The number of engines that can copy while kernels run.
inline constexpr count copy_engines{CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT};
/// The multiprocessor clock frequency.
inline constexpr count clock_kilohertz{CU_DEVICE_ATTRIBUTE_CLOCK_RATE};
/// The peak memory clock frequency.
inline constexpr count memory_clock_kilohertz{CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE};
/// The width of the global memory bus.
inline constexpr count memory_bus_bits{CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH};
/// The default limit on shared memory per block.
inline constexpr bytes shared_memory_per_block{CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK};
/// The limit on shared memory per block that `any_kernel::allow_shared_memory` can enable.
inline constexpr bytes shared_memory_per_block_opt_in{CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN};
/// The memory that is available for `__constant__` variables.
inline constexpr bytes constant_memory{CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY};
/// The size of the L2 cache.
inline constexpr bytes l2_cache{CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE};
/// Whether the device shares its physical memory with the host.
inline constexpr flag integrated{CU_DEVICE_ATTRIBUTE_INTEGRATED};
/// Whether memory error correction (ECC) is enabled.
inline constexpr flag ecc_enabled{CU_DEVICE_ATTRIBUTE_ECC_ENABLED};
/// Whether the device supports stream-ordered memory pools.
inline constexpr flag memory_pools{CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED};
/// Whether the host can access managed memory while kernels run; `stream::allocate_managed` requires it.
inline constexpr flag concurrent_managed_access{CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS};
/// Whether the device supports `launch_config::cluster`.
inline constexpr flag cluster_launch{CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH};
/// Whether the device supports `launch_config::cooperative`.
inline constexpr flag cooperative_launch{CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH};
}  // namespace attribute

/// How a host thread waits for the device.
enum class host_sync_policy : std::uint8_t {
    automatic = CU_CTX_SCHED_AUTO,       ///< The driver chooses a policy.
    spin = CU_CTX_SCHED_SPIN,            ///< Busy-waits, for the lowest latency.
    yield = CU_CTX_SCHED_YIELD,          ///< Yields the CPU to other threads while polling.
    block = CU_CTX_SCHED_BLOCKING_SYNC,  ///< Sleeps on a synchronization primitive.
};

/// Flags for `context::create` and `device::set_primary_flags`.
struct context_flags {
    /// How a host thread waits for the device.
    host_sync_policy sync_policy = host_sync_policy::automatic;
    /// If true, the driver keeps local memory at its peak size instead of shrinking it after a launch.
    bool keep_local_memory = false;

    /// Compares all fields.
    friend bool operator==(const context_flags&, const context_flags&) = default;
};

/// The state of a device's primary context, as returned by `device::get_primary_context_state`.
struct primary_context_state {
    /// Whether the primary context is currently initialized.
    bool active = false;
    /// The flags of the primary context.
    context_flags flags;
};

/// The result of `device::query_peer_access`.
enum class peer_access : std::uint8_t {
    unsupported,  ///< The device cannot access the peer's memory.
    supported,    ///< The device can access the peer's memory once access is granted.
};

/// A copyable value that identifies one GPU. It keeps its driver alive, but holds no resource on the device.
///
/// No member function blocks or needs a context, so they all still work after a device fault. Any that
/// returns a result fails with `errc::not_permitted` inside a stream callback, after a fork and at exit.
class device {
public:
    /// Returns the number of devices that the driver `cuda` can use.
    static result<int> count(const custody::driver& cuda, call_site site = {}) noexcept;

    /// Returns the device with index `ordinal`. Fails with `errc::no_device` unless
    /// `0 <= ordinal < count(cuda)`.
    static result<device> at(const custody::driver& cuda, int ordinal, call_site site = {}) noexcept;

    /// Returns the device's zero-based index.
    int ordinal() const noexcept { return ordinal_; }

    /// Returns the driver that the device belongs to.
    const custody::driver& driver() const noexcept { return driver_; }

    /// Returns the driver's handle for the device.
    CUdevice unsafe_handle() const noexcept { return handle_; }

    /// Returns the product name, such as "NVIDIA H200".
    result<std::string> name(call_site site = {}) const noexcept;

    /// Returns the UUID in the format of nvidia-smi: "GPU-" followed by 32 hexadecimal digits in five groups.
    result<std::string> uuid(call_site site = {}) const noexcept;

    /// Returns the size of the device's memory in bytes.
    result<std::size_t> total_memory(call_site site = {}) const noexcept;

    /// Returns the compute capability, with `features` set to `portable`.
    result<architecture> compute_capability(call_site site = {}) const noexcept;

    /// Returns the value of `requested_attribute`, such as `attribute::warp_size`. Fails with
    /// `errc::driver_failure` if the driver does not know the attribute.
    template <class Value>
    result<Value> get(device_attribute<Value> requested_attribute, call_site site = {}) const noexcept {
        CUSTODY_TRY_ASSIGN(const int value, get_raw_attribute(requested_attribute.key, site));
        return static_cast<Value>(value);
    }

    /// Returns whether this device's kernels can access the memory of `peer` after `context::grant_access`. A
    /// device can always access its own memory. Fails with `errc::context_mismatch` if `peer` belongs to
    /// another driver.
    result<peer_access> query_peer_access(const device& peer, call_site site = {}) const noexcept;

    /// Returns the state of the device's primary context, without activating it.
    result<primary_context_state> get_primary_context_state(call_site site = {}) const noexcept;

    /// Sets the flags of the device's primary context. They apply to every user of that context in the
    /// process, until its last reference is released.
    result<void> set_primary_flags(context_flags flags, call_site site = {}) const noexcept;

    /// Returns true if both objects identify the same device of the same driver.
    friend bool operator==(const device&, const device&) = default;

private:
    device(const custody::driver& cuda, int ordinal, CUdevice handle) noexcept
        : driver_(cuda), ordinal_(ordinal), handle_(handle) {}
    result<int> get_raw_attribute(CUdevice_attribute key, call_site site) const noexcept;

    custody::driver driver_;
    int ordinal_;
    CUdevice handle_;
};

}  // namespace custody
