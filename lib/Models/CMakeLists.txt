smem_add_library(SmemModels
  AccessBounds.cpp
  Attributions.cpp
  Bounds.cpp
  Boxes.cpp
  Control.cpp
  Counters.cpp
  Differences.cpp
  Effects.cpp
  Footprints.cpp
  Functions.cpp
  Handoffs.cpp
  IndexAlgebra.cpp
  Indices.cpp
  Intervals.cpp
  KernelFacts.cpp
  KeyedEvents.cpp
  Launches.cpp
  Linkage.cpp
  Mappings.cpp
  Overlaps.cpp
  Plan.cpp
  Pointers.cpp
  Pools.cpp
  Scratch.cpp
  Sites.cpp
  Sizes.cpp
  Spaces.cpp
  Targets.cpp
  ThreadIds.cpp
  Threads.cpp
  Unknown.cpp
  Unplanned.cpp
  Upstream/AllReduce.cpp
  Upstream/Amd.cpp
  Upstream/Core.cpp
  Upstream/Drains.cpp
  Upstream/Nvidia.cpp
  Waits.cpp
  LINK SmemDialect SmemReport
  UPSTREAM LLVMCore MLIRAMDGPUDialect MLIRAffineAnalysis MLIRAlignmentAttrInterface
    MLIRArithValueBoundsOpInterfaceImpl MLIRAsmParser MLIRAsyncDialect
    MLIRBufferizationDialect MLIRCallInterfaces MLIRControlFlowDialect
    MLIRControlFlowInterfaces MLIRFuncDialect MLIRGPUUtils MLIRIndexDialect
    MLIRInferIntRangeCommon MLIRInferIntRangeInterface MLIRLinalgDialect
    MLIRLoopLikeInterface MLIRROCDLDialect MLIRTensorDialect MLIRTransformUtils
    MLIRValueBoundsOpInterface)
