# Checks that each test that docs/guarantees.md names exists: cmake -DROOT=... -P named_tests.cmake
# The page quotes a test name between single asterisks, after a space.
cmake_minimum_required(VERSION 3.22)

file(GLOB_RECURSE sources ${ROOT}/tests/integration/*.cpp ${ROOT}/tests/unit/*.cpp ${ROOT}/tests/verification/*.cpp)
set(test_source "")
foreach(source IN LISTS sources)
  file(READ ${source} text)
  # Each case in must_not_compile.cpp becomes a CMake test with this name.
  string(REGEX REPLACE "CASE == [0-9]+ +// ([^:]+):" "\"rejects \\1\"" text "${text}")
  # Join the string literals that clang-format splits across lines.
  string(REGEX REPLACE "\"\n *\"" "" text "${text}")
  string(APPEND test_source "${text}")
endforeach()

file(READ ${ROOT}/docs/guarantees.md page)
string(REGEX MATCHALL " \\*[A-Za-z_][^*|\n]+\\*" quoted_names "${page}")
if(NOT quoted_names)
  message(SEND_ERROR "docs/guarantees.md names no tests")
endif()
foreach(quoted_name IN LISTS quoted_names)
  string(REGEX REPLACE " ?\\*" "\"" name_literal "${quoted_name}")
  string(FIND "${test_source}" "${name_literal}" position)
  if(position EQUAL -1)
    message(SEND_ERROR "docs/guarantees.md names the test ${name_literal}, which does not exist")
  endif()
endforeach()
