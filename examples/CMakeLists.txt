add_executable(demo demo.c)
target_link_libraries(demo PRIVATE uclmem::uclmem)
add_test(NAME demo COMMAND demo)

if(MPI_C_FOUND)
  add_executable(halo_exchange halo_exchange.c)
  target_link_libraries(halo_exchange PRIVATE uclmem::uclmem MPI::MPI_C)
  add_test(NAME halo_exchange COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 16 $<TARGET_FILE:halo_exchange>)
  set_tests_properties(halo_exchange PROPERTIES
    ENVIRONMENT "OMPI_MCA_rmaps_base_oversubscribe=1;PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe;OMPI_ALLOW_RUN_AS_ROOT=1;OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1")
endif()
