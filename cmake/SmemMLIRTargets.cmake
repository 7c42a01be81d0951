# The functions through which targets that use MLIR are declared.

# smem_link_mlir(target scope component...) links those libraries of MLIR and
# LLVM, or the shared ones that contain them. A program or module with the property
# SMEM_LINKS_MLIR_ITSELF inherits neither.
function(smem_link_mlir target scope)
  set(libraries ${ARGN})
  if(SMEM_LLVM_IS_SHARED)
    list(TRANSFORM libraries REPLACE "^LLVM.*" LLVM)
  endif()
  if(SMEM_MLIR_IS_SHARED AND ARGN MATCHES MLIR)
    # Two libraries are not a part of libMLIR. The target of the C interface would
    # bring a second, static copy of MLIR.
    set(libraries MLIR LLVM)
    if(MLIRExecutionEngine IN_LIST ARGN)
      list(PREPEND libraries MLIRExecutionEngineShared)
    endif()
    if(MLIRCAPIIR IN_LIST ARGN)
      list(PREPEND libraries $<TARGET_FILE:MLIRCAPIIR>)
      add_dependencies(${target} MLIRCAPIIR)
    endif()
  endif()
  set(is_wanted $<NOT:$<BOOL:$<TARGET_PROPERTY:SMEM_LINKS_MLIR_ITSELF>>>)
  list(TRANSFORM libraries REPLACE "^(.+)$" "$<${is_wanted}:\\1>")
  target_link_libraries(${target} ${scope} ${libraries})
endfunction()

add_library(SmemMLIR INTERFACE)
target_include_directories(SmemMLIR SYSTEM INTERFACE
  "$<BUILD_INTERFACE:${SMEM_MLIR_INCLUDE_DIRS}>"
  $<BUILD_INTERFACE:${Smem_BINARY_DIR}/include>)
smem_link_mlir(SmemMLIR INTERFACE MLIRIR MLIRSupport LLVMSupport)
smem_export(SmemMLIR Passes)

# The generated headers of an LLVM that a parent builds, and those with ours.
add_custom_target(SmemUpstreamGenerated)
foreach(headers mlir-headers mlir-generic-headers intrinsics_gen omp_gen acc_gen
        vt_gen analysis_gen target_parser_gen)
  if(TARGET ${headers})
    add_dependencies(SmemUpstreamGenerated ${headers})
  endif()
endforeach()
add_custom_target(SmemGenerated)
add_dependencies(SmemGenerated SmemUpstreamGenerated)

# Most of a compile's time goes to inlining MLIR's templates.
if(SMEM_QUICK_BUILD)
  set(SMEM_QUICK_FLAGS -O1 -w)
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    list(APPEND SMEM_QUICK_FLAGS "SHELL:-mllvm -inline-threshold=15"
                                 "SHELL:-mllvm -inlinehint-threshold=30")
  endif()
endif()

# As smem_configure_target, for a target that includes LLVM's headers. It is
# compiled as LLVM was: a class with RTTI cannot derive from one without.
function(smem_configure_llvm_target name)
  smem_configure_target(${name})
  target_include_directories(${name} SYSTEM PRIVATE ${SMEM_MLIR_INCLUDE_DIRS})
  separate_arguments(flags UNIX_COMMAND "${LLVM_DEFINITIONS}")
  if(NOT LLVM_ENABLE_RTTI)
    list(APPEND flags -fno-rtti)
  endif()
  if(NOT LLVM_ENABLE_EH)
    list(APPEND flags -fno-exceptions)
  endif()
  if(LLVM_ENABLE_ASSERTIONS)
    list(APPEND flags -UNDEBUG)
  endif()
  target_compile_options(${name} PRIVATE ${flags} ${SMEM_QUICK_FLAGS})
endfunction()

if(SMEM_PRECOMPILE_HEADERS)
  file(CONFIGURE OUTPUT ${Smem_BINARY_DIR}/Precompiled.cpp CONTENT "")
  add_library(SmemPrecompiled OBJECT ${Smem_BINARY_DIR}/Precompiled.cpp)
  smem_configure_llvm_target(SmemPrecompiled)
  target_link_libraries(SmemPrecompiled PRIVATE SmemMLIR)
  add_dependencies(SmemPrecompiled SmemUpstreamGenerated)
  target_precompile_headers(SmemPrecompiled PRIVATE
                            ${Smem_SOURCE_DIR}/cmake/Precompiled.h)
  # A timestamp in the header would make every ccache hit stale.
  target_compile_options(SmemPrecompiled PRIVATE
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

# As smem_configure_llvm_target, for a target that includes MLIR's headers.
function(smem_configure_mlir_target name)
  smem_configure_llvm_target(${name})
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
function(smem_tablegen input output)
  # A cross build has a program of its own for the host.
  if(NOT MLIR_TABLEGEN_EXE)
    set(MLIR_TABLEGEN_EXE mlir-tblgen)
  endif()
  set(includes ${SMEM_MLIR_INCLUDE_DIRS} ${Smem_SOURCE_DIR}/include)
  list(TRANSFORM includes PREPEND -I)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${output})
  add_custom_command(OUTPUT ${path}
    COMMAND ${MLIR_TABLEGEN_EXE} ${ARGN} ${includes} --write-if-changed
            ${CMAKE_CURRENT_SOURCE_DIR}/${input} -o ${path} -d ${path}.d
    DEPENDS ${input} ${MLIR_TABLEGEN_TARGET} DEPFILE ${path}.d
    COMMENT "Generating ${output}")
  file(RELATIVE_PATH target ${Smem_BINARY_DIR} ${path})
  string(MAKE_C_IDENTIFIER smem/${target} target)
  add_custom_target(${target} DEPENDS ${path})
  add_dependencies(SmemGenerated ${target})
endfunction()
