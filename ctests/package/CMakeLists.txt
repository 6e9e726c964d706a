# A user's project. scripts/test-package copies it out of the checkout, beside demo.c and demo.cpp.
cmake_minimum_required(VERSION 3.24)
project(consumer LANGUAGES C CXX)

if(SUBDIRECTORY)
  add_subdirectory(${SUBDIRECTORY} uclmem)
elseif(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(uclmem GIT_REPOSITORY ${GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(uclmem)
else()
  find_package(uclmem ${WANTED_VERSION} REQUIRED)
endif()

if(NOT EXISTS ${uclmem_COMPAT_DIR}/nvd_memory.h)
  message(FATAL_ERROR "no drop-in files in '${uclmem_COMPAT_DIR}'")
endif()

foreach(language c cpp)
  foreach(library uclmem static)
    add_executable(demo_${language}_${library} demo.${language})
    target_link_libraries(demo_${language}_${library} PRIVATE uclmem::${library})
  endforeach()
endforeach()
