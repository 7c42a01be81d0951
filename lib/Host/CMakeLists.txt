smem_add_library(SmemHost
  Bufferize.cpp
  Deallocate.cpp
  Model.cpp
  Origins.cpp
  Plan.cpp
  Prepare.cpp
  Slab.cpp
  Views.cpp
  LINK SmemDescribe SmemVerify
  UPSTREAM MLIRArithUtils MLIRBufferizationTransforms MLIRLinalgTransforms
    MLIRLinalgUtils MLIRPass MLIRTransforms)
