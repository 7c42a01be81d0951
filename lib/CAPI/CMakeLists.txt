smem_add_library(SmemCAPISolver NO_MLIR Solver.cpp LINK SmemSolver)

if(SMEM_WITH_MLIR)
  # MLIR's own C interface comes as the bare archive: its target would bring a
  # second, static copy of MLIR.
  smem_add_library(SmemCAPI Passes.cpp
    LINK SmemCAPISolver SmemPasses $<TARGET_FILE:MLIRCAPIIR> SmemMLIR)
endif()
