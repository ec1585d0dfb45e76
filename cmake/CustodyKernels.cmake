# custody_add_kernels(<target> <file.cu>...
#     [NAMESPACE <name>] [ARCHITECTURES <arch>...]
#     [INCLUDE_DIRECTORIES <dir>...] [DEFINITIONS <name[=value]>...] [OPTIONS <nvcc option>...])
#
# Compiles each file to a fatbin and embeds the fatbin in the target. For scale.cu, the header <scale.kernels.hpp> declares
# `custody::result<custody::image> custody::kernels::scale()`. See docs/installing.md.
cmake_policy(VERSION 3.22)

# Sets `result` to the nvcc options for `architectures`, a list in the format of CMAKE_CUDA_ARCHITECTURES.
function(_custody_get_architecture_options result architectures)
    set(options)
    set(numeric_architectures)
    foreach(architecture IN LISTS architectures)
        if(architecture MATCHES "^(native|all|all-major)$")
            list(APPEND options -arch=${architecture})
        elseif(architecture MATCHES "^([0-9]+[af]?)(-real|-virtual)?$")
            list(APPEND numeric_architectures ${CMAKE_MATCH_1})
            if(NOT CMAKE_MATCH_2 STREQUAL "-virtual")
                list(APPEND options -gencode=arch=compute_${CMAKE_MATCH_1},code=sm_${CMAKE_MATCH_1})
            endif()
            if(NOT CMAKE_MATCH_2 STREQUAL "-real")
                list(APPEND options -gencode=arch=compute_${CMAKE_MATCH_1},code=compute_${CMAKE_MATCH_1})
            endif()
        else()
            message(FATAL_ERROR "custody_add_kernels: '${architecture}' is not a valid architecture. "
                "Use a value such as 80, 80-real, 80-virtual, 90a, native, all or all-major.")
        endif()
    endforeach()

    # Always embed PTX, because the simulator runs only PTX. The oldest architecture is compatible with the most devices, and
    # 75 is the oldest that CUDA 13 supports.
    set(oldest 75)
    if(numeric_architectures)
        list(SORT numeric_architectures COMPARE NATURAL)
        list(GET numeric_architectures 0 oldest)
    endif()
    list(APPEND options -gencode=arch=compute_${oldest},code=compute_${oldest})
    list(REMOVE_DUPLICATES options)
    set(${result} ${options} PARENT_SCOPE)
endfunction()

# Appends `flag` followed by `value` to the list `list_name`. A generator expression appends one option per element.
function(_custody_append_option list_name flag value)
    if(value MATCHES "\\$<")
        set(option "$<$<BOOL:${value}>:${flag}$<JOIN:${value},$<SEMICOLON>${flag}>>")
    else()
        string(REPLACE "," "\\," option "${flag}${value}")  # nvcc splits options at unescaped commas
    endif()
    set(${list_name} ${${list_name}} "${option}" PARENT_SCOPE)
endfunction()

# Adds the build rule, the header and the embedding source file for `source` to `target`.
function(_custody_embed_kernels target source output_directory namespace nvcc_options)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source FILENAME file_name)
    cmake_path(GET source STEM LAST_ONLY stem)
    string(MAKE_C_IDENTIFIER "${stem}" function)
    if(TARGET ${target}.${function}.kernels)
        message(FATAL_ERROR "custody_add_kernels: ${target} already has kernels called '${function}'. Rename ${source}.")
    endif()

    set(image "${output_directory}/${function}.fatbin")
    # In the dependency file, nvcc escapes spaces in every path except the -MT target.
    string(REPLACE " " "\\ " escaped_image "${image}")
    add_custom_command(OUTPUT "${image}" DEPENDS "${source}" DEPFILE "${image}.d"
        COMMAND "${CudaHeaders_NVCC}" -fatbin "${nvcc_options}" "${source}" -o "${image}"
            -MD -MF "${image}.d" -MT "${escaped_image}"
        COMMENT "Compiling the kernels of ${file_name}"
        COMMAND_EXPAND_LISTS VERBATIM)
    # A custom command applies only to targets in the current directory, and `target` may be defined in another one.
    add_custom_target(${target}.${function}.kernels DEPENDS "${image}")
    add_dependencies(${target} ${target}.${function}.kernels)

    set(template_directory "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
    set(embedding_source "${output_directory}/${function}.kernels.cpp")
    configure_file("${template_directory}/kernels.hpp.in" "${output_directory}/${stem}.kernels.hpp" @ONLY)
    configure_file("${template_directory}/kernels.cpp.in" "${embedding_source}" @ONLY)
    target_sources(${target} PRIVATE "${embedding_source}")
    # Link-time optimization could place the function and the assembler labels in different objects.
    set_source_files_properties("${embedding_source}" TARGET_DIRECTORY ${target} PROPERTIES
        OBJECT_DEPENDS "${image}" COMPILE_OPTIONS -fno-lto SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
endfunction()

function(custody_add_kernels target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" NAMESPACE "ARCHITECTURES;INCLUDE_DIRECTORIES;DEFINITIONS;OPTIONS")
    if(NOT arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "custody_add_kernels: name at least one .cu file, before any option.")
    endif()
    if(NOT CudaHeaders_NVCC)
        message(FATAL_ERROR "custody_add_kernels needs nvcc. Put it on PATH, or set CUDAToolkit_ROOT.")
    endif()
    if(NOT arg_NAMESPACE)
        set(arg_NAMESPACE custody::kernels)
    endif()
    if(NOT arg_ARCHITECTURES AND CMAKE_CUDA_ARCHITECTURES)
        set(arg_ARCHITECTURES ${CMAKE_CUDA_ARCHITECTURES})
    endif()

    _custody_get_architecture_options(options "${arg_ARCHITECTURES}")
    # custody serializes a module's launches if it cannot read the module's variables, as in a compressed fatbin.
    list(APPEND options --no-compress)
    if(NOT arg_OPTIONS MATCHES "(^|;)--?std[=;]")
        list(APPEND options -std=c++20)
    endif()
    if(CMAKE_CUDA_HOST_COMPILER)
        list(APPEND options -ccbin "${CMAKE_CUDA_HOST_COMPILER}")
    endif()
    get_property(custody_headers GLOBAL PROPERTY CUSTODY_INCLUDE_DIRECTORY)
    foreach(directory IN LISTS arg_INCLUDE_DIRECTORIES custody_headers)
        if(NOT directory MATCHES "^\\$<")
            cmake_path(ABSOLUTE_PATH directory NORMALIZE)
        endif()
        _custody_append_option(options -I "${directory}")
    endforeach()
    foreach(definition IN LISTS arg_DEFINITIONS)
        _custody_append_option(options -D "${definition}")
    endforeach()
    list(APPEND options ${arg_OPTIONS})

    set(output_directory "${CMAKE_CURRENT_BINARY_DIR}/${target}.kernels")
    foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
        _custody_embed_kernels(${target} "${source}" "${output_directory}" ${arg_NAMESPACE} "${options}")
    endforeach()
    target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${output_directory}>")
    # Set the properties directly, because target_link_libraries would force its plain or keyword signature on the caller.
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES custody::custody)
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES custody::custody)
endfunction()
