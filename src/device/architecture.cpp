#include <custody/architecture.hpp>
#include <custody/detail/entry_point.hpp>

#include <charconv>

namespace custody {

result<architecture> architecture::parse(std::string_view text, call_site site) noexcept {
    return detail::run_api_call(site, [&]() -> result<architecture> {
        const bool has_prefix = text.starts_with("sm_") || text.starts_with("compute_");
        const std::string_view after_prefix = has_prefix ? text.substr(text.find('_') + 1) : "";
        unsigned sm_version = 0;
        const char* const digits_end =
            std::from_chars(after_prefix.begin(), after_prefix.end(), sm_version).ptr;
        const std::string_view suffix{digits_end, after_prefix.end()};
        if (sm_version < 10 || !(suffix.empty() || suffix == "a" || suffix == "f")) {
            return error{errc::invalid_argument, "text is not an architecture name such as sm_90 or sm_90a"}
                .with_detail(std::string{text});
        }
        architecture parsed{sm_version / 10, sm_version % 10};
        if (!suffix.empty()) parsed.features = suffix == "a" ? feature_set::specific : feature_set::family;
        return parsed;
    });
}

std::string architecture::name() const {
    std::string text = "sm_" + std::to_string(major) + std::to_string(minor);
    if (features != feature_set::portable) text += features == feature_set::specific ? 'a' : 'f';
    return text;
}

}  // namespace custody
