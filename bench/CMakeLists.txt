find_package(benchmark REQUIRED CONFIG)
add_custom_target(custody_benchmarks)

add_library(custody_bench_comparison STATIC comparison.cpp)
custody_set_target_defaults(custody_bench_comparison)
target_link_libraries(custody_bench_comparison PUBLIC benchmark::benchmark Threads::Threads)

function(custody_add_benchmark name)
  custody_add_executable(custody_bench_${name} ${name}.cpp ${ARGN})
  target_link_libraries(custody_bench_${name} PRIVATE custody_bench_comparison custody::mock)
  add_dependencies(custody_benchmarks custody_bench_${name})
endfunction()

custody_add_benchmark(wrapper)
custody_add_benchmark(simulator)
# The simulator is compared with scalar loops.
target_compile_options(custody_bench_simulator PRIVATE -fno-tree-vectorize -fno-tree-slp-vectorize)

# The baselines need nvcc. The raw driver is linked directly, as a program that does not use custody would link it.
set(CUSTODY_CCCL_DIR "" CACHE PATH "The include directory of CCCL 3.2 or later, which contains cuda/launch")
find_library(CUSTODY_CUDART cudart_static HINTS ${CudaHeaders_TOOLKIT_DIR} PATH_SUFFIXES lib64 lib)
find_library(CUSTODY_DRIVER_LIBRARY NAMES cuda libcuda.so.1 HINTS ${CudaHeaders_TOOLKIT_DIR} PATH_SUFFIXES lib64/stubs lib/stubs)
if(CUSTODY_CUDART AND CUSTODY_DRIVER_LIBRARY AND CudaHeaders_NVCC)
  add_custom_command(OUTPUT baselines.o DEPENDS baselines.cu baselines.hpp kernels.hpp
                     COMMAND ${CudaHeaders_NVCC} -O2 -DNDEBUG -std=c++20 -Xcompiler -fPIC -I${CUSTODY_CCCL_DIR}
                             -c ${CMAKE_CURRENT_SOURCE_DIR}/baselines.cu -o baselines.o VERBATIM)
  custody_add_benchmark(gpu allocation.cpp launches.cpp operations.cpp transfers.cpp baselines.o)
  # Link with -L and -l, so that the directory of the stub library is not added to the program's RPATH.
  get_filename_component(driver_directory ${CUSTODY_DRIVER_LIBRARY} DIRECTORY)
  get_filename_component(driver_file ${CUSTODY_DRIVER_LIBRARY} NAME)
  target_link_libraries(custody_bench_gpu PRIVATE ${CUSTODY_CUDART} -L${driver_directory} -l:${driver_file} ${CMAKE_DL_LIBS} rt)
endif()
