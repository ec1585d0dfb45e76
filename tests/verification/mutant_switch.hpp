#pragma once

// mutate.py includes this header at the top of each file that it mutates.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <type_traits>

/// Returns true if the environment variable CUSTODY_MUTANT equals `mutant_id`. If CUSTODY_MUTANTS_REACHED
/// names a file, also sets the byte at offset `mutant_id` in that file to 1.
inline bool custody_query_mutant(long mutant_id) noexcept {
    static const char* const setting = std::getenv("CUSTODY_MUTANT");
    static const long active_id = setting != nullptr ? std::atol(setting) : -1;
    static char* const reached = []() -> char* {
        const char* const path = std::getenv("CUSTODY_MUTANTS_REACHED");
        if (path == nullptr) return nullptr;
        const int file = open(path, O_RDWR);
        return static_cast<char*>(mmap(nullptr, static_cast<std::size_t>(lseek(file, 0, SEEK_END)),
                                       PROT_WRITE, MAP_SHARED, file, 0));
    }();
    if (reached != nullptr) reached[mutant_id] = 1;
    return mutant_id == active_id;
}

constexpr bool custody_is_mutant_active(long mutant_id) noexcept {
    return !std::is_constant_evaluated() && custody_query_mutant(mutant_id);
}
