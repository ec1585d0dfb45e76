#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// The syntax tree of a PTX file. Every `std::string_view` in the tree points into `translation_unit::text`.
namespace custody::mock::ptx {

/// Thrown for PTX source that ptxas would reject. `what()` has the format of a ptxas diagnostic.
struct syntax_error : std::runtime_error {
    syntax_error(unsigned line, const std::string& message)
        : runtime_error("line " + std::to_string(line) + "; error   : " + message) {}
};

/// A PTX fundamental type. Code relies on the order of the enumerators.
// clang-format off
enum class type : std::uint8_t {
    pred, b8, b16, b32, b64, b128, u8, u16, u32, u64, s8, s16, s32, s64, u16x2, s16x2,
    f16, f16x2, bf16, bf16x2, tf32, f32, f64, e4m3x2, e5m2x2,
};
// clang-format on

/// Returns the type with this name, given without the leading dot ("u32"), or `std::nullopt` if there is
/// none.
std::optional<type> parse_type_name(std::string_view name) noexcept;
/// Returns the size of `value_type` in bytes. A predicate has size 1.
unsigned get_type_size(type value_type) noexcept;
/// Returns true for the scalar signed integer types.
constexpr bool is_signed(type value_type) noexcept {
    return value_type >= type::s8 && value_type <= type::s64;
}
/// Returns true for the floating-point types, scalar or packed.
constexpr bool is_float(type value_type) noexcept { return value_type >= type::f16; }

/// A PTX state space. `generic` means that an instruction specifies none.
enum class state_space : std::uint8_t { generic, global, constant, shared, local, param };
/// A symbol's linkage: no directive, `.extern`, `.visible`, or `.weak` or `.common`.
enum class linkage : std::uint8_t { internal, external, visible, weak };

/// A field of a variable's initial value that the loader sets to `(address of symbol + addend) >> shift`.
struct relocation {
    /// The field's byte offset within the variable.
    std::uint64_t offset = 0;
    /// The field's size in bytes.
    unsigned size = 8;
    /// Nonzero if the field holds one of the upper bytes of the address.
    unsigned shift = 0;
    std::string_view symbol;
    std::uint64_t addend = 0;
};

/// A variable or parameter in an addressable state space.
struct variable {
    std::string_view name;
    state_space space = state_space::global;
    linkage visibility = linkage::internal;
    /// The size in bytes, or 0 for an array of unknown size.
    std::uint64_t size = 0;
    std::uint64_t alignment = 1;
    /// The leading bytes of the initial value. The remaining bytes are zero.
    std::string initial_bytes;
    std::vector<relocation> relocations;
    /// For a kernel parameter, its byte offset in the argument buffer.
    std::uint64_t offset = 0;
};

/// Selects which fields of an `operand` are meaningful.
enum class operand_kind : std::uint8_t {
    reg,           ///< `function::registers[index]`, plus the offset `bits`.
    variable,      ///< The address of `function::variables[index]`, plus the offset `bits`.
    label,         ///< The instruction `function::body[index]`.
    branch_table,  ///< `function::branch_tables[index]`.
    symbol,        ///< The special register or module-scope symbol `name`, plus the offset `bits`.
    integer,       ///< An integer literal, in `bits`.
    f32,           ///< A single-precision literal, with its encoding in `bits`.
    f64,           ///< A double-precision literal, with its encoding in `bits`.
    sink,          ///< `_`, which discards a result.
    address,       ///< `[elements]`. The first element's `bits` are the offset.
    vector,        ///< `{elements}`.
    list,          ///< `(elements)`.
    pair,          ///< `a|b`, as two `elements`.
};

/// An instruction operand, with function-scope names already resolved to indices.
struct operand {
    operand_kind kind = operand_kind::sink;
    /// True for a predicate that is written `!p`.
    bool is_negated = false;
    std::uint32_t index = 0;
    std::uint64_t bits = 0;
    std::string_view name{};
    std::vector<operand> elements{};
};

/// A position in the CUDA source, from a `.loc` directive. `file` is a key of `translation_unit::files`, and
/// `line` is 0 if the position is unknown.
struct source_position {
    unsigned file = 0;
    unsigned line = 0;
    friend bool operator==(const source_position&, const source_position&) = default;
};

/// One PTX instruction.
struct instruction {
    /// The mnemonic and its modifiers, such as "ld.global.f32".
    std::string_view opcode;
    /// The predicate register of an `@p` or `@!p` prefix.
    std::optional<operand> guard;
    std::vector<operand> operands;
    /// The line number in the PTX text.
    unsigned line = 0;
    source_position source;
    /// The outermost call site, if the instruction was inlined.
    source_position inlined_at;
};

/// A size or an index along x, y and z.
using extent = std::array<std::uint32_t, 3>;

/// The declaration or definition of a kernel (`.entry`) or a device function (`.func`).
struct function {
    std::string_view name;
    linkage visibility = linkage::internal;
    bool is_kernel = false;
    bool is_defined = false;
    /// True if the function was read from a cubin, so that it has no `body`.
    bool is_machine_code = false;

    /// Each element of `results` and `parameters` has the kind `reg` or `variable`.
    std::vector<operand> results;
    std::vector<operand> parameters;
    /// The type of each register.
    std::vector<type> registers;
    /// The parameters and function-scope variables, in declaration order. A kernel's parameters come first.
    std::vector<variable> variables;
    std::vector<instruction> body;
    /// The labels of each `.branchtargets` directive.
    std::vector<std::vector<operand>> branch_tables;
    /// The name of every `operand_kind::symbol` operand in `body`, without duplicates.
    std::vector<std::string_view> references;

    /// The `.maxntid`, `.reqntid` and `.maxnreg` directives.
    std::optional<extent> max_threads;
    std::optional<extent> required_threads;
    std::optional<unsigned> max_registers;
    /// True if the function has a `.reqnctapercluster` or `.explicitcluster` directive.
    bool uses_clusters = false;
};

/// One parsed PTX file, or the declarations of one cubin.
struct translation_unit {
    /// Owns the characters that the names in the tree point to. The indirection keeps them valid when the
    /// unit is moved.
    std::unique_ptr<const std::string> text;
    /// The PTX ISA version, as 10 * major + minor.
    unsigned version = 0;
    /// The target architecture: 90 for sm_90.
    unsigned architecture = 0;
    /// True for a target with the suffix "a", such as sm_90a.
    bool is_architecture_specific = false;
    /// Maps the index of each `.file` directive to its path.
    std::map<unsigned, std::string> files;
    std::vector<variable> variables;
    std::vector<function> functions;
    /// Maps the name of each `.alias` to the name of its target.
    std::map<std::string_view, std::string_view> aliases;
};

}  // namespace custody::mock::ptx
