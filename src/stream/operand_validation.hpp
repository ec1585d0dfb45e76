#pragma once

#include "lifetime/context_core.hpp"

#include <custody/detail/region.hpp>

#include <span>

// Which objects can be used together. In each function, `user` is the object whose method was called, and a
// null operand is one that was closed.
namespace custody::detail {

/// Returns true if `operand` is open and belongs to the context of `user`.
inline bool is_valid_operand(const object_state& user, const object_state* operand) noexcept {
    return operand != nullptr && operand->context == user.context;
}

/// Returns the error for an operand that is not valid: `errc::closed` or `errc::context_mismatch`.
error make_operand_error(const object_state& user, const object_state* operand) noexcept;

/// Fails unless `operand` is open and belongs to the context of `user`.
inline result<void> validate_operand(const object_state& user, const object_state* operand) noexcept {
    if (is_valid_operand(user, operand)) return success();
    return make_operand_error(user, operand);
}

/// Fails unless `operand` is open and belongs to a usable context of the same driver. The caller may hold a
/// lock.
result<void> validate_shared_operand(const object_state& user, const object_state* operand) noexcept;

/// Returns a device's bit in `memory_state::granted_devices`, or 0 if `ordinal` is 64 or more.
constexpr std::uint64_t get_device_bit(int ordinal) noexcept {
    return ordinal < 64 ? std::uint64_t{1} << ordinal : 0;
}

/// Returns true if the device of `user` has been granted access to the pool of `memory`.
inline bool is_granted_to(const object_state& user, const memory_state& memory) noexcept {
    return memory.granted_devices != nullptr &&
           (*memory.granted_devices & get_device_bit(user.context->device.gpu.ordinal())) != 0;
}

/// Fails unless device code of `user` can access the operand's memory. Another context's memory needs a
/// grant.
result<void> validate_reachable(const object_state& user, const access& operand) noexcept;
/// Applies `validate_reachable` to each of `operands`.
result<void> validate_all_reachable(const object_state& user, std::span<const access> operands) noexcept;

}  // namespace custody::detail
