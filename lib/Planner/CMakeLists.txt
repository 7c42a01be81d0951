smem_add_library(SmemPlanner
  Barriers.cpp
  BlockShapes.cpp
  ExistingPlacement.cpp
  Fit.cpp
  Obstacles.cpp
  Placement.cpp
  Planner.cpp
  Request.cpp
  LINK SmemFacts)
