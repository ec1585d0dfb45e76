#pragma once

#include "support/fixtures.hpp"

#include <deque>

// These tests make raw Driver API calls, so that they do not depend on the wrapper, whose test oracle is the
// simulator.
namespace custody::testing::raw {

using mock::finding_kind;
using finding_kinds = std::vector<finding_kind>;

/// A simulator, a current context, two non-blocking streams, and 16 bytes of zeroed device memory.
struct driver_api_fixture {
    explicit driver_api_fixture(const mock::simulator_options& options = {});

    /// Makes a driver call, and fails the test unless it returns CUDA_SUCCESS.
    template <class Call, class... Arguments>
    void require_call(Call call, Arguments... arguments) const {
        require_cuda_success(get_call_description(call).symbol, cuda(call, arguments...));
    }
    /// Makes a driver call whose first parameter is an output, requires success, and returns that output.
    template <call_id Id, class Object, class... Parameters>
    Object create_object(driver_call<Id, CUresult(Object*, Parameters...)> call,
                         std::type_identity_t<Parameters>... arguments) const {
        Object object{};
        require_call(call, &object, arguments...);
        return object;
    }
    static void require_cuda_success(const char* call_name, CUresult status);

    CUstream create_stream() const { return create_object(call::stream_create, CU_STREAM_NON_BLOCKING, 0); }
    CUmemoryPool create_pool(int device = 0) const;
    /// Allocates uninitialized memory from `pool`, and waits for the allocation to complete.
    CUdeviceptr allocate_device_memory(std::size_t byte_count) const;
    /// Allocates 16 zeroed words of pinned memory.
    std::span<unsigned> allocate_pinned_words() const;

    void fill_bytes(CUdeviceptr address, std::size_t byte_count, CUstream stream,
                    unsigned char value = 0) const {
        require_call(call::memset_d8_async, address, value, byte_count, stream);
    }
    unsigned read_word(CUdeviceptr address, CUstream stream) const;
    /// Makes future work on `consumer` wait for the work already queued on `producer`.
    void order_streams(CUstream producer, CUstream consumer) const;
    void enqueue_value_wait(CUstream stream, const unsigned& word, unsigned value,
                            unsigned comparison = CU_STREAM_WAIT_VALUE_EQ) const;
    void enqueue_value_write(CUstream stream, const unsigned& word, unsigned value) const;
    void add_callback(CUstream stream, std::function<void(CUresult)> callback);

    /// Loads a kernel named "run" into `last_module`. Its 64-bit parameter is in `%address` when `body`
    /// starts.
    CUfunction compile_kernel(const std::string& body, const std::string& declarations = "");
    CUresult launch_kernel(CUfunction kernel, CUdeviceptr argument, CUstream stream,
                           unsigned thread_count = 1) const;

    /// Returns the kind of each finding in `gpu.misuse()`, in order.
    finding_kinds get_finding_kinds() const;
    std::string get_first_finding_text() const { return gpu.misuse().at(0).text; }

    std::deque<std::function<void(CUresult)>> callbacks;
    mock::simulator gpu;
    const driver_table& cuda = gpu.driver().unsafe_table();
    CUcontext context = create_object(call::ctx_create, 0, 0);
    CUstream first_stream = create_stream();
    CUstream second_stream = create_stream();
    CUmemoryPool pool = create_pool();
    CUdeviceptr device_data = allocate_device_memory(16);
    CUmodule last_module = nullptr;
};

/// Runs a test on a faulty program (`inject_fault` is true) and on its corrected version, under each
/// schedule.
struct fault_pair_fixture : driver_api_fixture {
    fault_pair_fixture();
    /// Returns the expected result of `get_finding_kinds`: `kind` for the faulty program, and otherwise
    /// nothing.
    finding_kinds get_expected_kinds(finding_kind kind) const {
        return inject_fault ? finding_kinds{kind} : finding_kinds{};
    }

    bool inject_fault;
};

inline CUdeviceptr to_device_address(const void* host_pointer) {
    return reinterpret_cast<CUdeviceptr>(host_pointer);
}

inline const std::string ptx_header = ".version 8.0\n.target sm_90\n.address_size 64\n";
inline const std::string store_42_ptx = "st.u32 [%address], 42;";

}  // namespace custody::testing::raw
