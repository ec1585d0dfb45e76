#pragma once

#include <custody/launch_config.hpp>

#include <array>
#include <cstring>
#include <functional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace custody::mock {

/// The launch that a `kernel_stub` is executing. The simulator implements this interface. An instance is
/// valid only until the stub returns.
class kernel_launch {
public:
    /// Stores `config` as `shape`.
    explicit kernel_launch(const launch_config& config) noexcept : shape(config) {}
    kernel_launch(const kernel_launch&) = delete;
    kernel_launch& operator=(const kernel_launch&) = delete;

    /// Terminates the kernel as `__trap()` would, with a finding and a sticky error. It throws an exception,
    /// which the stub must not catch.
    [[noreturn]] virtual void trap() = 0;
    /// Returns the bytes of the kernel argument at `index`, which must be less than the number of parameters.
    virtual const std::byte* get_argument(std::size_t index) const = 0;
    /// Validates and records an access to `byte_count` bytes at the device address `address`, and returns
    /// their location in host memory. An invalid access terminates the kernel with a finding and a sticky
    /// error, by throwing an exception that the stub must not catch.
    virtual std::byte* translate_address(std::uint64_t address, std::size_t byte_count, bool is_write) = 0;

    /// The grid size, the block size and the other parameters of the launch.
    const launch_config shape;

protected:
    ~kernel_launch() = default;
};

/// The parameter type that a `kernel_stub` uses where the kernel takes a `T*`. Each element access is
/// validated, and the race detector records it as a read if `T` is const and as a write otherwise. It is
/// valid only until the stub returns.
template <class T>
class device_pointer {
public:
    /// Refers to the device address `address` during `launch`.
    device_pointer(kernel_launch& launch, std::uint64_t address) noexcept
        : launch_(&launch), address_(address) {}

    /// Returns the element at `index`. An invalid access terminates the kernel with a finding and a sticky
    /// error.
    T& operator[](std::size_t index) const {
        return *reinterpret_cast<T*>(
            launch_->translate_address(address_ + index * sizeof(T), sizeof(T), !std::is_const_v<T>));
    }
    /// Returns the first element. An invalid access terminates the kernel with a finding and a sticky error.
    T& operator*() const { return (*this)[0]; }
    /// Returns true if the address is not null.
    explicit operator bool() const noexcept { return address_ != 0; }

private:
    kernel_launch* launch_;
    std::uint64_t address_;
};

/// A host function that replaces a kernel; see `simulator::replace_kernel`. It runs once for an entire
/// launch, not once for each thread. It must not call the driver or the simulator.
class kernel_stub {
public:
    /// Stores `function`, which takes the parameters of the kernel with a `device_pointer<T>` in place of
    /// each `T*`. It may take a `kernel_launch&` as an additional first parameter.
    template <class Function>
    kernel_stub(Function function) {  // NOLINT(google-explicit-constructor)
        bind_function(std::function{std::move(function)});
    }

    /// Returns the size in bytes of each kernel parameter that the function expects.
    std::span<const std::size_t> get_parameter_sizes() const noexcept { return parameter_sizes_; }
    /// Calls the function with the arguments of `launch`.
    void operator()(kernel_launch& launch) const { invoke_(launch); }

private:
    template <class Value>
    struct parameter_traits {
        static_assert(!std::is_pointer_v<Value>, "take a custody::mock::device_pointer<T> instead of a T*");
        static constexpr std::size_t size = sizeof(Value);
        static Value read_argument(kernel_launch& launch, std::size_t index) {
            Value value;
            std::memcpy(&value, launch.get_argument(index), size);
            return value;
        }
    };
    template <class T>
    struct parameter_traits<device_pointer<T>> : parameter_traits<std::uint64_t> {
        static device_pointer<T> read_argument(kernel_launch& launch, std::size_t index) {
            return {launch, parameter_traits<std::uint64_t>::read_argument(launch, index)};
        }
    };

    template <class... Parameters>
    void bind_function(std::function<void(kernel_launch&, Parameters...)> function) {
        parameter_sizes_ = {parameter_traits<std::remove_cvref_t<Parameters>>::size...};
        invoke_ = [function = std::move(function)](kernel_launch& launch) {
            [&]<std::size_t... Index>(std::index_sequence<Index...>) {
                function(launch,
                         parameter_traits<std::remove_cvref_t<Parameters>>::read_argument(launch, Index)...);
            }
            (std::index_sequence_for<Parameters...>{});
        };
    }
    template <class... Parameters>
    void bind_function(std::function<void(Parameters...)> function) {
        bind_function(
            std::function{[function = std::move(function)](kernel_launch&, Parameters... arguments) {
                function(arguments...);
            }});
    }

    std::vector<std::size_t> parameter_sizes_;
    std::function<void(kernel_launch&)> invoke_;
};

}  // namespace custody::mock
