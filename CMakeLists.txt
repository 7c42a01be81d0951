cmake_minimum_required(VERSION 3.20)
# Under pip nobody picks a compiler, and clang takes half the time of g++.
if(SKBUILD AND NOT DEFINED ENV{CXX})
  find_program(SMEM_CLANG clang++-22)
  if(SMEM_CLANG)
    set(CMAKE_CXX_COMPILER ${SMEM_CLANG} CACHE FILEPATH "The C++ compiler")
  endif()
endif()
project(Smem VERSION 0.1.0 LANGUAGES C CXX)

find_package(GTest QUIET)
option(SMEM_BUILD_TESTS "Build the tests, which need GoogleTest" ${GTest_FOUND})
option(SMEM_BUILD_PYTHON "Build the Python package, which needs nanobind" OFF)
option(SMEM_PRECOMPILE_HEADERS "Precompile the MLIR headers" ON)
option(SMEM_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(MLIR CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT MLIR_FOUND)
  message(FATAL_ERROR "smem needs MLIR 22. On Debian, install libmlir-22-dev, "
                      "mlir-22-tools and llvm-22-dev. Elsewhere, set MLIR_DIR "
                      "to the folder of MLIRConfig.cmake.")
endif()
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
if(SMEM_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  add_subdirectory(bench)
endif()
if(SMEM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
