#pragma once

#include <custody/result.hpp>

namespace example {

/// Converts a library status, for which zero means success, to a result. A nonzero `status` becomes
/// `errc::library_failure`.
template <class Status>
custody::result<void> check(Status status, custody::call_site site = {}) {
    if (status == Status{}) return custody::success();
    custody::error failure{custody::errc::library_failure, "the library returned status {}",
                           static_cast<int>(status)};
    failure.locate(site);
    return failure;
}

}  // namespace example
