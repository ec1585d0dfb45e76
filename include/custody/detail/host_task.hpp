#pragma once

#include <custody/detail/entry_point.hpp>
#include <custody/detail/layout.hpp>

#include <tuple>

namespace custody::detail {

/// Calls the user's `function`, which returns `void` or `result<void>`, and converts an exception to an
/// error. Fails with `errc::invalid_argument` if `function` is a null pointer.
template <class Function, class... Arguments>
result<void> call_user_code(Function& function, Arguments&&... arguments) noexcept {
    return catch_exceptions([&]() -> result<void> {
        if constexpr (std::is_pointer_v<Function>) {
            if (function == nullptr) return error{errc::invalid_argument, "the function pointer is null"};
        }
        using return_type = std::invoke_result_t<Function&, Arguments...>;
        if constexpr (std::is_void_v<return_type>) {
            function(std::forward<Arguments>(arguments)...);
            return success();
        } else {
            static_assert(std::is_convertible_v<return_type, result<void>>,
                          "function must return void or custody::result<void>");
            return function(std::forward<Arguments>(arguments)...);
        }
    });
}

/// A type-erased function that runs on the host in stream order.
class host_task {
public:
    host_task() = default;
    host_task(const host_task&) = delete;
    host_task& operator=(const host_task&) = delete;
    virtual ~host_task() = default;

    /// Runs the function, and returns its error or the exception that it threw as an error.
    virtual result<void> run() noexcept = 0;

    /// The one-based index of this task among the tasks on its stream that can fail.
    std::uint64_t callback_index = 0;
};

/// The address and layout of a callback's operand. It does not keep the memory alive: as for a kernel, the
/// accesses that are submitted with the task do.
template <class T, unsigned Rank>
struct host_operand {
    /// Returns the argument that the callback receives for this operand.
    decltype(auto) get_host_view() const noexcept { return make_host_view<T, Rank>(data, shape); }

    T* data;
    layout shape;
};

/// A `host_task` that calls `Function` with the host view of each of its `host_operand`s.
template <class Function, class... Operands>
class bound_host_task final : public host_task {
public:
    explicit bound_host_task(Function function, Operands... operands)
        : function_(std::move(function)), operands_(operands...) {}

    result<void> run() noexcept override {
        return std::apply(
            [&](const Operands&... operands) {
                return call_user_code(function_, operands.get_host_view()...);
            },
            operands_);
    }

private:
    Function function_;
    std::tuple<Operands...> operands_;
};

/// Returns a task that calls `function` with the host view of each of `operands`.
template <class Function, class... Operands>
std::shared_ptr<host_task> make_host_task(Function function, Operands... operands) {
    return std::make_shared<bound_host_task<Function, Operands...>>(std::move(function), operands...);
}

}  // namespace custody::detail
