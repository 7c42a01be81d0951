smem_add_library(SmemJit
  Host.cpp
  Lowering.cpp
  LINK SmemDialect MLIRExecutionEngineShared mlir_float16_utils)
