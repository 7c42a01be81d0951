add_library(SmemPlugin MODULE SmemPlugin.cpp)
smem_configure_mlir_target(SmemPlugin)
target_link_libraries(SmemPlugin PRIVATE SmemTransforms SmemTriton)
set_target_properties(SmemPlugin PROPERTIES PREFIX "")
