smem_add_library(SmemHost
  Deallocate.cpp
  Model.cpp
  Origins.cpp
  Plan.cpp
  Prepare.cpp
  Slab.cpp
  Tensors/Bufferize.cpp
  Tensors/Destinations.cpp
  Tensors/Fuse.cpp
  Tensors/Search.cpp
  Tensors/Tile.cpp
  Views.cpp
  LINK SmemDescribe SmemVerify
  UPSTREAM MLIRArithUtils MLIRBufferizationTransforms MLIRLinalgTransforms
    MLIRLinalgUtils MLIRPass MLIRTensorInferTypeOpInterfaceImpl
    MLIRTensorTilingInterfaceImpl MLIRTensorTransforms
    MLIRTosaToArith MLIRTosaToLinalg MLIRTosaToSCF MLIRTosaToTensor MLIRTosaTransforms
    MLIRTransforms)
