custody_add_test(interpreter
    checks/kernel_findings_test.cpp
    checks/texture_findings_test.cpp
    decoder/unsupported_code_test.cpp
    execution/block_test.cpp
    instructions/arithmetic_test.cpp
    instructions/call_test.cpp
    instructions/instruction_cases.cpp
    instructions/instruction_kernel.cpp
    instructions/memory_test.cpp
    instructions/texture_cases.cpp
    instructions/texture_test.cpp
    texture_fixture.cpp)
# The executable reads its inputs from the data directory next to it.
set_target_properties(custody_interpreter_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
if(CudaHeaders_NVCC)
    target_sources(custody_interpreter_tests PRIVATE corpus_test.cpp execution/grid_test.cpp)
    target_compile_definitions(custody_interpreter_tests PRIVATE CUDA_INCLUDE_DIR="${CudaHeaders_INCLUDE_DIR}")
else()
    message(STATUS "nvcc was not found: omitting the interpreter's corpus and grid tests")
endif()
# Parsing the Catch2 headers dominates the compile time of each file, so always use a unity build.
set_target_properties(custody_interpreter_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# This is the longest test, so a parallel run starts it first.
set_tests_properties(interpreter PROPERTIES COST 100)
