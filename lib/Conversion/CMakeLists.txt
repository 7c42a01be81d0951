smem_add_library(SmemConversion
  Aliasing.cpp
  Arena.cpp
  ConstantArguments.cpp
  Convergence.cpp
  Exports.cpp
  Groups.cpp
  Lower.cpp
  Partition.cpp
  Printing.cpp
  Views.cpp
  LINK SmemDescribe SmemVerify
  UPSTREAM MLIRPass)
