# Links a Python module that needs no LLVM where it runs, and that can share a
# process with another LLVM, such as Triton's.

if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  message(FATAL_ERROR "The Python package needs Linux.")
endif()
if(NOT LLVM_ENABLE_RTTI)
  message(FATAL_ERROR "The Python package needs an MLIR with LLVM_ENABLE_RTTI.")
endif()

# In a distribution's packages, the targets of these archives lead to the shared
# libLLVM, and not to its components. So the linker gets all the files, and takes
# what it needs.
get_property(libraries GLOBAL PROPERTY MLIR_ALL_LIBS)
set(SMEM_ARCHIVES "")
foreach(library IN LISTS libraries LLVM_AVAILABLE_LIBS ITEMS MLIRExecutionEngine
        MLIRRegisterAllDialects MLIRRegisterAllExtensions MLIRRegisterAllPasses)
  # Debian has a target for Polly, whose file is in another package.
  if(TARGET ${library} AND library MATCHES "^(MLIR|LLVM)")
    get_target_property(type ${library} TYPE)
    if(type STREQUAL STATIC_LIBRARY)
      list(APPEND SMEM_ARCHIVES $<TARGET_FILE:${library}>)
    endif()
  endif()
endforeach()
if(NOT SMEM_ARCHIVES MATCHES ":MLIRIR>")
  message(FATAL_ERROR "The Python package needs MLIR's static libraries.")
endif()

# With the versions in their names, these are found without their headers' packages.
set(SMEM_COMPRESSORS "")
if(LLVM_ENABLE_ZLIB)
  find_library(SMEM_ZLIB NAMES z libz.so.1 HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
  list(APPEND SMEM_COMPRESSORS ${SMEM_ZLIB})
endif()
if(LLVM_ENABLE_ZSTD)
  find_library(SMEM_ZSTD NAMES zstd libzstd.so.1 HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
  list(APPEND SMEM_COMPRESSORS ${SMEM_ZSTD})
endif()

# The archives must follow our libraries, which only a dependency of those does.
add_library(SmemArchives INTERFACE)
target_link_libraries(SmemArchives INTERFACE -Wl,--start-group ${SMEM_ARCHIVES}
  -Wl,--end-group ${SMEM_COMPRESSORS} Threads::Threads ${CMAKE_DL_LIBS} rt)
foreach(library SmemMLIR SmemReport)
  set_property(TARGET ${library} APPEND PROPERTY INTERFACE_LINK_LIBRARIES
    $<BUILD_INTERFACE:$<$<BOOL:$<TARGET_PROPERTY:SMEM_SELF_CONTAINED>>:SmemArchives>>)
endforeach()

# smem_link_self_contained(module library...) leaves one symbol visible, the one
# that Python calls. All others are bound inside the module.
function(smem_link_self_contained name)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${name}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: PyInit_${name}; local: *; };\n")
  set_target_properties(${name} PROPERTIES SMEM_LINKS_MLIR_ITSELF ON
                                           SMEM_SELF_CONTAINED ON)
  target_link_options(${name} PRIVATE LINKER:--version-script=${script}
                      LINKER:--gc-sections LINKER:--as-needed)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()
