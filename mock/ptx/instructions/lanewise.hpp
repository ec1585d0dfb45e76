#pragma once

#include "ptx/decoder/instruction_decoder.hpp"

#include <algorithm>
#include <limits>

// Most instructions are a pure function of each lane's operands. These templates turn such a function,
// written as a lambda, into an op handler or a decode rule. The lambda's signature determines the operand
// types. It is evaluated for every lane, active or not, so it must be defined for all input values.
namespace custody::mock::ptx {

/// Returns the PTX type that corresponds to the C++ type `T`.
template <class T>
constexpr type get_ptx_type() noexcept {
    if (std::is_same_v<T, bool>) return type::pred;
    if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? type::f32 : type::f64;
    return static_cast<type>(static_cast<int>(std::is_signed_v<T> ? type::s8 : type::u8) +
                             std::countr_zero(sizeof(T)));
}

/// Returns a pointer to the call operator of `Function`, instantiated with `T...` if it is a template.
template <class Function, class... T>
constexpr auto get_call_operator() noexcept {
    if constexpr (sizeof...(T) == 0) {
        return &Function::operator();
    } else {
        return &Function::template operator()<T...>;
    }
}

// The lambda's type is a template argument because GCC 12 merges lambdas from different files when given only
// the address of the call operator.
template <class Function, class Operator, class... T>
struct lane_function_traits;

template <class Function, class... T>
using lane_function = lane_function_traits<Function, decltype(get_call_operator<Function, T...>()), T...>;

template <class Function, class Result, class... Operands, class... T>
struct lane_function_traits<Function, Result (Function::*)(Operands...) const, T...> {
    static constexpr type result_type = get_ptx_type<Result>();
    static constexpr std::array<type, sizeof...(Operands)> operand_types{get_ptx_type<Operands>()...};

    static void execute(warp_state& warp, const micro_op& op) {
        execute_with_operands(warp, op, std::index_sequence_for<Operands...>{});
    }

private:
    template <std::size_t... Index>
    static void execute_with_operands(warp_state& warp, const micro_op& op,
                                      std::index_sequence<Index...> /*unused*/) {
        constexpr auto compute = get_call_operator<Function, T...>();
        const auto compute_lane = [&](unsigned lane) {
            return (Function{}.*compute)(warp.read_lane<Operands>(op.inputs[Index], lane)...);
        };
        if constexpr (std::is_same_v<Result, bool>) {
            lane_mask result_mask = 0;
            for (unsigned lane = 0; lane < warp_size; ++lane)
                result_mask |= lane_bits[lane] & (0U - u32{compute_lane(lane)});
            warp.write_register(op.output, result_mask);
        } else {
            lane_array<storage_type<Result>> results;
            for (unsigned lane = 0; lane < warp_size; ++lane) results[lane] = to_storage(compute_lane(lane));
            warp.write_register(op.output, results);
        }
    }
};

/// Returns a handler that applies the lambda, instantiated with `T...`, to every lane.
template <class... T, class Function>
op_handler make_lanewise_handler(Function /*unused*/) noexcept {
    return lane_function<Function, T...>::execute;
}

/// Returns a handler that applies the lambda to every lane with SIMD instructions. Use it only for frequently
/// executed instructions, because the handler is compiled twice.
template <class... T, class Function>
op_handler make_simd_handler(Function /*unused*/) noexcept {
    return select_simd_handler<lane_function<Function, T...>::execute>();
}

/// An op handler with the types of its result and operands.
struct typed_handler {
    op_handler handler = nullptr;
    type result_type{};
    std::span<const type> operand_types;
};

/// Selects whether a handler for 32- or 64-bit operands also gets a SIMD version.
enum class dispatch_mode : bool { scalar, simd };

template <dispatch_mode Dispatch, class Function, class... T>
typed_handler make_typed_handler() noexcept {
    using traits = lane_function<Function, T...>;
    if constexpr (Dispatch == dispatch_mode::simd && (... && (sizeof(T) >= 4))) {
        return {select_simd_handler<traits::execute>(), traits::result_type, traits::operand_types};
    } else {
        return {traits::execute, traits::result_type, traits::operand_types};
    }
}

/// The C++ types that an instruction supports. An untyped PTX type such as .b32 maps to the unsigned type.
template <class... T>
struct type_list {
    /// Returns the handler of `Function` for `value_type`. Throws `decode_mismatch` if that type is not
    /// listed.
    template <dispatch_mode Dispatch, class Function>
    static typed_handler select_handler(type value_type) {
        if (value_type >= type::b8 && value_type <= type::b64)
            value_type = static_cast<type>(static_cast<int>(value_type) - static_cast<int>(type::b8) +
                                           static_cast<int>(type::u8));
        typed_handler selected;
        static_cast<void>(((value_type == get_ptx_type<T>() &&
                            (selected = make_typed_handler<Dispatch, Function, T>(), true)) ||
                           ...));
        require_match(selected.handler != nullptr);
        return selected;
    }
};

using integer_types = type_list<u16, u32, u64, s16, s32, s64>;
using signed_integer_types = type_list<s16, s32, s64>;
using integer32_types = type_list<u32, s32>;
using integer32_64_types = type_list<u32, u64, s32, s64>;
using bit_types = type_list<u16, u32, u64>;
using float_types = type_list<float, double>;

/// Returns the slots of the instruction's operands, starting at index `first_operand`.
inline std::array<register_slot, 4> decode_sources(instruction_decoder& decoder,
                                                   std::span<const type> operand_types,
                                                   std::size_t first_operand = 1) {
    std::array<register_slot, 4> inputs{};
    for (std::size_t i = 0; i < operand_types.size(); ++i)
        inputs[i] = decoder.decode_source(first_operand + i, operand_types[i]);
    return inputs;
}

/// Emits one op for an instruction of the form `d, a, b, ...`.
inline void emit_simple_op(instruction_decoder& decoder, const typed_handler& selected) {
    require_match(decoder.get_operand_count() == 1 + selected.operand_types.size());
    const auto inputs = decode_sources(decoder, selected.operand_types);
    decoder.emit_op(selected.handler, decoder.decode_destination(0, selected.result_type), inputs);
}

/// Returns a decode function for `mnemonic.type d, a, b, ...`, where `Function` is a template over the type.
template <class Types, dispatch_mode Dispatch = dispatch_mode::scalar, class Function>
constexpr auto make_rule(Function /*unused*/) noexcept {
    return +[](instruction_decoder& decoder) {
        emit_simple_op(decoder, Types::template select_handler<Dispatch, Function>(decoder.take_type()));
    };
}

/// Returns a decode function for a rule whose pattern includes the type.
template <class Function>
constexpr auto make_fixed_type_rule(Function /*unused*/) noexcept {
    return +[](instruction_decoder& decoder) {
        emit_simple_op(decoder, make_typed_handler<dispatch_mode::scalar, Function>());
    };
}

/// The number of bits in `T`.
template <class T>
inline constexpr u32 bit_count_v = 8 * sizeof(T);

/// Converts `value` to an unsigned type in which arithmetic wraps without undefined behavior.
template <class T>
constexpr storage_type<T> to_wrapping(T value) noexcept {
    return static_cast<storage_type<T>>(value);
}

/// Clamps `value` to the range of `T`.
template <class T, class Wider>
constexpr T saturate(Wider value) noexcept {
    return static_cast<T>(
        std::clamp<Wider>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}

}  // namespace custody::mock::ptx
