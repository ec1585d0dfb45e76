#pragma once

#include "probe.hpp"

namespace probe {

// ---- PTX ----

inline std::string make_ptx(const std::string& body, const std::string& version = "7.0",
                            const std::string& target = "sm_75") {
    return ".version " + version + "\n.target " + target + "\n.address_size 64\n" + body;
}

inline const std::string noop_ptx = ".visible .entry noop()\n{\n  ret;\n}\n";
inline const std::string invalid_ptx = make_ptx(".visible .entry noop()\n{\n  frobnicate;\n}\n");

inline const std::string kernels_ptx = make_ptx(R"(
.visible .global .align 4 .u32 counter = 7;
.visible .const .align 4 .u32 table[4] = {1, 2, 3, 4};
.global .align 4 .u32 hidden;
.visible .entry noop() { ret; }
.visible .entry fail() { trap; }
.visible .entry bounded() .maxntid 64, 1, 1 { ret; }
.visible .entry exact() .reqntid 64, 1, 1 { ret; }
.visible .entry mixed(.param .u8 a, .param .u64 b, .param .u16 c, .param .align 16 .b8 d[32]) { ret; }
.visible .entry store(.param .u64 target, .param .u32 value)
{
  .reg .u64 %address;
  .reg .u32 %word;
  ld.param.u64 %address, [target];
  ld.param.u32 %word, [value];
  st.u32 [%address], %word;
  ret;
}
.visible .entry tiled()
{
  .shared .align 4 .b8 tile[1024];
  st.volatile.shared.u32 [tile], 1;
  ret;
}
)");

inline const std::string caller_ptx = make_ptx(R"(
.extern .func helper();
.visible .entry caller() { call.uni helper, (); ret; }
)");

inline const std::string helper_ptx = make_ptx(".visible .func helper() { ret; }\n");

inline const std::string extern_global_ptx = make_ptx(R"(
.extern .global .align 4 .u32 outside;
.visible .entry poke() { st.global.u32 [outside], 5; ret; }
)");

/// Returns a kernel named "heavy" that keeps 96 values live, so that register limits have a visible effect.
inline std::string make_heavy_ptx(const std::string& directives = "") {
    constexpr int live_values = 96;
    std::string body =
        ".reg .u64 %p;\n.reg .u32 %r<" + format_value(live_values) + ">;\nld.param.u64 %p, [data];\n";
    for (int i = 0; i < live_values; ++i)
        body += "ld.volatile.global.u32 %r" + format_value(i) + ", [%p+" + format_value(4 * i) + "];\n";
    for (int i = 0; i < live_values; ++i) body += "st.volatile.global.u32 [%p], %r" + format_value(i) + ";\n";
    return make_ptx(".visible .entry heavy(.param .u64 data) " + directives + "\n{\n" + body + "ret;\n}\n");
}

// ---- Resources (never released: the process exits after each case) ----

inline constexpr std::size_t KiB = 1024, MiB = KiB * KiB;

/// Returns storage for an output parameter that the case ignores.
template <class T>
T* get_scratch_output() {
    static T value[8];
    return value;
}

inline CUcontext bind_primary_context() {
    CUcontext context;
    REQUIRE_SUCCESS(cuInit(0));
    REQUIRE_SUCCESS(cuDevicePrimaryCtxRetain(&context, 0));
    REQUIRE_SUCCESS(cuCtxSetCurrent(context));
    return context;
}

inline CUcontext create_context() {
    CUcontext context;
    REQUIRE_SUCCESS(cuInit(0));
    REQUIRE_SUCCESS(cuCtxCreate(&context, nullptr, 0, 0));
    return context;
}

inline CUcontext get_current_context() {
    CUcontext context;
    REQUIRE_SUCCESS(cuCtxGetCurrent(&context));
    return context;
}

inline void observe_primary_state(const std::string& label) {
    unsigned flags;
    int active;
    REQUIRE_SUCCESS(cuDevicePrimaryCtxGetState(0, &flags, &active));
    OBSERVE(label, (active ? "active/flags:" : "inactive/flags:") + format_value(flags));
}

inline CUdeviceptr allocate_device(std::size_t bytes = 256) {
    CUdeviceptr memory;
    REQUIRE_SUCCESS(cuMemAlloc(&memory, bytes));
    return memory;
}

inline CUdeviceptr allocate_managed() {
    CUdeviceptr memory;
    REQUIRE_SUCCESS(cuMemAllocManaged(&memory, 64 * KiB, CU_MEM_ATTACH_GLOBAL));
    return memory;
}

inline CUdeviceptr allocate_pooled(CUstream stream) {
    CUdeviceptr memory;
    REQUIRE_SUCCESS(cuMemAllocAsync(&memory, 256, stream));
    return memory;
}

inline char* allocate_pinned(std::size_t bytes = 4 * KiB, unsigned flags = 0) {
    void* memory;
    REQUIRE_SUCCESS(cuMemHostAlloc(&memory, bytes, flags));
    return static_cast<char*>(memory);
}

inline char* allocate_pageable(std::size_t bytes = 64 * KiB) { return static_cast<char*>(map_pages(bytes)); }

inline CUdeviceptr to_device_address(const void* host) { return reinterpret_cast<CUdeviceptr>(host); }

inline unsigned read_word(CUdeviceptr memory) {
    unsigned word;
    REQUIRE_SUCCESS(cuMemcpyDtoH(&word, memory, sizeof word));
    return word;
}

inline CUmemoryPool create_pool(std::size_t max_size = 0) {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    properties.maxSize = max_size;
    CUmemoryPool pool;
    REQUIRE_SUCCESS(cuMemPoolCreate(&pool, &properties));
    return pool;
}

inline cuuint64_t get_pool_attribute(CUmemoryPool pool, CUmemPool_attribute attribute) {
    cuuint64_t value = 0;
    REQUIRE_SUCCESS(cuMemPoolGetAttribute(pool, attribute, &value));
    return value;
}

inline CUresult try_create_array(std::size_t width, std::size_t height, std::size_t depth,
                                 unsigned channels = 1, unsigned flags = 0,
                                 CUarray* array = get_scratch_output<CUarray>()) {
    const CUDA_ARRAY3D_DESCRIPTOR shape{width, height, depth, CU_AD_FORMAT_UNSIGNED_INT32, channels, flags};
    return cuArray3DCreate(array, &shape);
}

inline CUarray create_array(std::size_t width, std::size_t height = 0) {
    CUarray array;
    REQUIRE_SUCCESS(try_create_array(width, height, 0, 1, 0, &array));
    return array;
}

inline CUstream create_stream(unsigned flags = CU_STREAM_DEFAULT) {
    CUstream stream;
    REQUIRE_SUCCESS(cuStreamCreate(&stream, flags));
    return stream;
}

inline CUstream create_capturing_stream(CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL,
                                        unsigned flags = CU_STREAM_DEFAULT) {
    const CUstream stream = create_stream(flags);
    REQUIRE_SUCCESS(cuStreamBeginCapture(stream, mode));
    return stream;
}

inline CUevent create_event(unsigned flags = CU_EVENT_DEFAULT) {
    CUevent event;
    REQUIRE_SUCCESS(cuEventCreate(&event, flags));
    return event;
}

inline CUevent record_new_event(CUstream stream, unsigned flags = CU_EVENT_DEFAULT) {
    const CUevent event = create_event(flags);
    REQUIRE_SUCCESS(cuEventRecord(event, stream));
    return event;
}

inline CUresult try_load_module(const std::string& image) {
    return cuModuleLoadData(get_scratch_output<CUmodule>(), image.c_str());
}

inline CUmodule load_module(const std::string& image = kernels_ptx) {
    CUmodule module;
    REQUIRE_SUCCESS(cuModuleLoadData(&module, image.c_str()));
    return module;
}

inline CUfunction get_kernel(const char* name, CUmodule module = load_module()) {
    CUfunction function;
    REQUIRE_SUCCESS(cuModuleGetFunction(&function, module, name));
    return function;
}

inline int get_function_attribute(CUfunction function, CUfunction_attribute attribute) {
    int value;
    REQUIRE_SUCCESS(cuFuncGetAttribute(&value, attribute, function));
    return value;
}

struct extent_3d {
    unsigned x = 1, y = 1, z = 1;
};

inline CUresult launch_kernel(CUfunction function, extent_3d grid = {}, extent_3d block = {},
                              unsigned shared = 0, CUstream stream = nullptr, void** arguments = nullptr) {
    return cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream,
                          arguments, nullptr);
}

