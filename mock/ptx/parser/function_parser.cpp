#include "ptx/parser/function_parser.hpp"

#include "common/saturating_math.hpp"
#include "common/string_format.hpp"
#include "ptx/parser/declarations.hpp"

#include <algorithm>
#include <charconv>
#include <set>
#include <unordered_map>

namespace custody::mock::ptx {
namespace {

constexpr std::size_t max_scope_depth = 64;

/// Returns true for every mnemonic of the PTX ISA, whether or not the interpreter implements it.
bool is_mnemonic(std::string_view token) {
    static const std::set<std::string_view> mnemonics{
        "abs",          "activemask",    "add",       "addc",       "alloca",
        "and",          "applypriority", "atom",      "bar",        "barrier",
        "bfe",          "bfi",           "bfind",     "bmsk",       "bra",
        "brev",         "brkpt",         "brx",       "call",       "clusterlaunchcontrol",
        "clz",          "cnot",          "copysign",  "cos",        "cp",
        "createpolicy", "cvt",           "cvta",      "discard",    "div",
        "dp2a",         "dp4a",          "elect",     "ex2",        "exit",
        "fence",        "fma",           "fns",       "getctarank", "griddepcontrol",
        "isspacep",     "istypep",       "ld",        "ldmatrix",   "ldu",
        "lg2",          "lop3",          "mad",       "mad24",      "madc",
        "mapa",         "match",         "max",       "mbarrier",   "membar",
        "min",          "mma",           "mov",       "movmatrix",  "mul",
        "mul24",        "multimem",      "nanosleep", "neg",        "not",
        "or",           "pmevent",       "popc",      "prefetch",   "prefetchu",
        "prmt",         "rcp",           "red",       "redux",      "rem",
        "ret",          "rsqrt",         "sad",       "selp",       "set",
        "setmaxnreg",   "setp",          "shf",       "shfl",       "shl",
        "shr",          "sin",           "slct",      "sqrt",       "st",
        "stackrestore", "stacksave",     "stmatrix",  "sub",        "subc",
        "suld",         "suq",           "sured",     "sust",       "szext",
        "tanh",         "tcgen05",       "tensormap", "testp",      "tex",
        "tld4",         "trap",          "txq",       "vabsdiff",   "vabsdiff2",
        "vabsdiff4",    "vadd",          "vadd2",     "vadd4",      "vavrg2",
        "vavrg4",       "vmad",          "vmax",      "vmax2",      "vmax4",
        "vmin",         "vmin2",         "vmin4",     "vote",       "vset",
        "vset2",        "vset4",         "vshl",      "vshr",       "vsub",
        "vsub2",        "vsub4",         "wgmma",     "wmma",       "xor"};
    return mnemonics.contains(token);
}

/// Parses one function, and resolves names in its nested scopes.
class function_parser {
public:
    function_parser(lexer& tokens, bool is_kernel) : tokens_(tokens) { function_.is_kernel = is_kernel; }

    function parse() {
        scopes_.emplace_back();
        if (tokens_.accept_token(".attribute")) tokens_.skip_past(")");
        if (!function_.is_kernel) function_.results = parse_parameter_list();
        function_.name = tokens_.parse_identifier();
        function_.parameters = parse_parameter_list();
        if (function_.is_kernel) lay_out_parameters();
        while (tokens_.is_at_directive()) parse_tuning_directive();
        if (!tokens_.accept_token(";")) parse_body();
        return std::move(function_);
    }

private:
    /// A declaration such as `%r<5>`, which declares %r0 to %r4. A register gets an index when it is first
    /// used.
    struct register_range {
        std::uint64_t count;
        type value_type;
    };
    struct scope {
        std::unordered_map<std::string_view, operand> names;
        std::unordered_map<std::string_view, register_range> register_ranges;
        std::unordered_map<std::string_view, operand> labels;
        std::size_t first_instruction = 0;
        std::size_t first_branch_table = 0;
    };

    std::vector<operand> parse_parameter_list() {
        std::vector<operand> operands;
        if (!tokens_.accept_token("(") || tokens_.accept_token(")")) return operands;
        do {
            if (!function_.is_kernel && tokens_.accept_token(".reg")) {
                const type value_type = parse_register_type();
                operands.push_back(declare_register(scopes_.back(), tokens_.parse_identifier(), value_type));
            } else {
                tokens_.expect_token(".param");
                operands.push_back(
                    declare_variable(std::move(parse_variables(tokens_, state_space::param, false).front())));
            }
        } while (tokens_.accept_token(","));
        tokens_.expect_token(")");
        return operands;
    }

    void lay_out_parameters() {
        constexpr std::uint64_t max_parameter_bytes = 32764;
        std::uint64_t end = 0;
        for (variable& parameter : function_.variables) {
            parameter.offset = round_up(end, parameter.alignment);
            end = parameter.offset + parameter.size;
            if (end > max_parameter_bytes) {
                tokens_.throw_error(concatenate("Kernel parameter '", parameter.name, "' ends at byte ", end,
                                                ", which exceeds the limit of ", max_parameter_bytes,
                                                " bytes"));
            }
        }
    }

