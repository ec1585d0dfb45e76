#include "simulator/core/call_format.hpp"

#include "common/string_format.hpp"

#include <custody/driver.hpp>

#include <sstream>

namespace custody::mock {

std::string format_call(api_id call, std::span<const traced_argument> arguments, CUresult status) {
    using enum traced_argument::number_format;
    std::ostringstream line;
    line << get_call_traits(call).symbol << '(';
    std::string_view remaining_parameters = get_call_traits(call).parameters;
    const char* separator = "";
    for (const traced_argument& argument : arguments) {
        const std::string_view parameter =
            remaining_parameters.substr(0, remaining_parameters.find_first_of(",)"));
        remaining_parameters.remove_prefix(parameter.size() + 1);
        line << separator << parameter.substr(parameter.rfind(' ') + 1) << '=';
        switch (argument.format) {
            case hexadecimal: line << hex{argument.bits}; break;
            case signed_decimal: line << static_cast<std::int64_t>(argument.bits); break;
            case unsigned_decimal: line << argument.bits; break;
        }
        separator = ", ";
    }
    line << ") = " << get_status_name(status);
    return line.str();
}

}  // namespace custody::mock
