smem_add_library(SmemTriton
  ColumnPlanner.cpp
  Describe.cpp
  Edits.cpp
  Effects.cpp
  Fitting/Columns.cpp
  Fitting/Registers.cpp
  Fitting/Rounding.cpp
  Fitting/Stages.cpp
  Fitting/Stores.cpp
  Fitting/TileCheck.cpp
  Fitting/Tiles.cpp
  Hardware.cpp
  Ops.cpp
  Probe.cpp
  Purposes.cpp
  Queues.cpp
  Replan.cpp
  ReplanPass.cpp
  StandIns.cpp
  TensorMemory.cpp
  TritonModel.cpp
  Verify.cpp
  WorkingCopy.cpp
  LINK SmemDescribe SmemVerify
  UPSTREAM MLIRPass)
