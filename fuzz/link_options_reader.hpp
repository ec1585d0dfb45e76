#pragma once

#include "fuzzing.hpp"

#include <custody/link_options.hpp>

namespace custody::fuzz {

/// Decodes `link_options` from `input`. A field can take any value, but most are unset or small so that many
/// option sets are valid.
inline link_options read_link_options(input_reader& input) {
    const auto read_field = [&]<class Value>(std::optional<Value>& field) {
        switch (input.read_index(8)) {
            case 1: field = static_cast<Value>(input.read_index(5)); break;
            case 2: field = static_cast<Value>(input.read_integer<std::uint8_t>()); break;
            case 3: field = static_cast<Value>(input.read_integer<std::uint16_t>() % 1100); break;
            case 4: field = static_cast<Value>(input.read_integer<std::uint64_t>()); break;
            default: break;
        }
    };
    link_options options;
    for (bool* flag :
         {&options.debug_info, &options.line_info, &options.verbose, &options.override_directives})
        *flag = input.read_index(4) == 1;
    read_field(options.max_registers);
    read_field(options.min_threads_per_block);
    read_field(options.max_threads_per_block);
    read_field(options.min_blocks_per_multiprocessor);
    read_field(options.optimization);
    read_field(options.fallback);
    read_field(options.caching);
    read_field(options.position_independent);
    read_field(options.split_compile_threads);
    read_field(options.info_log_bytes);
    read_field(options.error_log_bytes);
    if (input.read_index(4) == 1) {
        const unsigned major = input.read_index(8) == 7 ? input.read_integer<unsigned>()
                                                        : static_cast<unsigned>(input.read_index(14));
        options.target = {major, static_cast<unsigned>(input.read_index(12)),
                          static_cast<architecture::feature_set>(input.read_index(4))};
    }
    return options;
}

}  // namespace custody::fuzz
