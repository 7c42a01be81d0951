smem_add_library(SmemJit
  Host.cpp
  Lowering.cpp
  LINK SmemDialect
  UPSTREAM LLVMAnalysis LLVMOrcJIT
    MLIRAffineToStandard MLIRAffineTransforms MLIRArithToLLVM
    MLIRArithTransforms MLIRComplexToLLVM MLIRControlFlowToLLVM MLIRExecutionEngine
    MLIRExecutionEngineUtils MLIRFuncToLLVM MLIRIndexToLLVM MLIRLLVMCommonConversion
    MLIRLinalgTransforms MLIRMathToLLVM MLIRMathTransforms MLIRMemRefToLLVM
    MLIRMemRefTransforms MLIRSCFToControlFlow MLIRTransformUtils MLIRUBToLLVM
    MLIRVectorToLLVM MLIRVectorToSCF MLIRVectorTransforms)
