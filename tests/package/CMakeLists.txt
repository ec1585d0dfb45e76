# A consumer project. scripts/check-package copies it out of the source tree, and builds it with each way of depending
# on custody: add_subdirectory, FetchContent and find_package.
cmake_minimum_required(VERSION 3.22)
project(custody_consumer LANGUAGES CXX)

option(SIMULATE "Link the simulator, instead of loading the driver" ON)
find_package(Threads REQUIRED)

message(STATUS "Getting custody")
if(CUSTODY_SOURCE_DIRECTORY)
    add_subdirectory(${CUSTODY_SOURCE_DIRECTORY} custody)
elseif(CUSTODY_URL)
    include(FetchContent)
    FetchContent_Declare(custody GIT_REPOSITORY ${CUSTODY_URL} GIT_TAG main)
    FetchContent_MakeAvailable(custody)
else()
    find_package(custody REQUIRED COMPONENTS mock mock_scripted)
endif()
message(STATUS "Got custody")

add_executable(consumer main.cpp)
custody_add_kernels(consumer affine.cu ARCHITECTURES 80-real 90-real INCLUDE_DIRECTORIES include DEFINITIONS "OFFSET=max(0,8>>3)")
target_compile_options(consumer PRIVATE -Wall -Wextra -Werror -fno-exceptions -fno-rtti)
if(SIMULATE)
    target_compile_definitions(consumer PRIVATE SIMULATE)
    target_link_libraries(consumer PRIVATE custody::mock)
endif()
install(TARGETS consumer)
