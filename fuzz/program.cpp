#include "program_interpreter.hpp"

namespace custody::fuzz {

std::uint64_t program_interpreter::run() {
    // Create an initial set of objects. The input may destroy them later.
    for (const auto operation :
         {&program_interpreter::open_primary, &program_interpreter::open_stream,
          &program_interpreter::open_stream, &program_interpreter::load_kernels,
          &program_interpreter::allocate, &program_interpreter::allocate, &program_interpreter::allocate})
        check_result((this->*operation)());
    // The most common operations are listed more than once. The saved corpus depends on this order.
    using self = program_interpreter;
    // clang-format off
    constexpr std::array operations{
        &self::open_primary, &self::open_peer, &self::open_stream, &self::load_kernels,
        &self::allocate, &self::allocate, &self::destroy_object, &self::destroy_object, &self::close,
        &self::record_or_finish, &self::replay, &self::replay,
        &self::fill, &self::fill, &self::fill_region, &self::copy, &self::copy, &self::copy,
        &self::copy_each_word, &self::copy_region, &self::copy_through_array, &self::copy_through_pitched_buffer,
        &self::launch, &self::launch, &self::launch, &self::blit, &self::enqueue_callback,
        &self::apply_value_operations, &self::migrate_managed,
        &self::upload, &self::download, &self::unpin, &self::access_through_guard, &self::synchronize,
        &self::run_event_operation, &self::fail_in_callback,
        &self::query_device, &self::query_context, &self::query_kernel,
        &self::borrow_stream, &self::adopt_context, &self::adopt_object, &self::adopt_graph,
        &self::fill_in_unsafe_scope,
#ifdef CUSTODY_FUZZ_TENSORS
        &self::export_tensor,
#endif
    };
    // clang-format on
    while (input_.has_remaining_bytes()) check_result((this->*input_.pick_element(operations))());

    guards_.clear();
    for (const modeled_memory& memory : allocations_) {
        if (!streams_.empty()) check_result(download_and_check(*streams_[0].active, memory));
    }
    return digest_;
}

void program_interpreter::check_result(const result<void>& operation_result) {
    update_digest(operation_result ? 0 : static_cast<word>(operation_result.error().kind()));
    if (operation_result) return;
    const error& failure = operation_result.error();
    is_model_valid_ = is_model_valid_ && !failure.partly_queued();

    constexpr std::array usage_errors{errc::closed,      errc::out_of_range,     errc::overlap,
                                      errc::unsupported, errc::context_mismatch, errc::invalid_argument};
    // An injected fault can prevent the wait that follows a failing callback from consuming that failure, so
    // a later operation reports it.
    const bool is_injected =
        input_.injects_fault && (failure.status() != CUDA_SUCCESS || failure == callback_failure);
    const bool is_expected =
        is_injected ||
        (failure.status() == CUDA_SUCCESS && std::ranges::count(usage_errors, failure.kind()) != 0) ||
        (failure == errc::busy && !guards_.empty());
    if (!is_expected) std::cerr << failure << '\n';
    require(is_expected, "every error is caused by an injected fault or an invalid call");
}

void program_interpreter::check_values(std::span<const word> actual, const reference_model& expected) {
    require(!is_model_valid_ || std::ranges::equal(actual, expected.get_words()),
            "memory contents match execution in program order");
    for (const word value : actual) update_digest(value);
}

result<void> program_interpreter::download_and_check(const stream& stream, const modeled_memory& memory) {
    return memory.visit([&](const auto& view) {
        return map(stream.download(view), [&](auto actual) { check_values(actual, memory.expected); });
    });
}

std::uint64_t run_program(const driver& cuda, const peer_opener& open_peer, input_reader& input) {
    const tuning original_tuning = cuda.tuning();
    const std::uint64_t digest = program_interpreter{cuda, open_peer, input}.run();
    cuda.tune(original_tuning);
    return digest;
}

}  // namespace custody::fuzz
