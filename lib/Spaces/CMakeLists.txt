smem_add_library(SmemSpaces
  Assign.cpp
  Cost.cpp
  Functions.cpp
  Simulator.cpp
  Plan/Plan.cpp
  Plan/Timeline.cpp
  Read/Buffers.cpp
  Read/LiveRanges.cpp
  Read/Model.cpp
  Read/Overlaps.cpp
  Read/Steps.cpp
  Read/SyncCopies.cpp
  Rewrite/Reasons.cpp
  Rewrite/Reshape.cpp
  Rewrite/Rewrite.cpp
  Rewrite/Workspace.cpp
  Search/Offsets.cpp
  Search/Repetitions.cpp
  Search/Residencies.cpp
  Search/Search.cpp
  Search/SyncCopies.cpp
  LINK SmemPlanner
  UPSTREAM MLIRSCFUtils)
target_include_directories(SmemSpaces PRIVATE .)
# A fused multiply-add rounds differently, and plans must agree on any machine.
target_compile_options(SmemSpaces PRIVATE -ffp-contract=off)
