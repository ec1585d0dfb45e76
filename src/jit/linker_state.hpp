#pragma once

#include "image/image_state.hpp"
#include "jit/jit_options.hpp"
#include "lifetime/context_core.hpp"

#include <custody/linker.hpp>

namespace custody::detail {

/// The state of a `linker`: a `CUlinkState`, and the inputs and options that the driver points into.
class linker_state final : public object_state {
public:
    linker_state(std::shared_ptr<context_core> parent, const link_options& options);
    ~linker_state();

    /// Validates the options and creates the driver's link.
    result<void> open();
    /// Wraps a link that was created externally. The report's logs stay empty, because the driver writes to
    /// the buffers that the link's creator passed.
    result<void> wrap(CUlinkState external_handle, ownership handle_ownership);
    /// Transfers the handle, and the storage that the driver points into, to the caller.
    released_link release_handle();

    /// Adds `input` to the link. `options` apply only to that input.
    result<void> add(const image& input, const link_options& options);
    /// Completes the link. Whether or not it succeeds, `add` and `finish` then fail with `errc::closed`.
    result<image> finish();
    link_report get_report() const;
    CUlinkState get_handle() const noexcept;

private:
    struct linker_resource;

    result<void> marshal_options();
    /// Returns `failure` with the part of the error log that no earlier failure reported. Requires `mutex_`.
    error attach_unreported_log(const error& failure);

    const link_options options_;
    jit_environment environment_;
    std::unique_ptr<linker_resource> resource_;
    bool is_owned_ = false;

    /// Guards the members below, and the log buffers, which the driver writes during each call.
    mutable ranked_mutex<std::mutex, lock_rank::linker> mutex_;
    bool is_finished_ = false;
    std::size_t reported_log_bytes_ = 0;
    /// The block size that the driver reported for the latest input that set `min_threads_per_block`.
    std::optional<unsigned> input_threads_per_block_;
    std::map<std::string, std::string, std::less<>> symbols_by_expression_;
};

}  // namespace custody::detail
