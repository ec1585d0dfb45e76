#pragma once

#include "ptx/parser/syntax.hpp"

#include <unordered_map>
#include <utility>

// The decoded form of a kernel. Each PTX instruction becomes one or more micro-ops ("ops"), and each op
// executes for a whole warp.
namespace custody::mock::ptx {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using s8 = std::int8_t;
using s16 = std::int16_t;
using s32 = std::int32_t;
using s64 = std::int64_t;
__extension__ using u128 = unsigned __int128;
__extension__ using s128 = __int128;

inline constexpr unsigned warp_size = 32;
/// Bit `i` represents lane `i` of a warp.
using lane_mask = u32;
inline constexpr lane_mask all_lanes = ~lane_mask{0};

/// The byte offset of a register in a warp's register file. Constants and temporaries also have slots.
using register_slot = u32;

/// The storage of a register: one `lane_mask` for a predicate, and otherwise one `u32` or `u64` for each
/// lane.
enum class register_width : u8 { predicate, bits32, bits64 };

// Generic addresses in these windows map to the shared, local and parameter state spaces. The windows overlap
// no host or device allocation.
inline constexpr u64 window_size = u64{1} << 32;
inline constexpr u64 shared_window = u64{0x1f00} << 32;
inline constexpr u64 local_window = shared_window + window_size;
inline constexpr u64 parameter_window = local_window + window_size;

class warp_state;
struct micro_op;
/// Executes one op for the lanes in the warp's `exec_mask`.
using op_handler = void (*)(warp_state&, const micro_op&);

/// One bytecode operation. Every op has the same size, and its handler defines which fields it uses.
struct micro_op {
    op_handler handler = nullptr;
    register_slot output = 0;
    std::array<register_slot, 4> inputs{};
    /// The op executes in the lanes of `guard ^ guard_inversion`. Slot 0 is a predicate that is always true.
    register_slot guard = 0;
    lane_mask guard_inversion = 0;
    // Each handler defines the meaning of the remaining fields.
    u32 target = 0;
    u64 immediate = 0;
    void (*inner_function)() = nullptr;

    template <class Function>
    Function get_inner_function() const noexcept {
        return reinterpret_cast<Function>(inner_function);
    }
    template <class Function>
    micro_op& set_inner_function(Function function) noexcept {
        inner_function = reinterpret_cast<void (*)()>(function);
        return *this;
    }
    micro_op& set_immediate(u64 value) noexcept {
        immediate = value;
        return *this;
    }
};

/// A byte range within a function's stack frame, which is in each thread's local memory.
struct frame_field {
    u32 offset = 0;
    u32 size = 0;
};

/// The entry point, frame layout and registers of one function.
struct decoded_function {
    u32 entry_pc = 0;
    /// The register that holds the frame's local-memory address.
    register_slot frame_slot = 0;
    u32 frame_size = 0;
    /// The frame offset of the first local array. Parameters precede the local arrays.
    u32 arrays_offset = 0;
    std::vector<frame_field> parameters;
    std::vector<frame_field> results;
    /// Functions do not share registers, so only a recursive call has to save these.
    std::vector<std::pair<register_slot, register_width>> registers;
};

/// The locations of one call's arguments and results in the caller's frame.
struct call_site {
    register_slot caller_frame_slot = 0;
    std::vector<frame_field> arguments;
    std::vector<frame_field> results;
};

/// The driver reserves this many bytes at the start of shared memory, so a null pointer is outside every
/// array.
inline constexpr u32 reserved_shared_bytes = 1024;

/// The byte range of one `.shared` variable within a block's shared memory.
struct shared_array {
    std::string_view name;
    u32 offset = 0;
    u32 size = 0;

    /// Returns true for the driver's reserved memory, which cooperative groups read without initializing it.
    bool is_driver_reserved() const noexcept { return offset < reserved_shared_bytes; }
};

/// A decoded kernel, with every function that it can call.
struct bytecode {
    /// The PTX instruction that an op was decoded from. `source` is null for an op that has none, such as the
    /// implicit return at the end of a function.
    struct op_origin {
        const translation_unit* unit;
        const instruction* source;
    };
    /// A register that has the value `bits` in every lane.
    struct constant_register {
        register_slot slot;
        register_width width;
        u64 bits;
    };

    /// Callees precede their callers, so executing the lanes with the lowest pc first reconverges a warp.
    std::vector<micro_op> ops;
    /// Has one entry for each element of `ops`.
    std::vector<op_origin> origins;
    /// The last element is the kernel.
    std::vector<decoded_function> functions;
    /// Maps a function pointer value to an index into `functions`.
    std::unordered_map<u64, u32> functions_by_address;
    std::vector<call_site> call_sites;
    std::vector<std::vector<u32>> branch_tables;

    /// True if threads need local memory or a call stack.
    bool uses_stack = false;
    u32 register_file_size = 0;
    std::vector<constant_register> constants;

    std::vector<shared_array> shared_arrays;
    u32 dynamic_shared_offset = 0;
    /// True if the kernel may access shared memory with a size of less than four bytes.
    bool has_subword_accesses = false;
};

}  // namespace custody::mock::ptx
