# Finds MLIR, and declares the targets that use it.

find_package(MLIR CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT MLIR_FOUND)
  message(FATAL_ERROR "smem needs MLIR 22. On Debian, install libmlir-22-dev, "
                      "mlir-22-tools and llvm-22-dev. Elsewhere, set MLIR_DIR "
                      "to the folder of MLIRConfig.cmake. For the solver alone, "
                      "set SMEM_WITH_MLIR=OFF.")
endif()
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "smem needs MLIR 22, but ${MLIR_DIR} has "
                      "${LLVM_PACKAGE_VERSION}. Set MLIR_DIR.")
endif()
if(NOT TARGET MLIR OR NOT TARGET LLVM)
  message(FATAL_ERROR "smem links the shared libMLIR and libLLVM, which "
                      "${MLIR_DIR} lacks. Use a build with LLVM_LINK_LLVM_DYLIB.")
endif()

# The shared libraries serve everything: a plugin that holds static MLIR
# archives has a second copy of MLIR's globals and crashes.
add_library(SmemMLIR INTERFACE)
target_link_libraries(SmemMLIR INTERFACE MLIR LLVM)
target_include_directories(SmemMLIR SYSTEM INTERFACE
  "$<BUILD_INTERFACE:${MLIR_INCLUDE_DIRS};${LLVM_INCLUDE_DIRS}>"
  $<BUILD_INTERFACE:${Smem_BINARY_DIR}/include>)
smem_export(SmemMLIR Passes)

if(SMEM_PRECOMPILE_HEADERS)
  file(CONFIGURE OUTPUT ${Smem_BINARY_DIR}/Precompiled.cpp CONTENT "")
  add_library(SmemPrecompiled OBJECT ${Smem_BINARY_DIR}/Precompiled.cpp)
  smem_configure_target(SmemPrecompiled)
  target_link_libraries(SmemPrecompiled PRIVATE SmemMLIR)
  target_precompile_headers(SmemPrecompiled PRIVATE
                            ${Smem_SOURCE_DIR}/cmake/Precompiled.h)
  # A timestamp in the header would make every ccache hit stale.
  target_compile_options(SmemPrecompiled PRIVATE
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

# As smem_configure_target, for a target that includes MLIR's headers.
function(smem_configure_mlir_target name)
  smem_configure_target(${name})
  target_link_libraries(${name} PUBLIC SmemMLIR)
  add_dependencies(${name} SmemGenerated)
  if(SMEM_PRECOMPILE_HEADERS)
    # The precompiled header is only valid under the flags that made it.
    set_target_properties(${name} PROPERTIES DEFINE_SYMBOL "")
    target_precompile_headers(${name} REUSE_FROM SmemPrecompiled)
  endif()
endfunction()

# smem_tablegen(input.td output.inc flag...) makes the output part of
# SmemGenerated. Call it in the folder that holds the input.
add_custom_target(SmemGenerated)
function(smem_tablegen input output)
  set(includes ${MLIR_INCLUDE_DIRS} ${Smem_SOURCE_DIR}/include)
  list(TRANSFORM includes PREPEND -I)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${output})
  add_custom_command(OUTPUT ${path}
    COMMAND mlir-tblgen ${ARGN} ${includes} --write-if-changed
            ${CMAKE_CURRENT_SOURCE_DIR}/${input} -o ${path} -d ${path}.d
    DEPENDS ${input} DEPFILE ${path}.d
    COMMENT "Generating ${output}")
  file(RELATIVE_PATH target ${Smem_BINARY_DIR} ${path})
  string(MAKE_C_IDENTIFIER ${target} target)
  add_custom_target(${target} DEPENDS ${path})
  add_dependencies(SmemGenerated ${target})
endfunction()