    void parse_tuning_directive() {
        const std::string_view directive = tokens_.take_token();
        if (directive == ".pragma") return tokens_.skip_past(";");
        extent sizes{1, 1, 1};
        for (std::size_t i = 0;
             i < sizes.size() && (i == 0 ? tokens_.is_at_number() : tokens_.accept_token(",")); ++i)
            sizes[i] = static_cast<std::uint32_t>(tokens_.parse_unsigned(1 << 20));
        if (directive == ".maxntid") function_.max_threads = sizes;
        if (directive == ".reqntid") function_.required_threads = sizes;
        if (directive == ".maxnreg") function_.max_registers = sizes[0];
        if (directive == ".reqnctapercluster" || directive == ".explicitcluster")
            function_.uses_clusters = true;
    }

    void parse_body() {
        tokens_.expect_token("{");
        function_.is_defined = true;
        while (!scopes_.empty()) {
            if (tokens_.accept_token("{")) {
                if (scopes_.size() > max_scope_depth)
                    tokens_.throw_error(
                        concatenate("Block nesting exceeds the limit of ", max_scope_depth, " levels"));
                scopes_.push_back({{}, {}, {}, function_.body.size(), function_.branch_tables.size()});
            } else if (tokens_.accept_token("}")) {
                close_scope();
            } else if (tokens_.is_at_directive()) {
                parse_directive();
            } else {
                parse_statement();
            }
        }
        std::set<std::string_view> symbols;
        for (const instruction& statement : function_.body) collect_symbols(statement.operands, symbols);
        function_.references.assign(symbols.begin(), symbols.end());
    }

    static void collect_symbols(const std::vector<operand>& operands, std::set<std::string_view>& symbols) {
        for (const operand& element : operands) {
            if (element.kind == operand_kind::symbol) symbols.insert(element.name);
            collect_symbols(element.elements, symbols);
        }
    }

    // A label can be used before it is declared, so labels are bound when their scope ends.
    void close_scope() {
        const scope& closing_scope = scopes_.back();
        const auto bind_label = [&](operand& reference) {
            if (reference.kind != operand_kind::symbol) return;
            if (const auto label = closing_scope.labels.find(reference.name);
                label != closing_scope.labels.end())
                reference = label->second;
        };
        if (!closing_scope.labels.empty()) {
            for (std::size_t i = closing_scope.first_instruction; i < function_.body.size(); ++i)
                std::ranges::for_each(function_.body[i].operands, bind_label);
            for (std::size_t i = closing_scope.first_branch_table; i < function_.branch_tables.size(); ++i)
                std::ranges::for_each(function_.branch_tables[i], bind_label);
        }
        scopes_.pop_back();
    }

    void parse_directive() {
        const std::string_view directive = tokens_.take_token();
        if (directive == ".reg") return parse_register_declaration();
        if (directive == ".loc") return parse_location();
        if (directive == ".pragma") return tokens_.skip_past(";");
        const auto space = parse_state_space(directive);
        if (!space) tokens_.throw_error(concatenate("Unknown directive '", directive, "'"));
        for (variable& declared : parse_variables(tokens_, *space, true))
            declare_variable(std::move(declared));
    }

    void parse_location() {
        const auto parse_position = [&] {
            return std::array{tokens_.parse_unsigned(), tokens_.parse_unsigned(),
                              tokens_.parse_unsigned()};  // file, line, column
        };
        const auto to_source_position = [](const auto& fields) {
            return source_position{static_cast<unsigned>(fields[0]), static_cast<unsigned>(fields[1])};
        };
        const auto current = parse_position();
        inlined_at_ = {};
        while (tokens_.accept_token(",")) {
            if (tokens_.accept_token("inlined_at")) {
                const auto caller = parse_position();
                const auto outermost = outermost_callers_.find(caller);
                inlined_at_ =
                    outermost == outermost_callers_.end() ? to_source_position(caller) : outermost->second;
            } else {
                tokens_.expect_token("function_name");
                tokens_.take_token();
                if (tokens_.accept_token("+")) tokens_.parse_unsigned();
            }
        }
        outermost_callers_[current] = inlined_at_.line != 0 ? inlined_at_ : to_source_position(current);
        if (current[1] != 0) source_ = to_source_position(current);
    }

    type parse_register_type() {
        const auto value_type =
            tokens_.is_at_directive() ? parse_type_name(tokens_.peek_token().substr(1)) : std::nullopt;
        if (!value_type) tokens_.throw_unexpected_token();
        tokens_.take_token();
        return *value_type;
    }

    void parse_register_declaration() {
        const type value_type = parse_register_type();
        do {
            const std::string_view name = tokens_.parse_identifier();
            if (tokens_.accept_token("<")) {
                scopes_.back().register_ranges[name] = {tokens_.parse_unsigned(), value_type};
                tokens_.expect_token(">");
            } else {
                declare_register(scopes_.back(), name, value_type);
            }
        } while (tokens_.accept_token(","));
        tokens_.expect_token(";");
    }

