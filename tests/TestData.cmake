# Copies the tests' data files to data/ next to the test executables, so that the directory can be copied to a
# machine with a GPU. If nvcc is available, also compiles the interpreter's kernel corpus to PTX.
set(data_dir ${CMAKE_CURRENT_BINARY_DIR}/data)
set(data_files)

# Copies the file at source_path to relative_path under data/, and appends the copy to data_files.
function(custody_copy_data source_path relative_path)
    add_custom_command(OUTPUT ${data_dir}/${relative_path} DEPENDS ${source_path}
        COMMAND ${CMAKE_COMMAND} -E copy ${source_path} ${data_dir}/${relative_path})
    set(data_files ${data_files} ${data_dir}/${relative_path} PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE static_data_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/data data/*)
foreach(name IN LISTS static_data_files)
    custody_copy_data(${CMAKE_CURRENT_SOURCE_DIR}/data/${name} ${name})
endforeach()
foreach(name image_answers.txt image_inputs.bin instruction_answers.txt)
    custody_copy_data(${CMAKE_CURRENT_SOURCE_DIR}/interpreter/${name} ${name})
endforeach()

set(corpus_dir ${CMAKE_CURRENT_SOURCE_DIR}/interpreter/kernels)
custody_copy_data(${corpus_dir}/correct/answers.txt kernels/correct/answers.txt)

set(CUSTODY_PTX_CACHE ${CMAKE_CURRENT_BINARY_DIR}/ptx CACHE PATH "Directory in which build trees share the PTX of the test kernels")
set(compile_kernel ${CMAKE_CURRENT_SOURCE_DIR}/interpreter/CompileKernel.cmake)
# build_variants_CATEGORY lists the variants to compile for each subdirectory; flags_VARIANT has their nvcc flags.
set(build_variants_cooperative release debug)
set(build_variants_correct release debug variant)
set(build_variants_faulty lines debug)
set(flags_release)
set(flags_debug -G)
set(flags_lines -lineinfo)
set(flags_variant -fmad=false --jump-table-density=50)
file(GLOB corpus_headers ${corpus_dir}/*.cuh ${corpus_dir}/*.h)
file(GLOB corpus CONFIGURE_DEPENDS RELATIVE ${corpus_dir} ${corpus_dir}/*/*.cu)
if(NOT CudaHeaders_NVCC)
    set(corpus)
endif()
file(MAKE_DIRECTORY ${data_dir}/kernels)
foreach(source IN LISTS corpus)
    custody_copy_data(${corpus_dir}/${source} kernels/${source})
    get_filename_component(name ${source} NAME_WE)
    get_filename_component(category ${source} DIRECTORY)
    foreach(build_variant IN LISTS build_variants_${category})
        set(ptx ${data_dir}/kernels/${name}.${build_variant}.ptx)
        set(flags -std=c++17 -arch=compute_80 ${flags_${build_variant}})
        add_custom_command(OUTPUT ${ptx} DEPENDS ${corpus_dir}/${source} ${corpus_headers} ${compile_kernel}
            COMMAND ${CMAKE_COMMAND} -DNVCC=${CudaHeaders_NVCC} "-DFLAGS=${flags}" -DSOURCE=${corpus_dir}/${source}
                "-DHEADERS=${corpus_headers}" -DOUTPUT=${ptx} -DCACHE=${CUSTODY_PTX_CACHE} -P ${compile_kernel}
            VERBATIM)
        list(APPEND data_files ${ptx})
    endforeach()
endforeach()

add_custom_target(custody_test_data DEPENDS ${data_files})
