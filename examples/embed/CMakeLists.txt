cmake_minimum_required(VERSION 3.20)
project(TileCompiler LANGUAGES C CXX)

if(NOT TARGET Smem::Passes)
  find_package(Smem 0.1 REQUIRED COMPONENTS Passes)
endif()

# The ops' definitions include smem's interfaces.
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include_directories(SYSTEM ${MLIR_INCLUDE_DIRS} ${SMEM_INCLUDE_DIR}
                           ${CMAKE_CURRENT_BINARY_DIR})
set(LLVM_TARGET_DEFINITIONS TileOps.td)
mlir_tablegen(TileDialect.h.inc -gen-dialect-decls)
mlir_tablegen(TileDialect.cpp.inc -gen-dialect-defs)
mlir_tablegen(TileOps.h.inc -gen-op-decls)
mlir_tablegen(TileOps.cpp.inc -gen-op-defs)
add_public_tablegen_target(TileGenerated)

add_executable(tilec tilec.cpp Tile.cpp)
add_dependencies(tilec TileGenerated)
target_link_libraries(tilec PRIVATE Smem::Passes)
