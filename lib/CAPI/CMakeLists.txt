smem_add_library(SmemCAPISolver NO_MLIR Solver.cpp LINK SmemSolver)

if(SMEM_WITH_MLIR)
  smem_add_library(SmemCAPI Passes.cpp
    LINK SmemCAPISolver SmemPasses
    UPSTREAM MLIRCAPIIR)
endif()
