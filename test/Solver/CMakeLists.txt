smem_add_unittest(SmemSolverTests
  CheckTest.cpp
  ColoringTest.cpp
  CsvTest.cpp
  HalvesTest.cpp
  LargeTest.cpp
  LineTest.cpp
  LocalSearchTest.cpp
  Oracle.cpp
  PinsTest.cpp
  PropertyTest.cpp
  SolverTest.cpp
  StrategyTest.cpp
  TilingTest.cpp
  LINK SmemSolver)
target_compile_definitions(SmemSolverTests PRIVATE
  SMEM_TRITON_PROBLEMS="${CMAKE_CURRENT_SOURCE_DIR}/Inputs/triton")
