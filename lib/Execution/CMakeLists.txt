smem_add_library(SmemExecution
  Accesses.cpp
  Arithmetic.cpp
  Assertions.cpp
  Constants.cpp
  Module.cpp
  Outline.cpp
  Pack.cpp
  RegisterTiles.cpp
  Runtime.cpp
  Segments.cpp
  Session.cpp
  Shapes.cpp
  Simplify.cpp
  Tensors.cpp
  LINK SmemHost SmemJit
  UPSTREAM MLIRAffineUtils MLIRBufferizationPipelines MLIRBufferizationToMemRef
    MLIRBuiltinToLLVMIRTranslation MLIRLLVMToLLVMIRTranslation MLIRMathToFuncs
    MLIRMathToLibm MLIRRuntimeVerifiableOpInterface MLIRVectorInterfaces)
