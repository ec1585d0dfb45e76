#include "simulator/driver_api/fill.hpp"

#include "common/saturating_math.hpp"
#include "simulator/driver_api/entry_points.hpp"
#include "simulator/driver_api/stream.hpp"
#include "simulator/memory/transfer.hpp"
#include "simulator/model/memory_reachability.hpp"

namespace custody::mock {
namespace {

template <class Word>
operation_ptr fill_on(driver_model& model, CUstream stream, CUdeviceptr to, std::size_t pitch, Word value,
                      std::size_t width, std::size_t height) {
    const stream_ptr on = resolve_stream_for_work(model, stream);
    if (width == 0 || height == 0) return nullptr;
    return submit_node(
        model, *on,
        make_fill_node(model.get_memory(), model.get_findings(), model.get_access_checker(),
                       {to, pitch, value, sizeof value, width, height}, *get_owning_context(*on)));
}

template <class Word>
void fill_now(driver_model& model, CUdeviceptr to, std::size_t pitch, Word value, std::size_t width,
              std::size_t height) {
    const operation_ptr queued = fill_on(model, nullptr, to, pitch, value, width, height);
    if (queued && copy_endpoint{.block = model.get_memory().find_live(to)}.is_accessed_synchronously())
        model.get_scheduler().synchronize(queued);
}

}  // namespace

graph_node make_fill_node(const address_space& memory, finding_log& findings, access_checker& checker,
                          const CUDA_MEMSET_NODE_PARAMS& fill, const simulated_context& context) {
    const unsigned element = fill.elementSize;
    require((element == 1 || element == 2 || element == 4) && fill.dst % element == 0);
    const copy_extent shape{saturating_multiply(fill.width, element), fill.height};
    require(shape.height == 1 || (fill.pitch >= shape.width && fill.pitch % element == 0));
    copy_endpoint to{fill.dst, fill.pitch};
    to.block = memory.resolve_device_range(fill.dst, to.get_span_bytes(shape));
    if (const char* const barrier = get_access_error(*to.block, context);
        barrier != nullptr && to.block->device != context.device)
        findings.fail_call(CUDA_ERROR_INVALID_VALUE, finding_kind::wrong_context,
                           concatenate("fills ", *to.block, " from ", context, ", and it is ", barrier));

    const auto run = [&checker, to, shape, element, value = fill.value](const operation_ptr& by) {
        fill_memory(checker, by, to, shape, value, element);
    };
    graph_node node{CU_GRAPH_NODE_TYPE_MEMSET,
                    {{.run = run, .required_objects = {to.block}}},
                    {static_cast<std::uint64_t>(to.block->device)}};
    if (shape.height != 1)
        node.immutable_parameters.insert(node.immutable_parameters.end(),
                                         {shape.width, shape.height, fill.pitch, element});
    return node;
}

#define CUSTODY_FILLS(bits, Word)                                                                            \
    void entry_points::memset_d##bits##_async(driver_model& model, CUdeviceptr to, Word value,               \
                                              std::size_t count, CUstream stream) {                          \
        fill_on(model, stream, to, 0, value, count, 1);                                                      \
    }                                                                                                        \
    void entry_points::memset_d##bits(driver_model& model, CUdeviceptr to, Word value, std::size_t count) {  \
        fill_now(model, to, 0, value, count, 1);                                                             \
    }                                                                                                        \
    void entry_points::memset_2d_d##bits##_async(driver_model& model, CUdeviceptr to, std::size_t pitch,     \
                                                 Word value, std::size_t width, std::size_t height,          \
                                                 CUstream stream) {                                          \
        fill_on(model, stream, to, pitch, value, width, height);                                             \
    }                                                                                                        \
    void entry_points::memset_2d_d##bits(driver_model& model, CUdeviceptr to, std::size_t pitch, Word value, \
                                         std::size_t width, std::size_t height) {                            \
        fill_now(model, to, pitch, value, width, height);                                                    \
    }
CUSTODY_FILLS(8, unsigned char)
CUSTODY_FILLS(16, unsigned short)
CUSTODY_FILLS(32, unsigned)
#undef CUSTODY_FILLS

}  // namespace custody::mock
