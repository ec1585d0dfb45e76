# Tests each optional header whose third-party dependency is installed, on the driver that CUSTODY_TEST_DRIVER selects.
function(custody_add_interop_test name include_directory)
    if(include_directory)
        custody_add_executable(custody_${name}_tests ${name}_test.cpp)
        target_include_directories(custody_${name}_tests SYSTEM PRIVATE ${include_directory})
        target_link_libraries(custody_${name}_tests PRIVATE custody_test_support)
        add_test(NAME ${name} COMMAND custody_${name}_tests)
        add_dependencies(custody_core_tests custody_${name}_tests)
        set_tests_properties(${name} PROPERTIES LABELS core)
    endif()
endfunction()

custody_add_interop_test(mdspan "${CUSTODY_CCCL_INCLUDE_DIR}")
custody_add_interop_test(dlpack "${CUSTODY_DLPACK_INCLUDE_DIR}")
