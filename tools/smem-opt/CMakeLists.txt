add_executable(smem-opt smem-opt.cpp)
smem_configure_mlir_target(smem-opt)
target_link_libraries(smem-opt PRIVATE SmemTransforms SmemTriton)
