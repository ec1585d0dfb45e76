#pragma once

#include <custody/detail/parameter_type.hpp>
#include <custody/detail/parameters.hpp>
#include <custody/launch_config.hpp>
#include <custody/object.hpp>

#include <span>
#include <string_view>
#include <vector>

namespace custody {

/// The preferred split of on-chip memory between the L1 cache and shared memory. The driver may ignore it.
enum class cache_preference : std::uint8_t {
    none = CU_FUNC_CACHE_PREFER_NONE,             ///< No preference.
    shared_memory = CU_FUNC_CACHE_PREFER_SHARED,  ///< More shared memory and a smaller L1 cache.
    l1 = CU_FUNC_CACHE_PREFER_L1,                 ///< A larger L1 cache and less shared memory.
    equal = CU_FUNC_CACHE_PREFER_EQUAL,           ///< An equal split.
};

/// The resource usage and limits of a kernel, as returned by `any_kernel::attributes`.
struct kernel_attributes {
    /// The largest block, in threads, that the kernel can be launched with.
    unsigned max_threads_per_block = 0;
    /// The number of registers that each thread uses.
    unsigned registers = 0;
    /// The statically allocated shared memory per block.
    std::size_t static_shared_bytes = 0;
    /// The limit on `launch_config::shared_bytes`; see `any_kernel::allow_shared_memory`.
    std::size_t max_dynamic_shared_bytes = 0;
    /// The user-allocated constant memory that the kernel requires.
    std::size_t constant_bytes = 0;
    /// The local memory per thread.
    std::size_t local_bytes = 0;
    /// The virtual architecture that the PTX was compiled for, as `10 * major + minor`.
    unsigned ptx_architecture = 0;
    /// The architecture of the machine code, as `10 * major + minor`.
    unsigned binary_architecture = 0;
};

/// The position of one parameter in a kernel's parameter buffer.
struct parameter_layout {
    std::size_t offset = 0;  ///< The offset from the start of the buffer, in bytes.
    std::size_t size = 0;    ///< The size of the parameter, in bytes.

    /// Compares all fields.
    friend bool operator==(const parameter_layout&, const parameter_layout&) = default;
};

/// The result of `any_kernel::get_max_occupancy_block_size`.
struct occupancy_block_size {
    /// The block size that achieves the maximum occupancy.
    unsigned threads_per_block = 0;
    /// The minimum number of blocks of that size that fully occupies the device.
    unsigned blocks = 0;
};

/// A kernel whose signature is not part of its type. `work_queue::launch_dynamic` validates its arguments on
/// each launch instead of at compile time.
///
/// A kernel keeps its module loaded. Copies refer to the same kernel, and share its settings. No member
/// function blocks.
class any_kernel : public object {
public:
    /// Constructs a closed kernel.
    any_kernel() noexcept = default;

    /// Returns the kernel's symbol in the image, which is mangled unless the kernel is `extern "C"`. The view
    /// is valid while the module is loaded, and is empty if the kernel is closed.
    std::string_view symbol() const noexcept;

    /// Returns the kernel's demangled name, including namespaces and template arguments. The view is valid
    /// while the module is loaded, and is empty if the kernel is closed.
    std::string_view name() const noexcept;

    /// Returns the offset and size of each parameter. The span is valid while the module is loaded, and is
    /// empty if the kernel is closed.
    std::span<const parameter_layout> parameters() const noexcept;

    /// Returns the driver handle, which is valid while the module is loaded, or null if the kernel is closed.
    CUfunction unsafe_handle() const noexcept;

    /// Returns the kernel's resource usage and limits.
    result<kernel_attributes> attributes(call_site site = {}) const noexcept;

    /// Sets the kernel's preferred split between the L1 cache and shared memory. The driver may ignore it.
    result<void> prefer(cache_preference preference, call_site site = {}) const noexcept;

    /// Sets the kernel's preferred shared memory carveout, as a percentage of the maximum. The driver may
    /// ignore it. Fails with `errc::out_of_range` if `percent` exceeds 100.
    result<void> prefer_shared_percent(unsigned percent, call_site site = {}) const noexcept;

    /// Allows launches whose clusters have more than 8 blocks, which is the largest size that every device
    /// with clusters supports. The device's own limit still applies.
    result<void> allow_large_clusters(call_site site = {}) const noexcept;

    /// Sets the limit on `launch_config::shared_bytes` for this kernel to `bytes`. Fails with
    /// `errc::out_of_range` if `bytes` plus the kernel's static shared memory exceeds
    /// `attribute::shared_memory_per_block_opt_in`.
    result<void> allow_shared_memory(std::size_t bytes, call_site site = {}) const noexcept;

