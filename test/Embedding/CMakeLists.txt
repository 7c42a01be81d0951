smem_add_unittest(SmemEmbeddingTests AnalysisTest.cpp CAPITest.cpp
                  PipelineTest.cpp LINK SmemCAPI)
smem_configure_mlir_target(SmemEmbeddingTests)
set_target_properties(SmemEmbeddingTests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
smem_link_mlir(SmemEmbeddingTests PRIVATE MLIRRegisterAllDialects)
