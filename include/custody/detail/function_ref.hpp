#pragma once

#include <type_traits>
#include <utility>

namespace custody::detail {

template <class Signature>
class function_ref;

/// A non-owning reference to a callable, for a parameter that is invoked only before the function returns. It
/// never allocates.
template <class Result, class... Parameters>
class function_ref<Result(Parameters...)> {
public:
    template <class Callable>
    // NOLINTNEXTLINE(google-explicit-constructor)
    function_ref(const Callable& callable) noexcept
        : callable_(&callable), invoke_([](const void* erased, Parameters... arguments) -> Result {
              return (*static_cast<const Callable*>(erased))(std::forward<Parameters>(arguments)...);
          }) {}

    Result operator()(Parameters... arguments) const {
        return invoke_(callable_, std::forward<Parameters>(arguments)...);
    }

private:
    const void* callable_;
    Result (*invoke_)(const void*, Parameters...);
};

}  // namespace custody::detail
