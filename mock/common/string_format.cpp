#include "common/string_format.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace custody::mock {

std::string demangle_symbol(std::string_view symbol) {
    std::string name{symbol};
    if (!name.starts_with("_Z")) return name;  // The demangler would decode a name such as "f" as a type.
    const std::unique_ptr<char, void (*)(void*)> demangled{
        abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free};
    if (demangled) name = demangled.get();
    constexpr std::string_view return_type = "void ";
    if (name.starts_with(return_type)) name.erase(0, return_type.size());
    return name;
}

}  // namespace custody::mock
