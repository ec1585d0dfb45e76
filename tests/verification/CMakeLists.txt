# The short versions of the checks in docs/guarantees.md. scripts/verify runs the long versions.
custody_add_test(verification differential_test.cpp exhaustive_test.cpp threads_test.cpp)
target_link_libraries(custody_verification_tests PRIVATE custody_fuzz_program)
set_tests_properties(verification PROPERTIES LABELS core)
set_source_files_properties(exhaustive_test.cpp PROPERTIES COMPILE_OPTIONS -O1)

custody_add_executable(custody_process_exit process_exit.cpp)
target_link_libraries(custody_process_exit PRIVATE custody::mock Threads::Threads)
foreach(mode normal fork fault)
  add_test(NAME process_exit_${mode} COMMAND custody_process_exit ${mode})
  # custody deliberately leaks the resources that it cannot release at exit.
  set_tests_properties(process_exit_${mode} PROPERTIES LABELS core ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
endforeach()

add_library(custody_jitter MODULE jitter.cpp)
custody_set_target_defaults(custody_jitter)
target_link_libraries(custody_jitter PRIVATE ${CMAKE_DL_LIBS})

foreach(check layers named_tests)
  add_test(NAME ${check} COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/${check}.cmake)
endforeach()

add_test(NAME layers_self_test COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_BINARY_DIR}/layer_fixture
         -P ${CMAKE_CURRENT_SOURCE_DIR}/layers_test.cmake)

add_library(custody_must_compile OBJECT must_not_compile.cpp)
custody_set_target_defaults(custody_must_compile)
target_link_libraries(custody_must_compile PRIVATE custody::custody)
if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize")  # these tests only compile, so sanitizer builds skip them
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS must_not_compile.cpp)
  file(STRINGS must_not_compile.cpp cases REGEX "CASE == ")
  foreach(case IN LISTS cases)
    string(REGEX MATCH "CASE == ([0-9]+) +// ([^:]+): (.*)" case "${case}")
    add_test(NAME "rejects ${CMAKE_MATCH_2}" COMMAND_EXPAND_LISTS
             COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -Werror=unused-result -DCASE=${CMAKE_MATCH_1}
                     "-I$<JOIN:$<TARGET_PROPERTY:custody_must_compile,INCLUDE_DIRECTORIES>,;-I>"
                     $<IF:$<STREQUAL:${CMAKE_CXX_COMPILER_ID},GNU>,-fno-diagnostics-show-caret,-fno-caret-diagnostics>
                     ${CMAKE_CURRENT_SOURCE_DIR}/must_not_compile.cpp)
    set_tests_properties("rejects ${CMAKE_MATCH_2}" PROPERTIES LABELS compile PASS_REGULAR_EXPRESSION "error: .*(${CMAKE_MATCH_3})")
  endforeach()
endif()
