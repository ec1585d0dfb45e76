#pragma once

#include <custody/detail/access.hpp>
#include <custody/detail/layout.hpp>
#include <custody/wait_timeout.hpp>

#include <atomic>

namespace custody {

/// Where a buffer's elements are stored, which determines the operations that accept it.
enum class memory_space : std::uint8_t {
    /// Device memory. Kernels access it through pointers; the host accesses it only through copies.
    device,
    /// Pinned host memory, which work can use after the call that queued the work has returned.
    host,
    /// Managed memory, which the driver migrates between the host and the devices on demand.
    managed,
    /// A CUDA array. Its layout is opaque, so only textures, surfaces, copies and fills can access it.
    array,
};

namespace detail {

/// Opaque here. The library defines it.
class access_tracker;

constexpr bool is_host_accessible(memory_space space) noexcept {
    return space == memory_space::host || space == memory_space::managed;
}
constexpr bool is_kernel_accessible(memory_space space) noexcept {
    return space == memory_space::device || space == memory_space::managed;
}

/// An address range that is backed by physical memory. The physical memory owns the bytes and the tracker, so
/// accesses through two mappings of the same bytes conflict.
struct memory_mapping {
    /// Converts `usage`, whose offsets are relative to `address`, to offsets into the physical memory.
    range_access to_physical(const range_access& usage) const noexcept {
        return {{physical_offset + usage.range.begin, physical_offset + usage.range.end}, usage.kind};
    }

    /// The first byte's address; for an array, its handle.
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    /// The tracker of the physical memory, which also identifies that memory.
    access_tracker* tracker = nullptr;
    /// The offset in the physical memory that `address` maps.
    std::size_t physical_offset = 0;
    /// True for a `__constant__` variable, which copies and fills may write but kernels may not.
    bool is_constant = false;
};

/// The state of a buffer or a module's variable, without its element type.
struct memory_state : object_state, memory_mapping {
    using object_state::object_state;

    memory_space space = memory_space::device;
    /// The layout of an array is packed, which assigns each texel an offset.
    layout shape;
    /// One bit for each device whose other contexts were granted access. Null unless the memory is from a
    /// pool.
    const std::atomic<std::uint64_t>* granted_devices = nullptr;
    /// The memory to which the stored value points, if that value holds views.
    retained_accesses pointees;

protected:
    ~memory_state() = default;
};

/// Returns the bytes of physical memory that `operand`, which must be open, accesses.
inline range_access get_physical_usage(const access& operand) noexcept {
    return operand.memory->to_physical(operand.usage);
}

/// A 1D, 2D or 3D part of a buffer. It owns nothing, and is valid for the duration of one call.
struct region {
    /// Null if the owner was closed.
    const memory_state* memory = nullptr;
    /// The first byte's offset in `memory`.
    std::size_t offset = 0;
    layout shape;
    /// See `access::keep_alive`.
    const std::shared_ptr<object_state>* keep_alive = nullptr;

    /// Returns 0 for an empty region, so that nothing can be accessed through an empty view.
    CUdeviceptr get_address() const noexcept { return shape.empty() ? 0 : memory->address + offset; }
    /// The pointer is valid on both the host and the device: custody accepts only host memory that has the
    /// same address on both.
    template <class T>
    T* get_pointer() const noexcept {
        return reinterpret_cast<T*>(get_address());  // NOLINT(performance-no-int-to-ptr)
    }

    /// The range includes the padding between rows, which can add a wait but never omits one.
    range_access get_range_access(access_kind kind) const noexcept {
        return {{offset, offset + shape.get_footprint_bytes()}, kind};
    }
    access get_access(access_kind kind) const noexcept {
        return {memory, get_range_access(kind), keep_alive};
    }
};

/// Returns the part of `parent` that starts at element `first` and has `count` elements along each axis.
/// Fails with `errc::out_of_range` if that exceeds `parent`.
result<region> make_subregion(const region& parent, std::size_t element_bytes, const size3& first,
                              const size3& count, call_site site) noexcept;

/// Fails with `errc::size_mismatch` unless the contiguous `range` is aligned to `alignment` and is a whole
/// number of elements of `element_bytes`.
result<void> check_elements(const region& range, std::size_t element_bytes, std::size_t alignment,
                            call_site site) noexcept;

/// True while the host is accessing a region. Clearing it ends the access.
using host_access_flag = std::atomic<bool>;

/// Blocks until the queued work that conflicts with a host access to `target` has completed, or until
/// `timeout` expires. Conflicting work then fails with `errc::busy` until the returned flag is cleared.
result<host_access_flag*> begin_host_access(const region& target, access_kind kind,
                                            std::optional<wait_timeout> timeout, call_site site) noexcept;

}  // namespace detail
}  // namespace custody
