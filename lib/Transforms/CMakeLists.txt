smem_add_library(SmemTransforms
  Allocate.cpp
  Export.cpp
  InsertBarriers.cpp
  Pipeline.cpp
  Report.cpp
  Verify.cpp
  LINK SmemAnalysis SmemConversion SmemVerify)
