#pragma once

#include "device/device_context.hpp"
#include "jit/jit_options.hpp"

// Helpers that module loading and linking share.
namespace custody::detail {

/// Queries the driver version and the device architecture of `context`, and returns the environment for
/// `operation`.
result<jit_environment> query_jit_environment(const device_context& context, jit_operation operation,
                                              bool has_ptx);

/// Returns `failure` with the error log of `options` as its detail, omitting the first `skipped_bytes` of the
/// log. Also refines the kind or reason where the driver's status is misleading.
error attach_error_log(const error& failure, const jit_options& options, std::size_t skipped_bytes = 0);

}  // namespace custody::detail
