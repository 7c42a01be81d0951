smem_add_library(SmemTransforms
  Allocate.cpp
  AssignSpaces.cpp
  Export.cpp
  InsertBarriers.cpp
  MultiBuffer.cpp
  Pipeline.cpp
  PlanHost.cpp
  PrintAnalysis.cpp
  RaisePointers.cpp
  Report.cpp
  SplitPools.cpp
  Verify.cpp
  LINK SmemDescribe SmemConversion SmemHost SmemMultiBuffer SmemSpaces
    SmemVerify)
