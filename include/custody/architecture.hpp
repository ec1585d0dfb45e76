#pragma once

#include <custody/result.hpp>

#include <string>
#include <string_view>

namespace custody {

/// A compute capability, or a compilation target. For example, `{9, 0}` is sm_90.
struct architecture {
    /// The instructions that code for this target may use, which determines the devices that can run it.
    enum class feature_set : std::uint8_t {
        portable,  ///< No suffix (sm_90): only features that later architectures also have.
        specific,  ///< Suffix "a" (sm_90a): also features that are specific to this architecture.
        family,    ///< Suffix "f" (sm_100f): also features that are specific to its family.
    };

    /// The major version: 9 in sm_90.
    unsigned major = 0;
    /// The minor version: 0 in sm_90.
    unsigned minor = 0;
    /// The feature set that the name's suffix selects.
    feature_set features = feature_set::portable;

    /// Parses a name such as "sm_90", "sm_90a" or "compute_100f". Fails with `errc::invalid_argument` if
    /// `text` has any other form.
    static result<architecture> parse(std::string_view text, call_site site = {}) noexcept;

    /// Returns the name with the "sm_" prefix, such as "sm_90a".
    std::string name() const;

    /// Compares by `major`, then `minor`, then `features`.
    friend constexpr auto operator<=>(const architecture&, const architecture&) = default;
};

}  // namespace custody