inline CUresult launch_store(CUfunction store, CUdeviceptr target, unsigned value,
                             CUstream stream = nullptr) {
    void* arguments[] = {&target, &value};
    return launch_kernel(store, {}, {}, 0, stream, arguments);
}

/// Launches a kernel that traps, and returns the status of cuCtxSynchronize.
inline CUresult run_trapping_kernel() {
    REQUIRE_SUCCESS(launch_kernel(get_kernel("fail")));
    return cuCtxSynchronize();
}

template <class Body>
void run_on_other_thread(Body body) {
    std::thread(body).join();
}

template <class Body>
void run_in_host_function(CUstream stream, Body body) {
    REQUIRE_SUCCESS(cuLaunchHostFunc(
        stream, [](void* state) { (*static_cast<Body*>(state))(); }, &body));
    REQUIRE_SUCCESS(cuStreamSynchronize(stream));
}

/// Describes a copy from pageable to device memory. `Copy` is CUDA_MEMCPY2D or CUDA_MEMCPY3D.
template <class Copy>
Copy make_upload_descriptor(std::size_t width, std::size_t height, std::size_t source_pitch,
                            std::size_t destination_pitch) {
    Copy copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = allocate_pageable();
    copy.srcPitch = source_pitch;
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.dstDevice = allocate_device(4 * KiB);
    copy.dstPitch = destination_pitch;
    copy.WidthInBytes = width;
    copy.Height = height;
    return copy;
}

