add_library(SmemPlugin MODULE SmemPlugin.cpp)
smem_configure_mlir_target(SmemPlugin)
target_link_libraries(SmemPlugin PRIVATE SmemTransforms SmemTriton)
set_target_properties(SmemPlugin PROPERTIES PREFIX "")
# A plugin that holds MLIR's archives has a second copy of MLIR's globals, and
# crashes. It takes MLIR from the program that loads it.
if(SKBUILD OR NOT SMEM_MLIR_IS_SHARED)
  set_target_properties(SmemPlugin PROPERTIES SMEM_LINKS_MLIR_ITSELF ON)
endif()
