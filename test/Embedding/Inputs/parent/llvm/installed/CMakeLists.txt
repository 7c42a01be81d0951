# Reads the package, whose targets are visible in this folder alone.

find_package(MLIR CONFIG REQUIRED)
set(names ${MLIR_EXPORTED_TARGETS} ${LLVM_AVAILABLE_LIBS})
list(FILTER names INCLUDE REGEX "^(MLIR|LLVM).")
list(FILTER names EXCLUDE REGEX "Shared$")
foreach(name IN LISTS names)
  get_target_property(${name}_file ${name} LOCATION)
  get_target_property(needs ${name} INTERFACE_LINK_LIBRARIES)
  # The package no longer says which parts of LLVM a part of MLIR needs.
  list(TRANSFORM needs REPLACE "^LLVM$" "LLVMAsmParser;LLVMBitReader;LLVMBitWriter")
  list(FILTER needs INCLUDE REGEX "^(MLIR|LLVM).")
  set(${name}_needs ${needs})
endforeach()
find_library(zlib NAMES z libz.so.1 HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
find_library(zstd NAMES zstd libzstd.so.1 HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
list(APPEND LLVMSupport_needs ${zlib} ${zstd})