/// A copy of a byte range, placed so that an inaccessible guard page immediately follows it.
class guarded_buffer {
public:
    guarded_buffer(const void* source, std::size_t bytes) {
        const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
        const std::size_t guard_size = 16 * MiB;
        length_ = (bytes / page + 1) * page;
        pages_ = static_cast<char*>(map_pages(length_ + guard_size));
        mprotect(pages_ + length_, guard_size, PROT_NONE);
        data_ = std::memcpy(pages_ + length_ - bytes, source, bytes);
    }
    template <class T>
    explicit guarded_buffer(const std::vector<T>& items)
        : guarded_buffer(items.data(), items.size() * sizeof(T)) {}

    template <class T = char>
    T* data() const {
        return static_cast<T*>(data_);
    }
    void make_read_only() const { mprotect(pages_, length_, PROT_READ); }
    void make_inaccessible() const { mprotect(pages_, length_, PROT_NONE); }

private:
    char* pages_;
    std::size_t length_;
    void* data_;
};

// ---- Pending work ----

/// Blocks a stream with a host function until `unblock` is called, or for about 0.7 s. It counts sleeps
/// instead of elapsed time, so that a stall of the whole process does not look like a blocking call.
class stream_blocker {
public:
    explicit stream_blocker(CUstream stream) {
        REQUIRE_SUCCESS(cuLaunchHostFunc(stream, block_stream, state_));
    }
    void unblock() const { state_->is_unblocked = true; }
    bool has_timed_out() const { return state_->is_timed_out; }

private:
    struct blocker_state {
        std::atomic<bool> is_unblocked{false}, is_timed_out{false};
    };
    static void CUDA_CB block_stream(void* opaque) {
        auto& state = *static_cast<blocker_state*>(opaque);
        for (int sleep_count = 0; sleep_count < 140 && !state.is_unblocked; ++sleep_count) usleep(5000);
        state.is_timed_out = !state.is_unblocked;
    }
    blocker_state* state_ = new blocker_state;  // Leaked: the host function may outlive this object.
};

/// Makes `call` while `stream` is blocked, and returns its status and whether it waited for the stream.
template <class Call>
std::string call_while_busy(CUstream stream, Call call) {
    const stream_blocker blocker(stream);
    const CUresult result = call();
    const bool has_waited = blocker.has_timed_out();
    blocker.unblock();
    cuCtxSynchronize();
    return format_value(result) + (has_waited ? "/waited" : "/returned");
}

#define OBSERVE_WHILE_BUSY(label, stream, ...) \
    OBSERVE(label, ::probe::call_while_busy(stream, [&] { return __VA_ARGS__; }))

/// Makes `call` during the capture of a new stream, and returns its status and that of cuStreamEndCapture.
template <class Call>
std::string call_while_capturing(CUstreamCaptureMode mode, Call call) {
    const CUstream stream = create_capturing_stream(mode);
    const std::string result = format_value(call(stream));
    return result + "/end:" + format_value(cuStreamEndCapture(stream, get_scratch_output<CUgraph>()));
}

#define OBSERVE_WHILE_CAPTURING(label, mode, ...)                        \
    OBSERVE(label,                                                       \
            ::probe::call_while_capturing(CU_STREAM_CAPTURE_MODE_##mode, \
                                          [&]([[maybe_unused]] CUstream stream) { return __VA_ARGS__; }))

// ---- Entry points ----

/// Returns the name of the exported symbol that cuGetProcAddress finds, or a description of its failure.
inline std::string look_up_symbol(const std::string& symbol, int version,
                                  cuuint64_t flags = CU_GET_PROC_ADDRESS_DEFAULT) {
    void* const untouched = &version;
    void* function = untouched;
    auto status = static_cast<CUdriverProcAddressQueryResult>(3);
    const CUresult result = cuGetProcAddress(symbol.c_str(), &function, version, flags, &status);
    if (result != CUDA_SUCCESS || !function) {
        const char* const statuses[] = {"found", "symbol_not_found", "version_not_sufficient", "untouched"};
        return format_value(result) +
               (!function               ? "/null"
                : function == untouched ? "/untouched"
                                        : "/set") +
               "/status:" + statuses[status];
    }
    for (const char* revision : {"", "_v2", "_v3", "_v4"})
        for (const char* variant : {"", "_ptds", "_ptsz"})
            if (dlsym(RTLD_DEFAULT, (symbol + revision + variant).c_str()) == function)
                return symbol + revision + variant;
    return "unexported";
}

inline void observe_symbol_versions(const std::string& symbol,
                                    std::initializer_list<int> versions = {12000, 12040, 12080, 13000}) {
    for (const int version : versions)
        OBSERVE(symbol + "@" + format_value(version), look_up_symbol(symbol, version));
}

}  // namespace probe
