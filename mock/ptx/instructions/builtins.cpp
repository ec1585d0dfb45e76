// The device functions that the driver provides: printf, assert, malloc and free.
#include "ptx/instructions/builtins.hpp"

#include "common/saturating_math.hpp"
#include "common/string_format.hpp"
#include "ptx/instructions/addressing.hpp"

#include <cstdio>
#include <cstring>

namespace custody::mock::ptx {
namespace {

/// Accesses the arguments and the result of one thread's call to a builtin.
class builtin_call {
public:
    builtin_call(warp_state& warp, const micro_op& op, unsigned lane) noexcept
        : warp_(warp), op_(op), lane_(lane), site_(warp.code.call_sites[op.immediate]) {}

    u64 get_argument(std::size_t index) const noexcept {
        u64 value = 0;
        std::memcpy(&value, get_field_bytes(site_.arguments[index]),
                    std::min<std::size_t>(site_.arguments[index].size, sizeof value));
        return value;
    }
    void set_result(s64 value) const noexcept {
        for (const frame_field& result : site_.results)
            std::memcpy(get_field_bytes(result), &value, std::min<std::size_t>(result.size, sizeof value));
    }

    template <class T>
    T read_memory(u64 address) const {
        T value;
        std::memcpy(&value,
                    access_memory(warp_, op_, lane_, address,
                                  {state_space::generic, sizeof value, access_kind::read, false}),
                    sizeof value);
        return value;
    }
    std::string read_string(u64 address, std::size_t max_length = SIZE_MAX) const {
        std::string characters;
        for (char character = 0;
             characters.size() < max_length && (character = read_memory<char>(address++)) != '\0';)
            characters += character;
        return characters;
    }

private:
    std::byte* get_field_bytes(frame_field field) const noexcept {
        thread_stack& stack = warp_.stacks[lane_];
        return stack.bytes.data() + warp_.read_lane<u64>(site_.caller_frame_slot, lane_) + field.offset;
    }

    warp_state& warp_;
    const micro_op& op_;
    unsigned lane_;
    const call_site& site_;
};

/// Formats as the device-side printf does, from arguments that are packed at their natural alignment.
class printf_formatter {
public:
    explicit printf_formatter(const builtin_call& call)
        : call_(call), next_argument_address_(call.get_argument(1)) {}

    std::string format(std::string_view remaining) {
        std::string output;
        for (std::size_t start = 0; (start = remaining.find('%')) != std::string_view::npos;) {
            output += remaining.substr(0, start);
            const std::size_t end = std::min(remaining.find_first_not_of("-+ #0123456789.*hlzjt", start + 1),
                                             remaining.size() - 1);
            output += format_conversion(remaining.substr(start, end + 1 - start));
            remaining.remove_prefix(end + 1);
        }
        return output.append(remaining);
    }

    s32 argument_count = 0;

private:
    template <class T>
    T take_argument() {
        ++argument_count;
        next_argument_address_ = round_up(next_argument_address_, sizeof(T)) + sizeof(T);
        return call_.read_memory<T>(next_argument_address_ - sizeof(T));
    }

    template <class Value>
    static std::string format_value(const std::string& specification, Value value) {
        std::array<char, 4096> output{};
        std::snprintf(output.data(), output.size(), specification.c_str(), value);
        return output.data();
    }

    std::string format_conversion(std::string_view specification) {
        const char conversion = specification.back();
        std::string prefix;  // The '%', flags, width and precision.
        for (const char character : specification.substr(0, specification.size() - 1)) {
            if (character == '*') prefix += std::to_string(take_argument<s32>() % 4096);
            if (std::string_view{"*hlzjt"}.find(character) == std::string_view::npos) prefix += character;
        }
        const auto is_one_of = [&](std::string_view conversions) {
            return conversions.find(conversion) != std::string_view::npos;
        };
        if (conversion == '%') return "%";
        if (conversion == 'p')
            return format_value(prefix + conversion, std::bit_cast<void*>(take_argument<u64>()));
        if (is_one_of("fFeEgGaA")) return format_value(prefix + conversion, take_argument<double>());
        if (conversion == 's') {
            const u64 address = take_argument<u64>();
            const std::size_t dot = prefix.find('.');
            const std::size_t max_length =
                dot == std::string::npos ? SIZE_MAX : std::strtoul(&prefix[dot + 1], nullptr, 10);
            const std::string value = address == 0 ? "(null)" : call_.read_string(address, max_length);
            return prefix == "%" ? value : format_value(prefix + conversion, value.c_str());
        }
        if (!is_one_of("diouxXc")) return std::string{specification};
        if (conversion != 'c' && specification.find_first_of("lzjt") != std::string_view::npos)
            return format_value(prefix + 'l' + conversion, take_argument<u64>());
        const char* const length_modifier = specification.find("hh") != std::string_view::npos  ? "hh"
                                            : specification.find('h') != std::string_view::npos ? "h"
                                                                                                : "";
        return format_value(prefix + length_modifier + conversion, take_argument<u32>());
    }

    const builtin_call& call_;
    u64 next_argument_address_;
};

void execute_vprintf(warp_state& warp, const micro_op& op) {
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        const builtin_call call{warp, op, lane};
        printf_formatter formatter{call};
        if (call.get_argument(0) != 0)
            warp.block->request.print_output(formatter.format(call.read_string(call.get_argument(0))));
        call.set_result(call.get_argument(0) != 0 ? formatter.argument_count : -1);
    }
}

void execute_malloc(warp_state& warp, const micro_op& op) {
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        const builtin_call call{warp, op, lane};
        call.set_result(static_cast<s64>(warp.block->request.memory.allocate(call.get_argument(0))));
    }
}

void execute_free(warp_state& warp, const micro_op& op) {
    for (const unsigned lane : set_bit_range{warp.exec_mask}) {
        warp.faulting_lane = lane;
        warp.block->request.memory.release(builtin_call{warp, op, lane}.get_argument(0));
    }
}

void execute_assertfail(warp_state& warp, const micro_op& op) {
    const unsigned lane = get_first_lane(warp.exec_mask);
    const builtin_call call{warp, op, lane};
    warp.raise_fault(lane, finding_kind::failed_assertion, CUDA_ERROR_ASSERT,
                     concatenate("fails assert(", call.read_string(call.get_argument(0)), ") at ",
                                 call.read_string(call.get_argument(1)), ':', call.get_argument(2)));
}

}  // namespace

op_handler find_builtin_handler(std::string_view name, const call_site& site) noexcept {
    if (name == "vprintf" && site.arguments.size() == 2) return execute_vprintf;
    if (name == "__assertfail" && site.arguments.size() == 5) return execute_assertfail;
    if (name == "malloc" && site.arguments.size() == 1) return execute_malloc;
    if (name == "free" && site.arguments.size() == 1) return execute_free;
    return nullptr;
}

}  // namespace custody::mock::ptx
