#include "stream/operand_validation.hpp"

#include <custody/detail/entry_point.hpp>

namespace custody::detail {

error make_operand_error(const object_state& user, const object_state* operand) noexcept {
    if (operand == nullptr) return error{errc::closed, "an operand is closed"};
    return error{errc::context_mismatch, "object {} belongs to context {}, but the call is in context {}",
                 operand->id.number, operand->context->id.number, user.context->id.number};
}

result<void> validate_shared_operand(const object_state& user, const object_state* operand) noexcept {
    if (is_valid_operand(user, operand)) return success();
    if (operand == nullptr || &operand->context->device.cuda != &user.context->device.cuda)
        return make_operand_error(user, operand);
    // Binding the other context detects that it has been lost, together with its handles.
    return operand->context->device.run_nested([]() -> result<void> { return success(); });
}

result<void> validate_reachable(const object_state& user, const access& operand) noexcept {
    const memory_state* const memory = operand.memory;
    if (is_valid_operand(user, memory)) return success();
    CUSTODY_TRY(validate_shared_operand(user, memory));
    const bool is_texture_access = operand.keep_alive->get() != memory;
    if (is_texture_access) return make_operand_error(user, memory);
    if (is_granted_to(user, *memory)) return success();
    constexpr static_string missing_grant =
        "buffer {} belongs to context {}, and it or its pool needs a grant to device {}; see grant_access";
    constexpr static_string not_from_pool =
        "object {} belongs to context {}, and only a pool's memory can be granted to device {}";
    return error{errc::context_mismatch, memory->granted_devices != nullptr ? missing_grant : not_from_pool,
                 memory->id.number, memory->context->id.number, user.context->device.gpu.ordinal()};
}

result<void> validate_all_reachable(const object_state& user, std::span<const access> operands) noexcept {
    for (const access& operand : operands) CUSTODY_TRY(validate_reachable(user, operand));
    return success();
}

}  // namespace custody::detail
