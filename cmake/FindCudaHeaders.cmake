# Finds cuda.h, and defines the target CudaHeaders::CudaHeaders and the variable CudaHeaders_TOOLKIT_DIR.
# Unlike FindCUDAToolkit, it needs no CUDA compiler or library. Set CUDAToolkit_ROOT to select a toolkit.
# In a project that already uses CUDA, it selects that project's toolkit.
get_filename_component(_enabled_nvcc_dir "${CMAKE_CUDA_COMPILER}" DIRECTORY)
find_program(CudaHeaders_NVCC nvcc
    HINTS ${CUDAToolkit_ROOT} ${_enabled_nvcc_dir} ${CUDAToolkit_BIN_DIR} ENV CUDAToolkit_ROOT ENV CUDA_PATH ENV CUDA_HOME
    PATHS /usr/local/cuda /opt/cuda
    PATH_SUFFIXES bin)
set(_nvcc_toolkit_dir)
if(CudaHeaders_NVCC)
    file(REAL_PATH "${CudaHeaders_NVCC}" _nvcc_toolkit_dir)
    get_filename_component(_nvcc_toolkit_dir "${_nvcc_toolkit_dir}/../.." ABSOLUTE)
endif()
find_path(CudaHeaders_INCLUDE_DIR cuda.h
    HINTS ${CUDAToolkit_ROOT} ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} ${CUDAToolkit_INCLUDE_DIRS}
        ENV CUDAToolkit_ROOT ENV CUDA_PATH ENV CUDA_HOME ${_nvcc_toolkit_dir}
    PATHS /usr/local/cuda /opt/cuda
    PATH_SUFFIXES include "targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include")
mark_as_advanced(CudaHeaders_NVCC CudaHeaders_INCLUDE_DIR)

if(CudaHeaders_INCLUDE_DIR)
    get_filename_component(CudaHeaders_TOOLKIT_DIR "${CudaHeaders_INCLUDE_DIR}" DIRECTORY)
    file(STRINGS "${CudaHeaders_INCLUDE_DIR}/cuda.h" _cuda_version REGEX "^#define CUDA_VERSION [0-9]+")
    string(REGEX MATCH "[0-9]+" _cuda_version "${_cuda_version}")
    math(EXPR _major "${_cuda_version} / 1000")
    math(EXPR _minor "${_cuda_version} % 1000 / 10")
    set(CudaHeaders_VERSION "${_major}.${_minor}")
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(CudaHeaders
    REQUIRED_VARS CudaHeaders_INCLUDE_DIR
    VERSION_VAR CudaHeaders_VERSION
    REASON_FAILURE_MESSAGE "Install the CUDA Toolkit, or set CUDAToolkit_ROOT to a directory that contains include/cuda.h.")

if(CudaHeaders_FOUND AND NOT TARGET CudaHeaders::CudaHeaders)
    add_library(CudaHeaders::CudaHeaders INTERFACE IMPORTED)
    set_target_properties(CudaHeaders::CudaHeaders PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${CudaHeaders_INCLUDE_DIR}")
endif()
