# Defines uclmem::uclmem and uclmem::static, for the build tree and for an installed package alike.

set(UCLMEM_STATIC_DEPENDENCIES dl pthread m rt util)

# Further arguments go to add_library.
function(uclmem_import_targets library_dir include_dir soname)
  add_library(uclmem::uclmem SHARED IMPORTED ${ARGN})
  set_target_properties(uclmem::uclmem PROPERTIES IMPORTED_LOCATION "${library_dir}/${soname}" IMPORTED_SONAME ${soname})
  add_library(uclmem::static STATIC IMPORTED ${ARGN})
  set_target_properties(uclmem::static PROPERTIES
    IMPORTED_LOCATION "${library_dir}/libuclmem.a" INTERFACE_LINK_LIBRARIES "${UCLMEM_STATIC_DEPENDENCIES}")
  set_target_properties(uclmem::uclmem uclmem::static PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${include_dir}")
endfunction()
