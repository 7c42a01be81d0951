smem_add_library(SmemTarget NO_MLIR Registry.cpp Target.cpp LINK Threads::Threads)
