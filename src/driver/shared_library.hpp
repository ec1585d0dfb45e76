#pragma once

#include <custody/result.hpp>

#include <dlfcn.h>

namespace custody::detail {

/// Loads the shared library `name` for the rest of the process, because its exit handlers and threads outlive
/// any owner. Fails with `not_found_kind` if dlopen fails.
inline result<void*> open_library(const char* name, errc not_found_kind) {
    if (name == nullptr || *name == '\0')
        return error{errc::invalid_argument, "library name is null or empty"};
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)) return library;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): dlerror is thread-local in glibc
    return error{not_found_kind}.with_detail(dlerror());
}

/// Returns the function `name` that `library` exports, or null.
template <class Function>
Function find_symbol(void* library, const char* name) noexcept {
    return reinterpret_cast<Function>(dlsym(library, name));
}

}  // namespace custody::detail
