#pragma once

#include "simulator/model/driver_model.hpp"

namespace custody::mock {

/// Parses the JIT options of the current call, and records them for `simulator::options_received`.
jit_request read_jit_options(diagnostics& records, jit_request::option_target target, unsigned option_count,
                             CUjit_option* keys, void** values);
/// Returns the contents of a code image file. Fails the call as the real driver does if it cannot be read.
std::string read_image_file(const char* path);
/// Removes a module and its kernels from the registry and frees its variables, without waiting for queued
/// work.
void destroy_module(driver_model& model, CUmodule module_handle);

}  // namespace custody::mock
