// Sums gradients over all GPUs in the machine with NCCL. It has been tested only with one GPU, that is, one
// rank. To run across machines, create each process's communicator with ncclCommInitRank; `all_reduce` does
// not change.
#include "harness.hpp"
#include "status.hpp"

#include <nccl.h>

#include <future>

namespace {

using example::check;

constexpr std::size_t gradient_count = 1 << 16;

// NCCL enqueues a group's work at ncclGroupEnd, so a group must end inside the unsafe_scope. This example
// uses one thread per rank, so it needs no group.
custody::result<void> all_reduce(const custody::stream& stream, ncclComm_t communicator,
                                 const custody::buffer<float>& local_gradients,
                                 custody::buffer<float>& total) {
    if (local_gradients.size() != total.size()) {
        return custody::error{custody::errc::size_mismatch,
                              "local_gradients has {} elements, but total has {}", local_gradients.size(),
                              total.size()};
    }
    return stream.unsafe_scope(
        custody::uses{custody::reads(local_gradients), custody::writes(total)},
        [&](CUstream raw_stream, const float* send_buffer, float* receive_buffer) {
            return check(ncclAllReduce(send_buffer, receive_buffer, local_gradients.size(), ncclFloat,
                                       ncclSum, communicator, raw_stream));
        });
}

float get_gradient(int rank, std::size_t index) {
    return static_cast<float>(rank + 1) * static_cast<float>(index % 101);
}

custody::result<std::vector<float>> run_rank(const custody::driver& cuda, int rank, ncclComm_t communicator) {
    CUSTODY_TRY_ASSIGN(const auto context, custody::context::primary(cuda, rank));
    CUSTODY_TRY_ASSIGN(const auto compute_stream, context.make_stream());
    CUSTODY_TRY_ASSIGN(const auto network_stream, context.make_stream());

    std::vector<float> gradients(gradient_count);
    for (std::size_t i = 0; i < gradients.size(); ++i) gradients[i] = get_gradient(rank, i);
    CUSTODY_TRY_ASSIGN(auto local_gradients, compute_stream.upload(gradients));
    CUSTODY_TRY_ASSIGN(auto total, compute_stream.allocate<float>(gradient_count));
    CUSTODY_TRY(all_reduce(network_stream, communicator, local_gradients, total));
    // Reset the gradients for the next step. custody orders this fill after NCCL's read.
    CUSTODY_TRY(compute_stream.fill(local_gradients, 0.0F));
    return compute_stream.download(total);
}

custody::result<example::check_summary> sum_gradients(const custody::driver& cuda) {
    CUSTODY_TRY_ASSIGN(const int device_count, custody::device::count(cuda));
    std::cout << "Ranks: " << device_count << '\n';
    std::vector<ncclComm_t> communicators(static_cast<std::size_t>(device_count));
    CUSTODY_TRY(check(ncclCommInitAll(communicators.data(), device_count, nullptr)));
    std::vector<std::shared_ptr<ncclComm>> owners;
    std::vector<std::future<custody::result<std::vector<float>>>> totals;
    for (ncclComm_t communicator : communicators) {
        const int rank = static_cast<int>(owners.size());
        owners.emplace_back(communicator, ncclCommDestroy);
        totals.push_back(std::async(std::launch::async, run_rank, cuda, rank, communicator));
    }

    example::check_summary summary;
    for (auto& future_total : totals) {
        CUSTODY_TRY_ASSIGN(const auto total, future_total.get());
        for (std::size_t i = 0; i < gradient_count; ++i) {
            double expected = 0;
            for (int rank = 0; rank < device_count; ++rank) expected += get_gradient(rank, i);
            summary.expect_near(total[i], expected);
        }
    }
    return summary;
}

}  // namespace

int main() { return example::run_on_gpu(sum_gradients); }
