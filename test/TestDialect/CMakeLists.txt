smem_tablegen(ForeignOps.td ForeignDialect.h.inc -gen-dialect-decls)
smem_tablegen(ForeignOps.td ForeignDialect.cpp.inc -gen-dialect-defs)
smem_tablegen(ForeignOps.td ForeignTypes.h.inc -gen-typedef-decls)
smem_tablegen(ForeignOps.td ForeignTypes.cpp.inc -gen-typedef-defs)
smem_tablegen(ForeignOps.td ForeignAttrs.h.inc -gen-attrdef-decls -attrdefs-dialect=foreign)
smem_tablegen(ForeignOps.td ForeignAttrs.cpp.inc -gen-attrdef-defs -attrdefs-dialect=foreign)
smem_tablegen(ForeignOps.td ForeignOps.h.inc -gen-op-decls)
smem_tablegen(ForeignOps.td ForeignOps.cpp.inc -gen-op-defs)

add_executable(smem-foreign-opt smem-foreign-opt.cpp)
smem_configure_mlir_target(smem-foreign-opt)
target_include_directories(smem-foreign-opt SYSTEM PRIVATE
                           ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(smem-foreign-opt PRIVATE SmemTransforms)
smem_link_mlir(smem-foreign-opt PRIVATE MLIROptLib MLIRRegisterAllDialects
               MLIRRegisterAllPasses)
