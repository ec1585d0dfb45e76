# Compiles SOURCE to the PTX file OUTPUT with NVCC and FLAGS, unless the directory CACHE already contains the result.
execute_process(COMMAND ${NVCC} --version OUTPUT_VARIABLE cache_key COMMAND_ERROR_IS_FATAL ANY)
foreach(input IN LISTS SOURCE HEADERS)
    file(SHA256 ${input} input_hash)
    string(APPEND cache_key "${input} ${input_hash}")
endforeach()
string(SHA256 cache_key "${cache_key} ${FLAGS}")

if(NOT EXISTS ${CACHE}/${cache_key}.ptx)
    execute_process(COMMAND ${NVCC} -ptx ${FLAGS} ${SOURCE} -o ${OUTPUT} COMMAND_ERROR_IS_FATAL ANY)
    # Copy to a temporary name and rename it, so that an interrupted build leaves no partial cache entry.
    string(RANDOM random_suffix)
    file(MAKE_DIRECTORY ${CACHE})
    file(COPY_FILE ${OUTPUT} ${CACHE}/${cache_key}.${random_suffix})
    file(RENAME ${CACHE}/${cache_key}.${random_suffix} ${CACHE}/${cache_key}.ptx)
else()
    file(COPY_FILE ${CACHE}/${cache_key}.ptx ${OUTPUT})
    file(TOUCH ${OUTPUT})
endif()
