smem_add_library(SmemMultiBuffer
  Dependences.cpp
  Depths.cpp
  Divisors.cpp
  MultiBuffer.cpp
  Remarks.cpp
  Transfers.cpp
  Trials.cpp
  Find/Addresses.cpp
  Find/Asynchrony.cpp
  Find/Fills.cpp
  Find/LdsLoads.cpp
  Find/Loops.cpp
  Find/Order.cpp
  Find/Slices.cpp
  Find/Tma.cpp
  Rewrite/Barriers.cpp
  Rewrite/CpAsync.cpp
  Rewrite/Kernel.cpp
  Rewrite/LdsLoads.cpp
  Rewrite/Loop.cpp
  Rewrite/RingBuilder.cpp
  Rewrite/Slots.cpp
  Rewrite/Tma.cpp
  LINK SmemPlanner
  UPSTREAM MLIRAffineToStandard MLIRAffineUtils MLIRSCFUtils)
target_include_directories(SmemMultiBuffer PRIVATE .)
