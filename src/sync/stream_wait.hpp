#pragma once

#include "sync/stream_timeline.hpp"

// Host waits for a whole stream, or for a list of submissions.  The caller must not hold a timeline's lock.
namespace custody::detail {

/// Queries whether the stream is idle, including work queued through its raw handle. Only the stream's owner
/// may call it.
result<progress> query_stream(stream_timeline& timeline) noexcept;

/// Blocks until the stream is idle, including work queued through its raw handle. Only the stream's owner may
/// call it.
result<void> synchronize_stream(stream_timeline& timeline) noexcept;

/// Blocks until the stream is idle, and polls if the driver fails the wait. For an owner that must know that
/// the work has completed, for example before it returns the caller's memory.
result<void> synchronize_or_poll(stream_timeline& timeline) noexcept;

/// Blocks until submission `sequence` has completed, and polls if the driver fails the wait. Any thread may
/// call it.
result<void> wait_for_completion(stream_timeline& timeline, sequence_number sequence) noexcept;

/// Blocks until all submissions have completed, for a stream whose owner has been destroyed.
result<void> drain_stream(stream_timeline& timeline) noexcept;

/// Blocks until all of `submissions` have completed.
result<void> wait_for_all(const std::vector<submission_ref>& submissions) noexcept;

/// Queries whether all of `submissions` have completed.
result<progress> poll_all(const std::vector<submission_ref>& submissions) noexcept;

}  // namespace custody::detail
