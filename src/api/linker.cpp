#include "api/api_call.hpp"
#include "jit/linker_state.hpp"

#include <custody/linker.hpp>

namespace custody {

using detail::linker_state;
using detail::with_state;

result<void> linker::add(const image& input, const link_options& options, call_site site) const noexcept {
    return with_state<linker_state>(*this, site, [&](auto& self) { return self.add(input, options); });
}

result<void> linker::add_file(const std::filesystem::path& path, const link_options& options,
                              call_site site) const noexcept {
    CUSTODY_TRY_ASSIGN(const auto input, image::read_file(path, site));
    return add(input, options, site);
}

result<image> linker::finish(call_site site) const noexcept {
    return with_state<linker_state>(*this, site, [](auto& self) {
        auto link_result = self.finish();
        // A failed link cannot be repeated. Marking the error `partly_queued` prevents the automatic retry
        // that follows an out-of-memory error.
        const bool is_out_of_memory = !link_result && link_result.error() == errc::out_of_memory;
        return is_out_of_memory ? link_result.error().as_partly_queued() : std::move(link_result);
    });
}

result<link_report> linker::report(call_site site) const noexcept {
    return with_state<linker_state>(*this, site,
                                    [](auto& self) -> result<link_report> { return self.get_report(); });
}

CUlinkState linker::unsafe_handle() const noexcept {
    return state_ ? detail::get_state_as<linker_state>(*this)->get_handle() : nullptr;
}

}  // namespace custody
