smem_add_library(SmemDescribe
  AllocationAnalysis.cpp
  Assumptions.cpp
  Description.cpp
  Doubts.cpp
  LivenessReasons.cpp
  Moves.cpp
  Remarks.cpp
  Rings.cpp
  Printers/Facts.cpp
  Printers/Hazards.cpp
  Printers/Interference.cpp
  Printers/Labels.cpp
  LINK SmemPlanner)

# What an embedder links for the headers in smem/Analysis.
add_library(SmemAnalysis INTERFACE)
target_link_libraries(SmemAnalysis INTERFACE SmemDescribe)
smem_export(SmemAnalysis Passes)