    /// Returns how many blocks of size `block`, each with `shared_bytes` of dynamic shared memory, can be
    /// resident on one multiprocessor at once. Fails with `errc::invalid_launch` if either argument exceeds a
    /// launch limit, or if `block` is empty.
    result<unsigned> occupancy(dimensions block, std::size_t shared_bytes = 0,
                               call_site site = {}) const noexcept;

    /// Returns a block size that maximizes occupancy when each block has `shared_bytes` of dynamic shared
    /// memory. Fails with `errc::invalid_launch` if `shared_bytes` exceeds the kernel's limit.
    result<occupancy_block_size> get_max_occupancy_block_size(std::size_t shared_bytes = 0,
                                                              call_site site = {}) const noexcept;

protected:
    friend detail::private_access;
    explicit any_kernel(std::shared_ptr<detail::object_state> state) noexcept : object(std::move(state)) {}
};

/// A kernel with a compile-time signature. `Signature` must have the form `void(Parameters...)`.
template <class Signature>
class kernel;

/// A kernel whose signature `module::kernel` has validated against its image, so that `work_queue::launch`
/// can check the arguments at compile time. It keeps its module loaded.
///
/// A launch counts as reading an argument whose parameter is a pointer or span of `const T`, and as writing
/// an argument whose parameter is a pointer or span of non-const `T`.
template <class... Parameters>
class kernel<void(Parameters...)> : public any_kernel {
    static_assert((detail::kernel_parameter<Parameters> && ...),
                  "each kernel parameter must be a device-copyable value, or a pointer or span of such "
                  "values; see custody::enable_device_copy and custody::holds_views");

public:
    /// Constructs a closed kernel.
    kernel() noexcept = default;

    /// Returns a description of each of `Parameters`, for validation against an image.
    static std::array<detail::parameter_type, sizeof...(Parameters)> get_declared_parameters() noexcept {
        return {detail::describe_parameter<Parameters>()...};
    }

private:
    friend detail::private_access;
    friend class work_queue;
    explicit kernel(any_kernel validated_kernel) noexcept
        : any_kernel(std::move(validated_kernel)), validated_id_number_(id().number) {}

    /// Returns true if a kernel other than the validated one was assigned to this object through its
    /// `any_kernel` base.
    bool is_unchecked() const noexcept { return state_ && state_->id.number != validated_id_number_; }

    std::uint64_t validated_id_number_ = 0;
};

/// One argument for `work_queue::launch_dynamic`. It holds a copy of a value, or a reference to memory that
/// it keeps alive. Constructing one allocates, and so may throw `std::bad_alloc`.
class kernel_argument {
public:
    // NOLINTBEGIN(google-explicit-constructor,bugprone-forwarding-reference-overload)
    /// Constructs an argument that passes a copy of `value`.
    template <detail::value_parameter Value>
    kernel_argument(const Value& value) : kernel_argument(as<Value>(value)) {}

    /// Constructs an argument that passes a pointer to the first element of a buffer or view. The launch
    /// counts as writing `memory`, unless its elements are const or the parameter is a pointer to const.
    template <detail::kernel_memory Memory>
    kernel_argument(Memory&& memory) : kernel_argument(as<detail::element_t<Memory>*>(memory)) {}
    // NOLINTEND(google-explicit-constructor,bugprone-forwarding-reference-overload)

    /// Returns an argument for a parameter of type `Parameter`, converting `argument` as `work_queue::launch`
    /// does: for example, `as<span<float>>(buffer)` or `as<texture_object>(texture)`.
    template <detail::kernel_parameter Parameter, detail::argument_for<Parameter> Argument>
    static kernel_argument as(Argument&& argument) {
        detail::retained_accesses accesses;
        const std::array<Parameter, 1> lowered{detail::lower_and_retain<Parameter>(argument, accesses)};
        return {detail::describe_parameter<Parameter>(), std::as_bytes(std::span{lowered}),
                std::move(accesses)};
    }

    /// Returns the description of the parameter type that the argument was converted to.
    const detail::parameter_type& type() const noexcept { return type_; }

    /// Returns the bytes that the kernel receives. The span is valid until this argument is destroyed or
    /// assigned to.
    std::span<const std::byte> bytes() const noexcept { return bytes_; }

private:
    friend class work_queue;
    kernel_argument(const detail::parameter_type& type, std::span<const std::byte> bytes,
                    detail::retained_accesses accesses)
        : type_(type), bytes_(bytes.begin(), bytes.end()), accesses_(std::move(accesses)) {}

    detail::parameter_type type_;
    std::vector<std::byte> bytes_;
    detail::retained_accesses accesses_;
};

}  // namespace custody
