# Checks that layers.cmake accepts a small valid tree, and rejects each kind of violation that is added to it:
# cmake -DROOT=<temporary directory> -P layers_test.cmake
cmake_minimum_required(VERSION 3.22)

# Creates the tree with one more file, and expects the check to print `expected_message`, or to pass if that is empty.
function(check_with_file path contents expected_message)
  file(REMOVE_RECURSE ${ROOT})
  file(WRITE ${ROOT}/docs/architecture.md "
| `src/low` | | |
| `src/low/nested` | | `src/low` |
| `src/high` | | `src/low/nested` |
| `mock/oracle` | | |
")
  file(WRITE ${ROOT}/src/low/low.hpp "struct low_type {};\n")
  file(WRITE ${ROOT}/src/low/nested/nested.hpp "#include \"low/low.hpp\"\n")
  file(WRITE ${ROOT}/src/high/high.hpp "class high_type final {};\n")
  file(WRITE ${ROOT}/mock/oracle/oracle.hpp "")
  file(WRITE ${ROOT}/${path} "${contents}\n")
  execute_process(COMMAND ${CMAKE_COMMAND} -DROOT=${ROOT} -P ${CMAKE_CURRENT_LIST_DIR}/layers.cmake
                  RESULT_VARIABLE exit_status ERROR_VARIABLE output)
  string(REGEX REPLACE "[ \n]+" " " output "${output}")
  if(expected_message STREQUAL "" AND NOT exit_status EQUAL 0)
    message(SEND_ERROR "${path} with '${contents}' is valid, but the check printed: ${output}")
  elseif(NOT expected_message STREQUAL "" AND (exit_status EQUAL 0 OR NOT output MATCHES "${expected_message}"))
    message(SEND_ERROR "${path} with '${contents}' must fail with '${expected_message}', but the check printed: ${output}")
  endif()
endfunction()

check_with_file(src/high/a.cpp "#include \"low/low.hpp\"\nstruct low_type;" "")
check_with_file(src/low/a.cpp "#include \"high/high.hpp\"" "may not include high/high.hpp")
check_with_file(src/low/a.cpp "#include \"low/nested/nested.hpp\"" "may not include low/nested/nested.hpp")
check_with_file(mock/oracle/a.cpp "#include \"low/low.hpp\"" "may not include low/low.hpp")
check_with_file(src/low/a.hpp "struct low_type;\nclass high_type;" "may not forward-declare high_type")
check_with_file(src/high/unlisted/a.hpp "" "no row for src/high/unlisted")
check_with_file(src/low/a.hpp "std::weak_ptr<void> context;" "weak_ptr<void>")
check_with_file(src/low/a.hpp "    mutable std::mutex mutex_;" "not a ranked_mutex")
check_with_file(include/custody/a.hpp "#include \"low/low.hpp\"" "is public")
