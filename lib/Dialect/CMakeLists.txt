smem_add_library(SmemDialect
  Attributes.cpp
  BlockShape.cpp
  Compatibility.cpp
  Layouts.cpp
  OpForms.cpp
  SmemDialect.cpp
  BlockOps/Atomics.cpp
  BlockOps/BlockBuilder.cpp
  BlockOps/Convert.cpp
  BlockOps/Exchange.cpp
  BlockOps/Reduce.cpp
  BlockOps/Scan.cpp
  BlockOps/Store.cpp
  BlockOps/Verify.cpp
  Copies/Lower.cpp
  Copies/Ops.cpp
  LINK SmemLayout
  UPSTREAM MLIRAffineDialect MLIRArithDialect MLIRDataLayoutInterfaces
    MLIRDialectUtils MLIRFunctionInterfaces MLIRGPUDialect MLIRLLVMDialect
    MLIRMemRefDialect MLIRNVGPUDialect MLIRNVVMDialect MLIRSCFDialect
    MLIRSideEffectInterfaces MLIRVectorDialect MLIRViewLikeInterface)
