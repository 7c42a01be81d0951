add_subdirectory(smem-opt)
add_subdirectory(smem-plugin)
add_subdirectory(smem-run)
add_subdirectory(smem-solve)
