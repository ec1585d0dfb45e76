# A standalone project that uses an installed custody. It requires Clang, for libFuzzer.
cmake_minimum_required(VERSION 3.22)
project(upload_fuzzer LANGUAGES CXX)

find_package(custody REQUIRED COMPONENTS mock)

add_executable(upload_fuzzer upload_fuzzer.cpp)
target_link_libraries(upload_fuzzer PRIVATE custody::mock)
target_compile_options(upload_fuzzer PRIVATE -fsanitize=fuzzer)
target_link_options(upload_fuzzer PRIVATE -fsanitize=fuzzer)
