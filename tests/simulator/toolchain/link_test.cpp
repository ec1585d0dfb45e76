#include "simulator/driver_api_fixture.hpp"

namespace custody::testing::raw {
namespace {

struct link_fixture : driver_api_fixture {
    /// Links `units` and returns the error log, which is empty if the link succeeds.
    std::string link_units(std::initializer_list<std::string> units) const {
        std::array<char, 256> log{};
        CUjit_option keys[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        void* values[] = {log.data(), std::bit_cast<void*>(log.size())};
        CUlinkState link = nullptr;
        require_call(call::link_create, 2U, keys, values, &link);
        for (const std::string& unit : units) {
            std::string source = ptx_header + unit;
            static_cast<void>(cuda(call::link_add_data, link, CU_JIT_INPUT_PTX, source.data(), source.size(),
                                   "unit", 0, nullptr, nullptr));
        }
        void* cubin = nullptr;
        const CUresult status = cuda(call::link_complete, link, &cubin, nullptr);
        const bool is_variable_error = std::string_view{log.data()}.find("'v'") != std::string_view::npos;
        CHECK(status == (log[0] == '\0'      ? CUDA_SUCCESS
                         : is_variable_error ? CUDA_ERROR_UNKNOWN
                                             : CUDA_ERROR_INVALID_SOURCE));
        require_call(call::link_destroy, link);
        return log.data();
    }
};

}  // namespace

// The expected messages are those of nvlink 13.0.
TEST_CASE_METHOD(link_fixture, "cuLinkComplete fails if a used symbol does not match its definition",
                 "[simulator][jit]") {
    const std::string caller =
        ".extern .func f(.param .b32 x); .visible .entry run() { .param .b32 x; call f, (x); }";
    const std::string reader = ".visible .entry run() { .reg .u32 %r; ld.global.u32 %r, [v]; }";
    const std::string word_reader = ".extern .global .u32 v;" + reader;
    const auto [reference, definition, expected_message] =
        GENERATE_COPY(table<std::string, std::string, std::string>({
            {caller, ".visible .func f(.param .u32 other) { ret; }", ""},
            {caller, ".visible .func f(.reg .b32 x) { ret; }", ""},
            {caller, ".visible .func f(.param .b64 x) { ret; }", "Prototype doesn't match for 'f'"},
            {caller, ".visible .func f() { ret; }", "Prototype"},
            {caller, ".weak .func f() { ret; }", "Prototype"},
            {caller, ".visible .func (.param .b32 y) f(.param .b32 x) { ret; }", "Prototype"},
            {caller, ".visible .entry f(.param .b32 x) { ret; }", "Prototype"},
            {caller, ".visible .global .u32 f;", "Memory space doesn't match for 'f'"},
            {".extern .func f(.param .b32 x);", ".visible .func f() { ret; }", ""},
            {word_reader, ".visible .global .u32 v;", ""},
            {word_reader, ".visible .global .u64 v;", "Size doesn't match for 'v'"},
            {word_reader, ".visible .const .u32 v;", "Memory space"},
            {word_reader, ".visible .func v() { ret; }", "Memory space"},
            {".extern .global .u32 v[];" + reader, ".visible .global .u32 v[4];", ""},
        }));
    CAPTURE(reference, definition);
    for (const std::string& log :
         {link_units({reference, definition}), link_units({definition, reference})}) {
        CHECK(log.empty() == expected_message.empty());
        CHECK(log == contains_substring{expected_message});
    }
}

}  // namespace custody::testing::raw
