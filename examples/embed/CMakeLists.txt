cmake_minimum_required(VERSION 3.20)
project(TileCompiler LANGUAGES C CXX)

if(NOT TARGET Smem::Passes)
  find_package(Smem 0.1 REQUIRED COMPONENTS Passes)
endif()
# If smem has found MLIR in a folder of its own, the targets are not visible here.
if(NOT TARGET mlir-tblgen)
  find_package(MLIR CONFIG REQUIRED)
endif()

# The ops' definitions include MLIR's and smem's interfaces.
set(includes ${SMEM_INCLUDE_DIR}
             $<TARGET_PROPERTY:Smem::MLIR,INTERFACE_INCLUDE_DIRECTORIES>)
add_custom_target(TileGenerated)
function(generate output generator)
  add_custom_command(OUTPUT ${output} DEPENDS TileOps.td COMMAND_EXPAND_LISTS
    COMMAND mlir-tblgen ${generator} "-I$<JOIN:${includes},;-I>"
            ${CMAKE_CURRENT_SOURCE_DIR}/TileOps.td -o ${output})
  target_sources(TileGenerated PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${output})
endfunction()
generate(TileDialect.h.inc -gen-dialect-decls)
generate(TileDialect.cpp.inc -gen-dialect-defs)
generate(TileOps.h.inc -gen-op-decls)
generate(TileOps.cpp.inc -gen-op-defs)

add_executable(tilec tilec.cpp Tile.cpp)
add_dependencies(tilec TileGenerated)
target_include_directories(tilec SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tilec PRIVATE Smem::Passes)
if(NOT TARGET MLIR)
  target_link_libraries(tilec PRIVATE MLIRParser)
endif()
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(tilec PRIVATE -fno-rtti)
endif()