    operand declare_register(scope& enclosing, std::string_view name, type value_type) {
        function_.registers.push_back(value_type);
        return enclosing.names[name] = {.kind = operand_kind::reg,
                                        .index = static_cast<std::uint32_t>(function_.registers.size() - 1)};
    }

    operand declare_variable(variable declared) {
        const auto index = static_cast<std::uint32_t>(function_.variables.size());
        const std::string_view name = function_.variables.emplace_back(std::move(declared)).name;
        return scopes_.back().names[name] = {.kind = operand_kind::variable, .index = index};
    }

    /// Returns the register or variable that `name` refers to. Any other name becomes a `symbol`, which may
    /// later be bound to a label.
    operand resolve_name(std::string_view name) {
        const std::size_t suffix_start = name.find_last_not_of("0123456789") + 1;
        std::uint64_t register_number = UINT64_MAX;
        std::from_chars(name.begin() + suffix_start, name.end(), register_number);
        for (auto enclosing = scopes_.rbegin(); enclosing != scopes_.rend(); ++enclosing) {
            if (const auto entry = enclosing->names.find(name); entry != enclosing->names.end())
                return entry->second;
            const auto range = enclosing->register_ranges.find(name.substr(0, suffix_start));
            if (range != enclosing->register_ranges.end() && register_number < range->second.count)
                return declare_register(*enclosing, name, range->second.value_type);
        }
        return {.kind = operand_kind::symbol, .name = name};
    }

    void parse_statement() {
        instruction parsed{.opcode = {},
                           .guard = {},
                           .operands = {},
                           .line = tokens_.get_line(),
                           .source = source_,
                           .inlined_at = inlined_at_};
        if (tokens_.accept_token("@")) {
            parsed.guard = parse_scalar_operand();
            if (parsed.guard->kind != operand_kind::reg)
                tokens_.throw_error("A guard must be a predicate register");
        }
        parsed.opcode = tokens_.parse_identifier();
        if (!parsed.guard && tokens_.accept_token(":")) return parse_label(parsed.opcode);
        if (const auto mnemonic = parsed.opcode.substr(0, parsed.opcode.find('.')); !is_mnemonic(mnemonic))
            throw syntax_error{parsed.line,
                               concatenate("Not a name of any known instruction: '", mnemonic, "'")};
        parsed.operands = parse_operand_list(";", 0);
        function_.body.push_back(std::move(parsed));
    }

    void parse_label(std::string_view name) {
        operand target{.kind = operand_kind::label,
                       .index = static_cast<std::uint32_t>(function_.body.size())};
        if (tokens_.accept_token(".branchtargets")) {
            target = {.kind = operand_kind::branch_table,
                      .index = static_cast<std::uint32_t>(function_.branch_tables.size())};
            function_.branch_tables.push_back(parse_operand_list(";", 0));
        } else if (tokens_.accept_token(".callprototype") || tokens_.accept_token(".calltargets")) {
            tokens_.skip_past(";");
        }
        if (!scopes_.back().labels.emplace(name, target).second)
            tokens_.throw_error(concatenate("Duplicate label '", name, "'"));
    }

    std::vector<operand> parse_operand_list(std::string_view terminator, std::size_t depth) {
        if (depth > 2) tokens_.throw_unexpected_token();
        std::vector<operand> operands;
        if (tokens_.accept_token(terminator)) return operands;
        do operands.push_back(parse_operand(depth));
        while (tokens_.accept_token(","));
        tokens_.expect_token(terminator);
        return operands;
    }

    operand parse_operand(std::size_t depth) {
        if (tokens_.accept_token("["))
            return {.kind = operand_kind::address, .elements = parse_operand_list("]", depth + 1)};
        if (tokens_.accept_token("("))
            return {.kind = operand_kind::list, .elements = parse_operand_list(")", depth + 1)};
        operand first = tokens_.accept_token("{") ? operand{.kind = operand_kind::vector,
                                                            .elements = parse_operand_list("}", depth + 1)}
                                                  : parse_scalar_operand();
        if (!tokens_.accept_token("|")) return first;
        return {.kind = operand_kind::pair, .elements = {std::move(first), parse_scalar_operand()}};
    }

    operand parse_scalar_operand() {
        if (tokens_.accept_token("_")) return {};
        const bool is_negated = tokens_.accept_token("!");
        operand scalar = tokens_.is_at_number() || tokens_.peek_token() == "-"
                             ? tokens_.parse_number()
                             : resolve_name(tokens_.parse_identifier());
        scalar.is_negated = is_negated;
        while (tokens_.accept_token("+") || tokens_.peek_token() == "-")
            scalar.bits += tokens_.parse_number().bits;
        return scalar;
    }

    lexer& tokens_;
    function function_;
    std::vector<scope> scopes_;
    source_position source_;
    source_position inlined_at_;
    /// Maps the file, line and column of each `.loc` to the outermost call site that it was inlined into.
    std::map<std::array<std::uint64_t, 3>, source_position> outermost_callers_;
};

}  // namespace

function parse_function(lexer& tokens, bool is_kernel) { return function_parser{tokens, is_kernel}.parse(); }

}  // namespace custody::mock::ptx
