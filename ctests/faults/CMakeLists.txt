# Fault tests, against a mock driver. They stay out of bin/ and lib/, whose programs also run on real GPUs.

set(here ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${here})

add_library(mock_common OBJECT mock/contexts.cpp mock/faults.cpp mock/kernels.cpp mock/memory.cpp mock/resources.cpp)
set_target_properties(mock_common PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

# A folder with libcuda.so.1, and libcuda.so, which uclmem tries first.
function(uclmem_mock_driver name)
  add_library(${name} SHARED mock/streams.cpp $<TARGET_OBJECTS:mock_common>)
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${here}/${name} CXX_VISIBILITY_PRESET hidden)
endfunction()

uclmem_mock_driver(mock_driver)
uclmem_mock_driver(mock_driver_12_4)
target_compile_definitions(mock_driver_12_4 PRIVATE BEFORE_CUDA_12_5)

function(uclmem_fault_program name)
  add_executable(faults_${name} ${name}.c system.c ${ARGN})
  target_link_libraries(faults_${name} PRIVATE test_support mock_driver)
  # So that LD_LIBRARY_PATH can pick another mock.
  target_link_options(faults_${name} PRIVATE LINKER:--enable-new-dtags)
  set_target_properties(faults_${name} PROPERTIES ENABLE_EXPORTS ON)
endfunction()

# Further arguments name the cases to run.
function(uclmem_fault_test name program)
  add_test(NAME faults_${name} COMMAND faults_${program} ${ARGN})
  set_tests_properties(faults_${name} PROPERTIES
    ENVIRONMENT "LD_LIBRARY_PATH=${here}/mock_driver;UCL_BACKEND=;UCL_CHECK=;UCL_POOL=;UCL_NUM_THREADS=2")
endfunction()

uclmem_fault_program(sweep scenario.c copy_scenarios.c kernel_scenarios.c memory_scenarios.c)
uclmem_fault_program(exhaustion)
uclmem_fault_program(teardown)
uclmem_fault_program(drivers)
add_dependencies(faults_drivers mock_driver_12_4)
string(REGEX MATCH "^[0-9]+" nvcc_major "${CMAKE_CUDA_COMPILER_VERSION}")
if(NOT nvcc_major)
  set(nvcc_major 0)
endif()
target_compile_definitions(faults_drivers PRIVATE NVCC_MAJOR=${nvcc_major} MOCK_12_4_FOLDER="${here}/mock_driver_12_4")

if(UCLMEM_HAS_KERNELS)
  foreach(program sweep exhaustion teardown drivers)
    uclmem_fault_test(${program} ${program})
  endforeach()
else()
  uclmem_fault_test(no_kernels drivers a_build_without_kernels_names_the_fix)
endif()
