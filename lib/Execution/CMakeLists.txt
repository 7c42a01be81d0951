smem_add_library(SmemExecution
  Accesses.cpp
  Arithmetic.cpp
  Assertions.cpp
  Module.cpp
  Outline.cpp
  Runtime.cpp
  Session.cpp
  Shapes.cpp
  Simplify.cpp
  Tensors.cpp
  LINK SmemHost SmemJit
  UPSTREAM MLIRAffineUtils MLIRBufferizationPipelines MLIRBufferizationToMemRef
    MLIRBuiltinToLLVMIRTranslation MLIRLLVMToLLVMIRTranslation MLIRMathToFuncs
    MLIRRuntimeVerifiableOpInterface MLIRVectorInterfaces)
