// Translates functions to bytecode by trying each instruction against the rules for its mnemonic.
#include "common/string_format.hpp"
#include "ptx/decoder/instruction_decoder.hpp"
#include "ptx/instructions/control.hpp"

#include <algorithm>

namespace custody::mock::ptx {
namespace {

using function_definition = program::definition<function>;

/// Returns the text before the first dot. For an entire opcode, that is the mnemonic.
std::string_view get_first_component(std::string_view opcode) noexcept {
    return opcode.substr(0, opcode.find('.'));
}

const std::multimap<std::string_view, decode_rule>& get_rules_by_mnemonic() {
    static const auto rules = [] {
        std::multimap<std::string_view, decode_rule> by_mnemonic;
        for (const auto get_rules :
             {get_integer_rules, get_bit_rules, get_video_rules, get_float_rules, get_half_rules,
              get_comparison_rules, get_conversion_rules, get_movement_rules, get_memory_rules,
              get_atomic_rules, get_control_rules, get_call_rules, get_synchronization_rules,
              get_texture_rules, get_surface_rules}) {
            for (const decode_rule& rule : get_rules())
                by_mnemonic.emplace(get_first_component(rule.pattern), rule);
        }
        return by_mnemonic;
    }();
    return rules;
}

/// Consumes the modifiers that `pattern` lists. Returns false if the instruction lacks one.
bool take_pattern_modifiers(instruction_decoder& decoder, std::string_view pattern) {
    while (get_first_component(pattern).size() < pattern.size()) {
        pattern.remove_prefix(get_first_component(pattern).size() + 1);
        if (!decoder.take_modifier(get_first_component(pattern))) return false;
    }
    return true;
}

class function_translator {
public:
    function_translator(bytecode_builder& builder, u32 function_index)
        : builder_(builder), function_index_(function_index), source_(builder.functions[function_index]) {}

    /// An unsupported instruction throws `unsupported_error` if `is_required` is true. Otherwise it becomes
    /// an op that faults when it is executed.
    void translate_function(bool is_required) {
        bytecode& output = builder_.output;
        output.functions[function_index_].entry_pc = get_next_pc();
        for (const type value_type : source_.node->registers) {
            register_slots_.push_back(builder_.allocate_slot(get_register_width(value_type)));
            output.functions[function_index_].registers.emplace_back(register_slots_.back(),
                                                                     get_register_width(value_type));
        }
        const std::size_t first_table = output.branch_tables.size();
        if (source_.node->is_machine_code)
            handle_unsupported(
                is_required, nullptr,
                concatenate(demangle_symbol(source_.node->name), ", which has machine code only"));
        for (const instruction& statement : source_.node->body) {
            instruction_pcs_.push_back(get_next_pc());
            if (!translate_instruction(statement))
                handle_unsupported(is_required, &statement,
                                   concatenate(statement.opcode, " at PTX line ", statement.line));
        }
        instruction_pcs_.push_back(get_next_pc());
        append_op(source_.node->is_kernel ? execute_exit : execute_return, nullptr);

        // Convert branch targets from instruction indices to op indices.
        for (micro_op& op : std::span{output.ops}.subspan(output.functions[function_index_].entry_pc)) {
            if (op.handler == execute_branch) op.target = instruction_pcs_[op.target];
        }
        for (auto& table : std::span{output.branch_tables}.subspan(first_table)) {
            for (u32& target : table) target = instruction_pcs_[target];
        }
    }

private:
    u32 get_next_pc() const noexcept { return static_cast<u32>(builder_.output.ops.size()); }

    void append_op(op_handler handler, const instruction* origin) {
        builder_.output.ops.push_back({handler});
        builder_.output.origins.push_back({source_.unit, origin});
    }

    void handle_unsupported(bool is_required, const instruction* origin, const std::string& feature) {
        if (is_required) throw unsupported_error{feature};
        append_op(execute_unsupported, origin);
    }

    bool translate_instruction(const instruction& statement) {
        const u32 first_pc = get_next_pc();
        const auto try_apply = [&](const decode_rule& rule) {
            if (try_rule(rule, statement)) return true;
            builder_.output.ops.resize(first_pc);
            builder_.output.origins.resize(first_pc);
            return false;
        };
        // A mismatch throws, which is slow, so try the rule that last matched this opcode first.
        const decode_rule*& cached_rule = rules_by_opcode_[statement.opcode];
        if (cached_rule != nullptr && try_apply(*cached_rule)) return true;
        for (auto [entry, last] = get_rules_by_mnemonic().equal_range(get_first_component(statement.opcode));
             entry != last; ++entry) {
            if (!try_apply(entry->second)) continue;
            cached_rule = &entry->second;
            return true;
        }
        return false;
    }

    bool try_rule(const decode_rule& rule, const instruction& statement) {
        try {
            instruction_decoder decoder{builder_, function_index_, register_slots_, statement};
            if (!take_pattern_modifiers(decoder, rule.pattern)) return false;
            rule.decode(decoder);
            return decoder.finish_instruction();
        } catch (const decode_mismatch&) {
            return false;
        }
    }

    bytecode_builder& builder_;
    u32 function_index_;
    function_definition source_;
    std::vector<register_slot> register_slots_;
    /// The index of the first op of each instruction.
    std::vector<u32> instruction_pcs_;
    std::map<std::string_view, const decode_rule*> rules_by_opcode_;
};

bool has_indirect_call(const function_definition& caller) {
    return std::ranges::any_of(caller.node->body, [](const instruction& statement) {
        return get_first_component(statement.opcode) == "call" &&
               std::ranges::any_of(statement.operands, [](const operand& argument) {
                   return argument.kind == operand_kind::reg;
               });
    });
}

}  // namespace

bytecode decode_kernel(const program& linked_program, function_definition entry,
                       const variable_address_resolver& resolve_address) {
    if (entry.node->uses_clusters) throw unsupported_error{"thread block clusters"};
    std::vector<function_definition> functions = linked_program.find_reachable_functions(entry);
    const std::size_t referenced_count = functions.size();
    // A function pointer can come from the host or from another kernel, so it can refer to any function.
    if (std::ranges::any_of(functions, has_indirect_call)) {
        std::set<const function*> referenced;
        for (const function_definition& candidate : functions) referenced.insert(candidate.node);
        for (const auto& unit : linked_program.get_units()) {
            for (const function& candidate : unit->functions) {
                if (candidate.is_defined && !candidate.is_kernel && !referenced.contains(&candidate))
                    functions.push_back({unit.get(), &candidate});
            }
        }
    }
    std::ranges::reverse(functions);
    bytecode_builder builder{linked_program, resolve_address, functions};
    for (u32 index = 0; index < functions.size(); ++index) {
        const bool is_required = index >= functions.size() - referenced_count;
        function_translator{builder, index}.translate_function(is_required);
    }
    return std::move(builder.output);
}

}  // namespace custody::mock::ptx
