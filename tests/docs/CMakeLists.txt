# Compiles the code blocks in README.md and docs/. They are not linked or run.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
list(PREPEND pages ${PROJECT_SOURCE_DIR}/README.md)
add_custom_command(OUTPUT manual.cpp manual.cu DEPENDS ${pages} extract.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DPAGES=${pages}" -DOUTPUT=manual -P ${CMAKE_CURRENT_SOURCE_DIR}/extract.cmake)
add_library(custody_manual OBJECT manual.cpp)
target_link_libraries(custody_manual PRIVATE custody_test_support custody::mock_scripted)
set_target_properties(custody_manual PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
if(CudaHeaders_NVCC)
  custody_add_kernels(custody_manual ${CMAKE_CURRENT_BINARY_DIR}/manual.cu)
endif()
