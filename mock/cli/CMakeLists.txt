# custody-sim, the command that runs a program on the drop-in driver.
add_executable(custody_sim custody_sim.cpp)
custody_set_target_defaults(custody_sim)
target_compile_definitions(custody_sim PRIVATE CUSTODY_DROPIN_DIR="${dropin_relative_directory}")
target_link_libraries(custody_sim PRIVATE custody_sim_settings Threads::Threads)
set_target_properties(custody_sim PROPERTIES
    OUTPUT_NAME custody-sim
    INSTALL_RPATH $ORIGIN/${dropin_relative_directory}/..
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(custody_sim custody_dropin)
install(TARGETS custody_sim)
