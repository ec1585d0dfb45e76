#pragma once

#include "simulator/core/driver_object.hpp"
#include "simulator/toolchain/toolchain.hpp"

namespace custody::mock {

enum class link_state : std::uint8_t {
    open,
    input_failed,  ///< An input conflicted with an earlier one.
    failed,        ///< cuLinkComplete failed.
    complete,
};

/// The object behind a `CUlinkState`.
struct simulated_link : driver_object {
    explicit simulated_link(jit_request link_options) : options(std::move(link_options)) {}

    jit_request options;
    link_state state = link_state::open;
    /// The error that later calls return once the link has failed.
    CUresult failure_status = CUDA_ERROR_INVALID_SOURCE;
    ptx::program code;
    std::vector<compiled_unit> units;
    /// The members of static libraries, which are linked only if they define an undefined symbol.
    std::vector<compiled_unit> library_members;
    /// The storage for the image that cuLinkComplete returns.
    std::string linked_image;
};

}  // namespace custody::mock
