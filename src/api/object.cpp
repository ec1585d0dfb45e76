#include "api/api_call.hpp"

#include <custody/context.hpp>

#include <ostream>

namespace custody {

std::string to_string(object_id id) {
    return id.number == 0 ? id.kind : std::string{id.kind} + ' ' + std::to_string(id.number);
}

std::ostream& operator<<(std::ostream& out, object_id id) { return out << to_string(id); }

context object::context() const noexcept {
    return detail::private_access::make<custody::context>(state_ ? state_->context : nullptr);
}

result<device> object::device(call_site site) const noexcept { return context().device(site); }

result<void> owner::close(call_site site) noexcept { return detail::close_reference(state_, site); }

}  // namespace custody
