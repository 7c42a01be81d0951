add_executable(smem-run smem-run.cpp)
smem_configure_mlir_target(smem-run)
target_link_libraries(smem-run PRIVATE SmemRunner SmemTransforms)
