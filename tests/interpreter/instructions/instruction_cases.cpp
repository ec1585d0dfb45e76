#include "interpreter/instructions/instruction_cases.hpp"

#include <numbers>
#include <sstream>

namespace custody::testing {
namespace {

/// Expands each `{x,y}` in `pattern` into its alternatives, as shell brace expansion does.
std::vector<std::string> expand_braces(const std::string& pattern) {
    const std::size_t open_brace = pattern.find('{');
    if (open_brace == std::string::npos) return {pattern};
    const std::size_t close_brace = pattern.find('}', open_brace);
    std::istringstream alternatives{pattern.substr(open_brace + 1, close_brace - open_brace - 1) + ','};
    std::vector<std::string> expansions;
    for (std::string alternative; std::getline(alternatives, alternative, ',');) {
        for (std::string& expansion :
             expand_braces(pattern.substr(0, open_brace) + alternative + pattern.substr(close_brace + 1)))
            expansions.push_back(std::move(expansion));
    }
    return expansions;
}

struct case_builder {
    /// Adds one case for each opcode that `pattern` expands to. The last three parameters set the members of
    /// `instruction_case` with the same names.
    /// @param signature The type of the result and of each operand, separated by spaces. T denotes the
    /// opcode's last type suffix, S the suffix before it, and W the type that is twice as wide as T.
    void add_opcodes(const std::string& pattern, const std::string& signature, double relative_tolerance = 0,
                     double absolute_tolerance = 0, double max_operand_magnitude = 0) {
        for (const std::string& opcode : expand_braces(pattern)) {
            instruction_case test_case{
                opcode, {}, relative_tolerance, absolute_tolerance, max_operand_magnitude};
            const std::size_t last_dot = opcode.rfind('.');
            const std::string last_type = opcode.substr(last_dot + 1);
            const std::size_t previous_dot = opcode.rfind('.', last_dot - 1);
            std::istringstream type_names{signature};
            for (std::string type; type_names >> type;) {
                if (type == "T") type = last_type;
                if (type == "S") type = opcode.substr(previous_dot + 1, last_dot - previous_dot - 1);
                if (type == "W") type = last_type[0] + std::to_string(2 * std::stoi(last_type.substr(1)));
                test_case.code +=
                    std::string{test_case.types.empty() ? " " : ", "} + "dabce"[test_case.types.size()];
                test_case.types.push_back(type);
            }
            cases.push_back(std::move(test_case));
        }
    }

    /// Adds one case for each instruction sequence that `pattern` expands to. Each # in it is replaced by
    /// `type`, which is the type of the result and of all `operand_count` operands.
    void add_sequences(const std::string& pattern, const std::string& type, std::size_t operand_count) {
        for (std::string code : expand_braces(pattern)) {
            for (std::size_t offset = 0; (offset = code.find('#')) != std::string::npos;)
                code.replace(offset, 1, type);
            cases.push_back({code, std::vector<std::string>(operand_count + 1, type)});
        }
    }

