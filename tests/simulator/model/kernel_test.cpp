// Kernel execution: the findings that a kernel causes, the symbol names in them, and kernel stubs.
#include "simulator/driver_api_fixture.hpp"

namespace custody::testing::raw {
namespace {

struct kernel_fault_pair_fixture : fault_pair_fixture {
    /// Runs one of the two bodies on 64 threads, with the thread index in `%r0`, and checks the findings.
    void check_kernel_pair(finding_kind kind, const std::string& faulty_body, const std::string& correct_body,
                           const std::string& declarations = "") {
        launch_kernel(compile_kernel("mov.u32 %r0, %tid.x;\n" + (inject_fault ? faulty_body : correct_body),
                                     declarations),
                      device_data, first_stream, 64);
        CHECK(get_finding_kinds() == get_expected_kinds(kind));
    }
};

struct kernel_symbol_fixture : driver_api_fixture {
    /// Loads a kernel named `symbol` that ignores its one 64-bit parameter.
    CUfunction load_named_kernel(const std::string& symbol, const std::string& body = "") const {
        const std::string source =
            ptx_header + ".visible .entry " + symbol + "(.param .u64 unused) {" + body + "ret; }";
        CUmodule module = create_object(call::module_load_data, source.c_str(), 0, nullptr, nullptr);
        return create_object(call::module_get_function, module, symbol.c_str());
    }
};

}  // namespace

TEST_CASE_METHOD(kernel_fault_pair_fixture, "cuLaunchKernel reports a misaligned load",
                 "[simulator][kernel]") {
    check_kernel_pair(finding_kind::misaligned, "ld.u32 %r1, [%address+2];", "ld.u32 %r1, [%address+4];");
}

TEST_CASE_METHOD(kernel_fault_pair_fixture, "cuLaunchKernel reports a trap", "[simulator][kernel]") {
    check_kernel_pair(finding_kind::trap, "setp.lt.u32 %p, %r0, 64; @%p trap;",
                      "setp.gt.u32 %p, %r0, 64; @%p trap;");
}

TEST_CASE_METHOD(kernel_fault_pair_fixture, "cuLaunchKernel reports a loop that exceeds step_budget",
                 "[simulator][kernel]") {
    const auto make_loop = [](const std::string& increment) {
        return "again: add.u32 %r0, %r0, " + increment + "; setp.lt.u32 %p, %r0, 99; @%p bra again;";
    };
    check_kernel_pair(finding_kind::step_budget, make_loop("0"), make_loop("1"));
}

TEST_CASE_METHOD(kernel_fault_pair_fixture, "cuLaunchKernel reports a shared-memory race",
                 "[simulator][kernel]") {
    const std::string store = "setp.eq.u32 %p, %r0, 0; @%p st.shared.u32 [word], 1;";
    const std::string load = "ld.shared.u32 %r1, [word];";
    check_kernel_pair(finding_kind::shared_memory_race, store + load, store + "bar.sync 0;" + load,
                      ".shared .u32 word;");
}

TEST_CASE_METHOD(kernel_fault_pair_fixture, "cuLaunchKernel reports a divergent barrier",
                 "[simulator][kernel]") {
    const std::string prefix = "setp.lt.u32 %p, %r0, 32; @%p bar.sync 0; @!%p bar.sync ";
    check_kernel_pair(finding_kind::divergent_barrier, prefix + "1;", prefix + "0;");
}

TEST_CASE_METHOD(kernel_fault_pair_fixture, "cuLaunchKernel reports a failed assertion",
                 "[simulator][kernel]") {
    const std::string suffix =
        ", 64; .param .b64 text; .param .b32 line; st.param.b64 [text], %address; st.param.b32 [line], 1;"
        "@%p call __assertfail, (text, text, line, text, text);";
    check_kernel_pair(
        finding_kind::failed_assertion, "setp.lt.u32 %p, %r0" + suffix, "setp.gt.u32 %p, %r0" + suffix,
        ".extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param "
        ".b64 e);");
}

TEST_CASE_METHOD(kernel_symbol_fixture, "finding::text uses the source names of kernels and variables",
                 "[simulator][kernel]") {
    const auto get_kernel_finding = [&](const std::string& symbol, const std::string& body) {
        launch_kernel(load_named_kernel(symbol, body), 0, first_stream);
        return get_first_finding_text();
    };
    SECTION("function template") {
        CHECK(get_kernel_finding("_Z5scaleIfEvPT_", "trap;") ==
              contains_substring{"of scale<float>(float*) on"});
    }
    SECTION("C name that is also a mangled type code") {
        CHECK(get_kernel_finding("f", "trap;") == contains_substring{"of f on"});
    }
    SECTION("invalid mangled name") {
        CHECK(get_kernel_finding("_Z9", "trap;") == contains_substring{"of _Z9 on"});
    }
    SECTION("shared array") {
        CHECK(get_kernel_finding("run", ".shared .u32 _ZZ3runE4tile; st.shared.u32 [_ZZ3runE4tile+4], 0;") ==
              contains_substring{"shared array run::tile,"});
    }
    SECTION("global variable") {
        launch_kernel(compile_kernel("st.global.u32 [_ZN3app5totalE+4], 0;", ".global .u32 _ZN3app5totalE;"),
                      0, first_stream);
        CHECK(get_first_finding_text() == contains_substring{"(app::total)"});
    }
}

TEST_CASE_METHOD(kernel_symbol_fixture,
                 "simulator::replace_kernel replaces only the kernels that match the name",
                 "[simulator][kernel]") {
    const auto [symbol, name, is_replaced] = GENERATE(table<std::string, std::string, bool>({
        {"_Z5scalePf", "_Z5scalePf", true},
        {"_Z5scalePf", "scale", true},
        {"_Z5scalePf", "scale(float*)", true},
        {"_Z7rescalePf", "scale", false},
        {"_Z5scaleIfEvPT_", "scale", true},
        {"_Z5scaleIfEvPT_", "scale<float>", true},
        {"_Z5scaleIfEvPT_", "scale<int>", false},
        {"_ZN6scaler5scaleEPf", "scale", true},
        {"_ZN6scaler5scaleEPf", "scaler::scale", true},
        {"_ZN6scaler5scaleEPf", "scaler", false},
        {"_ZN12_GLOBAL__N_15scaleEPf", "scale", true},
        {"_Z3runPN3app5scaleIfEE", "scale", false},  // run(app::scale<float>*)
    }));
    CAPTURE(symbol, name);
    bool was_stub_called = false;
    gpu.replace_kernel(name, [&](std::uint64_t) { was_stub_called = true; });
    launch_kernel(load_named_kernel(symbol), 0, first_stream);
    CHECK(get_finding_kinds().empty());
    CHECK(was_stub_called == is_replaced);
}

}  // namespace custody::testing::raw
