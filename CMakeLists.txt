cmake_minimum_required(VERSION 3.20)
project(Smem VERSION 0.1.0 LANGUAGES C CXX)

find_package(GTest QUIET)
option(SMEM_BUILD_TESTS "Build the tests, which need GoogleTest" ${GTest_FOUND})
option(SMEM_PRECOMPILE_HEADERS "Precompile the MLIR headers" ON)
option(SMEM_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "smem needs MLIR 22, but ${MLIR_DIR} has "
                      "${LLVM_PACKAGE_VERSION}. Set MLIR_DIR.")
endif()
if(NOT TARGET MLIR OR NOT TARGET LLVM)
  message(FATAL_ERROR "smem links the shared libMLIR and libLLVM, which "
                      "${MLIR_DIR} lacks. Use a build with LLVM_LINK_LLVM_DYLIB.")
endif()

include(cmake/SmemTargets.cmake)

add_subdirectory(include/smem)
add_subdirectory(lib)
add_subdirectory(tools)
add_subdirectory(bench)
if(SMEM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
