smem_add_library(SmemTransforms
  Allocate.cpp
  AssignSpaces.cpp
  Export.cpp
  InsertBarriers.cpp
  Pipeline.cpp
  PlanHost.cpp
  Report.cpp
  Verify.cpp
  LINK SmemAnalysis SmemConversion SmemHost SmemSpaces SmemVerify)
