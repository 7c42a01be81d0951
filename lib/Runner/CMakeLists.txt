smem_add_library(SmemRunner
  Array.cpp
  Compare.cpp
  Launch.cpp
  Npy.cpp
  Runner.cpp
  Compiler/Arguments.cpp
  Compiler/BlockOps.cpp
  Compiler/Buffers.cpp
  Compiler/Copies.cpp
  Compiler/Emitter.cpp
  Compiler/Extract.cpp
  Compiler/Hopper.cpp
  Compiler/Instrument.cpp
  Compiler/Jit.cpp
  Compiler/Lower.cpp
  Compiler/MappedLoops.cpp
  Compiler/Matrices.cpp
  Compiler/Optimize.cpp
  Compiler/Registers.cpp
  Compiler/Spins.cpp
  Compiler/Supported.cpp
  Compiler/Threads.cpp
  Runtime/Banks.cpp
  Runtime/Clocks.cpp
  Runtime/Fiber.cpp
  Runtime/Flags.cpp
  Runtime/MBarriers.cpp
  Runtime/Machine.cpp
  Runtime/Memory.cpp
  Runtime/Monitor.cpp
  Runtime/Scheduler.cpp
  Runtime/Shadow.cpp
  Runtime/Tiles.cpp
  Runtime/Transfers.cpp
  LINK SmemJit SmemModels
  UPSTREAM LLVMAnalysis LLVMTransformUtils MLIRAnalysis MLIRArithUtils
    MLIRDLTIDialect MLIRLLVMIRToLLVMTranslation MLIRPass MLIRTargetLLVMIRExport
    MLIRTargetLLVMIRImport)
target_include_directories(SmemRunner PRIVATE .)
