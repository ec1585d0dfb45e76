#include "simulator/driver_api_fixture.hpp"

namespace custody::testing::raw {
namespace {

mock::simulator_options generate_options() {
    const auto schedule = GENERATE(mock::schedule::latest, mock::schedule::earliest, mock::schedule::random);
    return {.devices = 2, .step_budget = 10'000, .schedule = schedule, .seed = 7, .value_wait_timeout = 20ms};
}

bool generate_inject_fault() { return GENERATE(true, false); }

}  // namespace

driver_api_fixture::driver_api_fixture(const mock::simulator_options& options) : gpu(options) {
    fill_bytes(device_data, 16, first_stream);
    require_call(call::stream_synchronize, first_stream);
}

fault_pair_fixture::fault_pair_fixture()
    : driver_api_fixture(generate_options()), inject_fault(generate_inject_fault()) {}

void driver_api_fixture::require_cuda_success(const char* call_name, CUresult status) {
    if (status != CUDA_SUCCESS) FAIL(call_name << " returned " << get_status_name(status));
}

CUmemoryPool driver_api_fixture::create_pool(int device) const {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    return create_object(call::mem_pool_create, &properties);
}

CUdeviceptr driver_api_fixture::allocate_device_memory(std::size_t byte_count) const {
    const CUdeviceptr address =
        create_object(call::mem_alloc_from_pool_async, byte_count, pool, first_stream);
    require_call(call::stream_synchronize, first_stream);
    return address;
}

std::span<unsigned> driver_api_fixture::allocate_pinned_words() const {
    const std::span words{
        static_cast<unsigned*>(create_object(call::mem_host_alloc, 16 * sizeof(unsigned), 0)), 16};
    std::ranges::fill(words, 0U);
    return words;
}

unsigned driver_api_fixture::read_word(CUdeviceptr address, CUstream stream) const {
    unsigned word = 0;
    require_call(call::memcpy_dtoh_async, &word, address, sizeof word, stream);
    return word;
}

void driver_api_fixture::order_streams(CUstream producer, CUstream consumer) const {
    CUevent event = create_object(call::event_create, 0);
    require_call(call::event_record, event, producer);
    require_call(call::stream_wait_event, consumer, event, 0U);
    require_call(call::event_destroy, event);
}

void driver_api_fixture::enqueue_value_wait(CUstream stream, const unsigned& word, unsigned value,
                                            unsigned comparison) const {
    CUstreamBatchMemOpParams operation{};
    operation.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, to_device_address(&word), {value}, comparison, 0};
    require_call(call::stream_batch_mem_op, stream, 1U, &operation, 0U);
}

void driver_api_fixture::enqueue_value_write(CUstream stream, const unsigned& word, unsigned value) const {
    CUstreamBatchMemOpParams operation{};
    operation.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, to_device_address(&word), {value}, 0, 0};
    require_call(call::stream_batch_mem_op, stream, 1U, &operation, 0U);
}

void driver_api_fixture::add_callback(CUstream stream, std::function<void(CUresult)> callback) {
    const CUstreamCallback invoke_callback = [](CUstream, CUresult status, void* user_data) {
        (*static_cast<std::function<void(CUresult)>*>(user_data))(status);
    };
    require_call(call::stream_add_callback, stream, invoke_callback,
                 &callbacks.emplace_back(std::move(callback)), 0U);
}

CUfunction driver_api_fixture::compile_kernel(const std::string& body, const std::string& declarations) {
    const std::string source = ptx_header + declarations +
                               ".visible .entry run(.param .u64 argument) {\n"
                               ".reg .u64 %address;\n.reg .u32 %r<4>;\n.reg .pred %p;\n"
                               "ld.param.u64 %address, [argument];\n" +
                               body + "\nret;\n}\n";
    last_module = create_object(call::module_load_data, source.c_str(), 0, nullptr, nullptr);
    return create_object(call::module_get_function, last_module, "run");
}

CUresult driver_api_fixture::launch_kernel(CUfunction kernel, CUdeviceptr argument, CUstream stream,
                                           unsigned thread_count) const {
    void* arguments[] = {&argument};
    return cuda(call::launch_kernel, kernel, 1, 1, 1, thread_count, 1, 1, 0, stream, arguments, nullptr);
}

finding_kinds driver_api_fixture::get_finding_kinds() const {
    finding_kinds reported_kinds;
    for (const mock::finding& finding : gpu.misuse()) {
        UNSCOPED_INFO(finding);
        reported_kinds.push_back(finding.kind);
    }
    return reported_kinds;
}

}  // namespace custody::testing::raw
