# The functions through which every target of the project is declared.

# Gives a target the project's language level, warnings and output folders.
function(smem_configure_target name)
  target_compile_features(${name} PUBLIC cxx_std_17)
  target_include_directories(${name} PUBLIC
    $<BUILD_INTERFACE:${Smem_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wno-unused-parameter
                                         -Wno-missing-field-initializers -fPIC)
  # With sections, a program that links us statically can drop what it does not use.
  target_compile_options(${name} PRIVATE -ffunction-sections -fdata-sections)
  set_target_properties(${name} PROPERTIES
    CXX_EXTENSIONS OFF
    UNITY_BUILD ${SMEM_UNITY_BUILD}
    UNITY_BUILD_BATCH_SIZE 0
    VISIBILITY_INLINES_HIDDEN ON
    RUNTIME_OUTPUT_DIRECTORY ${Smem_BINARY_DIR}/bin
    LIBRARY_OUTPUT_DIRECTORY ${Smem_BINARY_DIR}/lib
    ARCHIVE_OUTPUT_DIRECTORY ${Smem_BINARY_DIR}/lib)
  if(SMEM_SANITIZE)
    target_compile_options(${name} PRIVATE -fsanitize=address,undefined
                           -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${name} PRIVATE -fsanitize=address,undefined)
  endif()
endfunction()

# Offers the library SmemFoo as Smem::Foo, in a component of the package.
function(smem_export name component)
  string(REGEX REPLACE "^Smem" "" short ${name})
  add_library(Smem::${short} ALIAS ${name})
  set_target_properties(${name} PROPERTIES EXPORT_NAME ${short})
  if(SMEM_INSTALL)
    install(TARGETS ${name} EXPORT Smem${component}Targets)
  endif()
endfunction()

# smem_add_library(name [NO_MLIR | LLVM_ONLY] source... [LINK library...]
#                  [UPSTREAM component...])
#
# The components are the libraries of MLIR and LLVM that this one uses, and that
# the libraries in LINK do not.
function(smem_add_library name)
  cmake_parse_arguments(ARG "NO_MLIR;LLVM_ONLY" "" "LINK;UPSTREAM" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  if(ARG_NO_MLIR)
    smem_configure_target(${name})
  elseif(ARG_LLVM_ONLY)
    smem_configure_llvm_target(${name})
  else()
    smem_configure_mlir_target(${name})
  endif()
  if(ARG_UPSTREAM)
    smem_link_mlir(${name} INTERFACE ${ARG_UPSTREAM})
  endif()
  if(ARG_NO_MLIR)
    smem_export(${name} Solver)
  else()
    smem_export(${name} Passes)
  endif()
endfunction()