    std::vector<instruction_case> cases;
};

const std::string integer_types = ".{u16,u32,u64,s16,s32,s64}";
const std::string all_integer_types = ".{u8,u16,u32,u64,s8,s16,s32,s64}";
const std::string rounding_modes = ".{rn,rz,rm,rp}";
const std::string integer_rounding_modes = ".{rni,rzi,rmi,rpi}";
const std::string float_comparisons = ".{eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan}";

void add_integer_cases(case_builder& builder) {
    builder.add_opcodes("{add,sub,mul.lo,mul.hi,div,rem,min,max}" + integer_types, "T T T");
    builder.add_opcodes("{add.sat,sub.sat,min.relu,max.relu}.s32", "T T T");
    builder.add_opcodes("{add,min,max}.{u16x2,s16x2}", "u32 u32 u32");
    builder.add_opcodes("{min,max}.relu.s16x2", "u32 u32 u32");
    builder.add_opcodes("{mad.lo,mad.hi,sad}" + integer_types, "T T T T");
    builder.add_opcodes("mul.wide.{u16,u32,s16,s32}", "W T T");
    builder.add_opcodes("mad.wide.{u16,u32,s16,s32}", "W T T W");
    builder.add_opcodes("mul24.{lo,hi}.{u32,s32}", "T T T");
    builder.add_opcodes("mad24.{lo,hi}.{u32,s32}", "T T T T");
    builder.add_opcodes("{mad,mad24}.hi.sat.s32", "T T T T");
    builder.add_opcodes("{abs,neg}.{s16,s32,s64}", "T T");
    builder.add_opcodes("{dp4a,dp2a.lo,dp2a.hi}.{u32,s32}.{u32,s32}", "u32 u32 u32 u32");
    builder.add_opcodes(
        "v{add,sub,avrg,absdiff,min,max}{2,4}.{u32.u32.u32,s32.s32.s32,u32.s32.u32}{,.sat,.add}",
        "u32 u32 u32 u32");
    builder.add_opcodes("vset{2,4}.{u32.u32,s32.s32}.{eq,ne,lt,le,gt,ge}{,.add}", "u32 u32 u32 u32");
    for (const char* type : {"u32", "s32", "u64"}) {
        builder.add_sequences("add.cc.# d, a, b; addc.cc.# d, d, c; addc.# d, d, e", type, 4);
        builder.add_sequences("sub.cc.# d, a, b; subc.cc.# d, d, c; subc.# d, d, e", type, 4);
        builder.add_sequences("add.cc.# d, a, b; subc.cc.# d, d, c; addc.# d, d, e", type, 4);
        builder.add_sequences("mad.{lo,hi}.cc.# d, a, b, c; madc.{lo,hi}.cc.# d, a, e, d; addc.# d, d, 0",
                              type, 4);
    }
}

void add_bit_cases(case_builder& builder) {
    builder.add_opcodes("{and,or,xor}.{b16,b32,b64,pred}", "T T T");
    builder.add_opcodes("{not,cnot}.{b16,b32,b64}", "T T");
    builder.add_opcodes("not.pred", "T T");
    builder.add_opcodes("{shl,shr}.{b16,b32,b64}", "T T count");
    builder.add_opcodes("shr" + integer_types, "T T count");
    builder.add_opcodes("shf.{l,r}.{wrap,clamp}.b32", "T T T count");
    builder.add_opcodes("{popc,clz}.{b32,b64}", "u32 T");
    builder.add_opcodes("brev.{b32,b64}", "T T");
    builder.add_opcodes("bfind{,.shiftamt}.{u32,u64,s32,s64}", "u32 T");
    builder.add_opcodes("bfe.{u32,u64,s32,s64}", "T T count count");
    builder.add_opcodes("bfi.{b32,b64}", "T T T count count");
    builder.add_opcodes("szext.{clamp,wrap}.{u32,s32}", "T T count");
    builder.add_opcodes("bmsk.{clamp,wrap}.b32", "T count count");
    builder.add_opcodes("prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}", "u32 u32 u32 u32");
    builder.add_sequences("lop3.# d, a, b, c, {0x1a,0x96,0xe8}", "b32", 3);
    builder.add_sequences("and.# b, b, 31; shr.s32 c, c, 28; fns.# d, a, b, c", "b32", 3);
}

void add_float_cases(case_builder& builder) {
    builder.add_opcodes("{add,sub,mul}" + rounding_modes + "{,.ftz}{,.sat}.f32", "T T T");
    builder.add_opcodes("{add,sub,mul,div}" + rounding_modes + ".f64", "T T T");
    builder.add_opcodes("div" + rounding_modes + "{,.ftz}.f32", "T T T");
    builder.add_opcodes("fma" + rounding_modes + "{.f32,.ftz.f32,.sat.f32,.f64}", "T T T T");
    builder.add_opcodes("mad.rn.{f32,f64}", "T T T T");
    builder.add_opcodes("{rcp,sqrt}" + rounding_modes + "{.f32,.ftz.f32,.f64}", "T T");
    builder.add_opcodes("{abs,neg}{.f32,.ftz.f32,.f64}", "T T");
    builder.add_opcodes("{min,max}{,.ftz}{,.NaN}{,.xorsign.abs}.f32", "T T T");
    builder.add_opcodes("{min.f64,max.f64,copysign.f32,copysign.f64}", "T T T");
    builder.add_opcodes("testp.{finite,infinite,number,notanumber,normal,subnormal}.{f32,f64}", "pred T");

    builder.add_opcodes("{add,sub,mul}.rn{,.ftz}{,.sat}.{f16,f16x2}", "T T T");
    builder.add_opcodes("{add,sub,mul}.rn.{bf16,bf16x2}", "T T T");
    builder.add_opcodes("fma.rn{,.ftz}{,.sat,.relu}.{f16,f16x2}", "T T T T");
    builder.add_opcodes("fma.rn{,.relu}.{bf16,bf16x2}", "T T T T");
    builder.add_opcodes("{abs,neg}.{f16,f16x2,ftz.f16,bf16,bf16x2}", "T T");
    builder.add_opcodes("{min,max}{,.NaN}{,.xorsign.abs}.{f16,f16x2,bf16,bf16x2}", "T T T");
}

void add_approximate_cases(case_builder& builder) {
    builder.add_opcodes("div.{approx,full}{,.ftz}.f32", "T T T", 0x1p-21);
    builder.add_opcodes("{rcp,sqrt,rsqrt,ex2}.approx{,.ftz}.f32", "T T", 0x1p-21);
    builder.add_opcodes("lg2.approx{,.ftz}.f32", "T T", 0x1p-21, 0x1p-22);
    builder.add_opcodes("{sin,cos}.approx{,.ftz}.f32", "T T", 0, 0x1.6ap-21, std::numbers::pi);
    builder.add_opcodes("tanh.approx.f32", "T T", 0x1p-11);
    builder.add_opcodes("{rcp,rsqrt}.approx.ftz.f64", "T T", 0x1p-19);
    builder.add_opcodes("rsqrt.approx.f64", "T T", 0x1p-50);
    builder.add_opcodes("{tanh,ex2}.approx.f16", "T T", 0x1.2p-10, 0x1p-11);
    builder.add_opcodes("{tanh.approx,ex2.approx.ftz}.bf16", "T T", 0x1p-7, 0x1p-8);
}

void add_comparison_cases(case_builder& builder) {
    builder.add_opcodes("setp.{eq,ne,lt,le,gt,ge}" + integer_types, "pred T T");
    builder.add_opcodes("setp.{lo,ls,hi,hs}.u32", "pred T T");
    builder.add_opcodes("setp" + float_comparisons + ".{f32,ftz.f32,f64,f16,ftz.f16,bf16}", "pred T T");
    builder.add_opcodes("setp.{lt.and,geu.or,ne.xor}.f32", "pred T T pred");
    builder.add_opcodes("set.{lt,ge}.{u32,s32,f32}.{s32,u64,f32,f64}", "S T T");
    builder.add_opcodes(
        "set.{lt,neu}.{f16.f16,u16.f16,u32.f16,f16.f32,f16x2.f16x2,u32.f16x2,bf16x2.bf16x2,u32.bf16x2}",
        "S T T");
    builder.add_opcodes("selp.{b16,u32,f32,s64,f64}", "T T T pred");
    builder.add_opcodes("slct.{u32,f64}.{s32,f32}", "S S S T");
    builder.add_opcodes("slct.ftz.u32.f32", "S S S T");
}

void add_conversion_cases(case_builder& builder) {
    builder.add_opcodes("cvt" + all_integer_types + all_integer_types, "S T");
    builder.add_opcodes("cvt.sat.{u8,s8,u16,s16,u32}.{s32,s64,u64}", "S T");
    builder.add_opcodes("cvt.sat.{s32.u32,s32.s64,s64.u64,u64.s64}", "S T");
    builder.add_opcodes("cvt" + rounding_modes + ".{f16,f32,f64}" + all_integer_types, "S T");
    builder.add_opcodes("cvt" + rounding_modes + ".bf16" + integer_types, "S T");
    builder.add_opcodes("cvt" + integer_rounding_modes + all_integer_types + ".{f16,f32,f64}", "S T");
    builder.add_opcodes("cvt" + integer_rounding_modes + integer_types + ".bf16", "S T");
    builder.add_opcodes("cvt" + integer_rounding_modes + ".ftz.{s32,u64}.f32", "S T");
    builder.add_opcodes(
        "cvt" + integer_rounding_modes + ".{f16.f16,bf16.bf16,f32.f32,ftz.f32.f32,sat.f32.f32,f64.f64}",
        "S T");
    builder.add_opcodes(
        "cvt" + rounding_modes +
            ".{f16.f32,ftz.f16.f32,sat.f16.f32,f16.f64,f32.f64,ftz.f32.f64,sat.f32.f64,bf16.f32,bf16.f64}",
        "S T");
    builder.add_opcodes(
        "cvt.{f32.f16,f64.f16,f32.bf16,f64.bf16,f64.f32,ftz.f64.f32,sat.f32.f32,ftz.f32.f32,sat.f64.f64}",
        "S T");
    builder.add_opcodes("cvt.rn.{f16.bf16,bf16.f16}", "S T");
    builder.add_opcodes("cvt.{rn,rz}{,.relu}{,.satfinite}.{f16x2,bf16x2}.f32", "S T T");
    builder.add_opcodes("cvt.{rn,rz}{.relu,.satfinite}.{f16,bf16}.f32", "S T");
    builder.add_opcodes("cvt.{rna,rna.satfinite,rn,rz,rn.relu}.tf32.f32", "u32 T");
    builder.add_opcodes("cvt.rn.satfinite{,.relu}.{e4m3x2,e5m2x2}.f32", "u16 T T");
    builder.add_opcodes("cvt.rn.satfinite.{e4m3x2,e5m2x2}.f16x2", "u16 T");
    builder.add_opcodes("cvt.rn{,.relu}.f16x2.{e4m3x2,e5m2x2}", "S u16");
    builder.add_opcodes("cvt.pack.sat.{u16,s16}.s32", "u32 T T");
    builder.add_opcodes("cvt.pack.sat.{u8,s8,u4,s4,u2,s2}.s32.b32", "u32 s32 s32 T");
}

}  // namespace

const std::vector<instruction_case>& get_instruction_cases() {
    static const auto cases = [] {
        case_builder builder;
        for (const auto add_cases : {add_integer_cases, add_bit_cases, add_float_cases, add_approximate_cases,
                                     add_comparison_cases, add_conversion_cases})
            add_cases(builder);
        return builder.cases;
    }();
    return cases;
}

}  // namespace custody::testing
