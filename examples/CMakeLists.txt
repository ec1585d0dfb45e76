# Adds an example program that verifies its own results, and registers it as a test.
function(custody_add_example name)
    custody_add_executable(custody_${name} ${ARGN})
    target_include_directories(custody_${name} PRIVATE ${PROJECT_SOURCE_DIR}/examples)
    target_link_libraries(custody_${name} PRIVATE custody::mock)
    add_test(NAME ${name} COMMAND custody_${name})
endfunction()

custody_add_example(pipeline pipeline.cpp)

custody_add_executable(custody_doubled doubled/main.cpp)
target_link_libraries(custody_doubled PRIVATE custody::mock)
add_test(NAME doubled COMMAND custody_doubled --simulate WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/doubled)
set_tests_properties(doubled PROPERTIES PASS_REGULAR_EXPRESSION "^2 4 6 ")

if(CudaHeaders_NVCC)
    custody_add_example(fir fir/filter_stream.cpp fir/main.cpp)
    custody_add_kernels(custody_fir fir/convolve.cu)

    custody_add_example(sharpen sharpen/main.cpp)
    custody_add_kernels(custody_sharpen sharpen/unsharp_mask.cu)

    add_library(custody_scoring_service STATIC scoring/service.cpp)
    custody_set_target_defaults(custody_scoring_service)
    custody_add_kernels(custody_scoring_service scoring/score_rows.cu)
    custody_add_example(scoring scoring/main.cpp)
    target_link_libraries(custody_scoring PRIVATE custody_scoring_service)
    # The tests use custody_test_support only for Catch2 and its `main`.
    custody_add_example(scoring_tests scoring/service_test.cpp)
    target_link_libraries(custody_scoring_tests PRIVATE custody_scoring_service custody::mock_scripted custody_test_support)
endif()

option(CUSTODY_BUILD_LIBRARY_EXAMPLES "Build the examples that use the CUDA runtime, cuBLAS, cuFFT, Thrust and NCCL" OFF)
if(CUSTODY_BUILD_LIBRARY_EXAMPLES)
    add_subdirectory(libraries)
endif()
