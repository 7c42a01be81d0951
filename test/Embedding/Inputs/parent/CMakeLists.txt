# A compiler that has an MLIR of its own, links it statically and has no RTTI. It
# takes smem from the folder SOURCE.
cmake_minimum_required(VERSION 3.20)
project(Parent LANGUAGES C CXX)

set(LLVM_ENABLE_RTTI OFF)
set(LLVM_ENABLE_ASSERTIONS ON)
add_subdirectory(llvm)
set(CMAKE_DISABLE_FIND_PACKAGE_MLIR ON)
set(CMAKE_DISABLE_FIND_PACKAGE_LLVM ON)

add_subdirectory(${SOURCE} smem EXCLUDE_FROM_ALL)
add_subdirectory(${SOURCE}/examples/embed embed)
set_target_properties(tilec PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
