#pragma once

#include <custody/detail/operands.hpp>

namespace custody {

/// The condition that a `value_operation` waits for, which compares a word in memory with a given value.
enum class condition : std::uint8_t {
    /// `word == value`.
    equal = CU_STREAM_WAIT_VALUE_EQ,
    /// The difference `word - value`, interpreted as signed, is not negative. A counter may therefore wrap
    /// around.
    at_least = CU_STREAM_WAIT_VALUE_GEQ,
    /// `(word & value) != 0`.
    any_bit_set = CU_STREAM_WAIT_VALUE_AND,
    /// `~(word | value) != 0`: at least one bit is clear in both.
    bitwise_nor = CU_STREAM_WAIT_VALUE_NOR,
};

namespace detail {

/// A rank-0 buffer or view of a 32-bit or 64-bit integer in device or pinned memory.
template <class Memory>
concept stream_word = tracked_memory<Memory> &&(rank_v<Memory> == 0) && std::is_integral_v<value_t<Memory>> &&
                      (sizeof(value_t<Memory>) == 4 || sizeof(value_t<Memory>) == 8) &&
                      (space_v<Memory> == memory_space::device || space_v<Memory> == memory_space::host);

}  // namespace detail

/// A stream-ordered write of, or wait for, one word in memory. Queue it with `stream::apply`.
///
/// The word is a rank-0 buffer or view, such as `flags.at(3)`, of a 32-bit or 64-bit integer in pinned memory
/// or in memory from `stream::allocate_words`. The operation keeps it alive.
class value_operation {
public:
    /// Returns an operation that writes `value` to `word`.
    template <detail::stream_word Word>
    static value_operation write(Word&& word, detail::value_argument_t<Word> value) noexcept {
        static_assert(!std::is_const_v<detail::element_t<Word>>,
                      "value_operation::write requires a word that is not const");
        return {word, detail::access_kind::write, condition::equal, value.value};
    }

    /// Returns an operation that blocks the stream until `word` and `value` satisfy `wait_condition`.
    ///
    /// It is ordered as a read of `word`: after the writes that were submitted earlier, and before those that
    /// are submitted later. If the earlier writes do not satisfy the condition, the stream therefore waits
    /// forever.
    template <detail::stream_word Word>
    static value_operation wait(const Word& word, condition wait_condition,
                                detail::value_argument_t<Word> value) noexcept {
        return {word, detail::access_kind::read, wait_condition, value.value};
    }

    /// Returns an operation that blocks the stream until `word` and `value` satisfy `wait_condition`, for a
    /// write that may not have been submitted yet.
    ///
    /// It is not ordered against other accesses to `word`. It deadlocks if custody orders the awaited write
    /// after any later work on this stream.
    template <detail::stream_word Word>
    static value_operation unsafe_wait(const Word& word, condition wait_condition,
                                       detail::value_argument_t<Word> value) noexcept {
        return {word, detail::access_kind::keep_alive, wait_condition, value.value};
    }

private:
    friend class stream;

    template <class Word, class Value>
    value_operation(const Word& word, detail::access_kind kind, condition wait_condition,
                    Value value) noexcept
        : word_(detail::private_access::get_region(word).get_access(kind)),
          value_(static_cast<std::make_unsigned_t<Value>>(value)),
          condition_(wait_condition) {}

    detail::retained_access word_;
    std::uint64_t value_;
    condition condition_;
};

}  // namespace custody
