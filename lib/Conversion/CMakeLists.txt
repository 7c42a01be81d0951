smem_add_library(SmemConversion
  Aliasing.cpp
  Arena.cpp
  Exports.cpp
  Groups.cpp
  Lower.cpp
  Printing.cpp
  Views.cpp
  LINK SmemDescribe SmemVerify)
