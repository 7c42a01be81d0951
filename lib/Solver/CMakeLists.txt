smem_add_library(SmemSolver NO_MLIR
  Check.cpp
  Cliques.cpp
  Csv/Header.cpp
  Csv/Reader.cpp
  Csv/Records.cpp
  Csv/Writer.cpp
  Envelope.cpp
  Greedy/Fit.cpp
  Greedy/Occupancy.cpp
  Greedy/Portfolio.cpp
  Greedy/Repair.cpp
  Greedy/Skyline.cpp
  Greedy/SpanTree.cpp
  Greedy/Valleys.cpp
  Halves.cpp
  Incumbent.cpp
  InfeasibleSet.cpp
  Instance.cpp
  LowerBound.cpp
  Search/BlockSearch.cpp
  Search/Blocks.cpp
  Search/Boundaries.cpp
  Search/Bounds.cpp
  Search/Contacts.cpp
  Search/EjectionSearch.cpp
  Search/GraphSearch.cpp
  Search/Headroom.cpp
  Search/Items.cpp
  Search/LineSearch.cpp
  Search/Narrowing.cpp
  Search/Obstacles.cpp
  Search/OrderSearch.cpp
  Search/PQTrees.cpp
  Search/Precedences.cpp
  Search/Preferences.cpp
  Search/Terrain.cpp
  Search/TilingSearch.cpp
  Search/Worker.cpp
  Solver.cpp
  Strategies/Auto.cpp
  Strategies/BestFit.cpp
  Strategies/Coloring.cpp
  Strategies/Exact.cpp
  Strategies/HillClimb.cpp
  Strategies/NoReuse.cpp
  Strategies/StorageGroups.cpp
  Subproblem.cpp
  LINK Threads::Threads)
target_include_directories(SmemSolver PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
# Fused multiply-adds round differently, so heuristics would choose differently
# from one machine to the next.
target_compile_options(SmemSolver PRIVATE -ffp-contract=off)
